//! Our SAOSA on inputs that are far too small or far too large.

use super::output::escape;
use super::plan::Plan;
use super::saosa::HIDDEN;
use super::trial::final_loss;
use super::{Experiment, Lab};
use crate::datasets::Dataset;
use anyhow::Result;
use limpid_data::{Examples, Noise};
use limpid_models::{Activation, Architecture, Loss, Network};
use limpid_runner::{Budget, Method, Recipe, Settings, Task};
use serde_json::json;

const SCALES: [f32; 2] = [0.01, 100.0];
const ROWS: usize = 2000;
const RUN_COST: f64 = 0.4;

pub(super) struct Stability<'a>(pub &'a [Dataset]);

/// Each seed's final loss, as a share of its first.
fn loss_ratios(lab: &mut Lab, set: &Dataset, scale: f32) -> Result<Vec<f64>> {
    let (source, width) = (set.train.examples(), set.train.examples().shape().values());
    let values =
        source.values(0..source.count().min(ROWS))?.iter().map(|value| value * scale).collect();
    let examples = Examples::from_floats(source.shape(), values)?;
    let task = Task::denoise(&examples, Noise::None);
    let architecture =
        Architecture::dense(&[width, HIDDEN, width], Activation::Sigmoid, Loss::Squared)?;
    let (recipe, budget) = (
        Recipe { method: Method::Saosa, ..Recipe::classic() },
        Budget::Steps(lab.plan.dense_steps / 4),
    );
    let ratio = |seed| {
        let mut network = Network::new(architecture.clone(), seed);
        let first = task.loss(&network)?;
        let result = lab.plan.device().train(
            &mut network,
            &task,
            &Settings { recipe, budget, seed },
            &mut lab.progress.follow(RUN_COST),
        );
        Ok(final_loss(result, &task, &network)? / first)
    };
    (1..=lab.plan.stability_seeds).map(ratio).collect()
}

impl Experiment for Stability<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        RUN_COST * (self.0.len() * SCALES.len()) as f64 * plan.stability_seeds as f64
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        lab.output.text("## The stability of our SAOSA");
        lab.output.text(&format!(
            "{} batches with linear outputs and no decay. A run has diverged if its loss ends no lower than it began.",
            lab.plan.dense_steps / 4
        ));
        let (mut rows, mut records) = (Vec::new(), Vec::new());
        for (set, scale) in self.0.iter().flat_map(|set| SCALES.map(|scale| (set, scale))) {
            lab.progress.announce(&format!("{}: inputs times {scale}", set.name));
            let ratios = loss_ratios(lab, set, scale)?;
            let diverged = ratios.len() - ratios.iter().filter(|&&ratio| ratio < 1.0).count();
            let worst = ratios.iter().copied().fold(0.0, f64::max);
            rows.push(vec![
                escape(&set.name),
                scale.to_string(),
                format!("{diverged} of {}", ratios.len()),
                format!("{worst:.1e}"),
            ]);
            records.push(json!({"data": set.name, "scale": scale, "loss_ratios": ratios}));
        }
        lab.output
            .table(&["Data set", "Inputs times", "Diverged", "Worst final loss over first"], rows);
        lab.output.record("stability", &records)
    }
}
