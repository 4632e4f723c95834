//! What a trial measured.

use crate::figures::{Line, extremes};
use limpid_models::Network;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub(super) struct Outcome {
    pub label: String,
    /// Every setting, as Rust prints it.
    pub recipe: String,
    /// Each rate that was tried, with its validation loss. The chosen one is first.
    pub grid: Vec<(f32, f64)>,
    pub runs: Vec<Run>,
}

#[derive(Clone, Serialize)]
pub(super) struct Run {
    pub seed: u64,
    /// On the test set. Infinite, which JSON writes as null, if the run diverged.
    pub loss: f64,
    pub seconds: f64,
    pub resets: Vec<u64>,
    pub curve: Vec<Point>,
    #[serde(skip)]
    pub network: Network,
}

#[derive(Clone, Serialize)]
pub(super) struct Point {
    pub step: u64,
    pub examples: u64,
    pub seconds: f64,
    pub loss: f64,
    /// Different examples drawn so far.
    pub distinct: usize,
    /// SAOSA's rate and c for each layer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rates: Vec<[f32; 2]>,
}

impl Outcome {
    pub(super) fn each(&self, value: impl Fn(&Run) -> f64) -> Vec<f64> {
        self.runs.iter().map(value).collect()
    }

    pub(super) fn mean_loss(&self) -> f64 {
        mean(&self.each(|run| run.loss))
    }

    /// The final test loss, for a table.
    pub(super) fn loss(&self) -> String {
        spread(&self.each(|run| run.loss), if self.mean_loss() < 0.05 { 5 } else { 4 })
    }

    /// The chosen rate, for a table.
    pub(super) fn rate(&self) -> String {
        let rounded =
            |&(rate, _): &(f32, f64)| format!("{rate:.1e}").parse().unwrap_or(rate).to_string();
        self.grid.first().map_or("none to choose".into(), rounded)
    }

    pub(super) fn line(&self, place: impl Fn(&Point) -> (f64, f64)) -> Line {
        Line {
            label: self.label.clone(),
            seeds: self.runs.iter().map(|run| run.curve.iter().map(&place).collect()).collect(),
            marks: Vec::new(),
        }
    }
}

impl Run {
    /// The mean height of the curve as it is drawn, which is low if the loss fell early.
    pub(super) fn curve_mean(&self) -> f64 {
        mean(&self.curve.iter().map(|point| point.loss.ln()).collect::<Vec<_>>()).exp()
    }
}

/// The mean of `values`, with their range if there are several. A run that diverged is infinite.
pub(super) fn spread(values: &[f64], digits: usize) -> String {
    let (low, high) = extremes(values.iter().copied());
    match mean(values) {
        mean if !mean.is_finite() => "diverged".into(),
        mean if values.len() == 1 => format!("{mean:.digits$}"),
        mean => format!("{mean:.digits$} ({low:.digits$} to {high:.digits$})"),
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
