//! A logarithmic axis whose ticks stay readable at any span, which plotters' own do not.

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use std::ops::Range;

const MOST_TICKS: usize = 10;

pub(super) struct LogAxis(Range<f64>);

impl LogAxis {
    /// An axis that covers the positive ones of `values`, with a margin.
    pub(super) fn covering(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = super::extremes(values.filter(|&value| value > 0.0));
        let margin = (high / low).powf(0.02).max(1.002);
        Self(if low <= high { low / margin..high * margin } else { 1.0..10.0 })
    }

    /// The ticks at these multiples of each power of ten.
    fn ticks(&self, multiples: &[f64]) -> Vec<f64> {
        let decades = self.0.start.log10().floor() as i32..=self.0.end.log10().floor() as i32;
        let all = decades.flat_map(|decade| {
            multiples.iter().map(move |multiple| multiple * 10_f64.powi(decade))
        });
        all.filter(|tick| self.0.contains(tick)).collect()
    }
}

impl Ranged for LogAxis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share =
            (value.max(self.0.start) / self.0.start).ln() / (self.0.end / self.0.start).ln();
        start + (share * f64::from(end - start)).round() as i32
    }

    /// The finest set of round numbers that fits.
    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        let evenly = [1, 2, 5, 10, 20, 50]
            .map(|step| (100..1000).step_by(step).map(|at| f64::from(at) / 100.0).collect());
        let coarse = [&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0][..], &[1.0, 2.0, 5.0], &[1.0, 3.0]]
            .map(<[f64]>::to_vec);
        let mut choices =
            evenly.iter().chain(&coarse).map(|multiples: &Vec<f64>| self.ticks(multiples));
        choices.find(|ticks| ticks.len() <= MOST_TICKS).unwrap_or_else(|| self.ticks(&[1.0]))
    }

    fn range(&self) -> Range<f64> {
        self.0.clone()
    }
}

impl ValueFormatter<f64> for LogAxis {
    fn format(value: &f64) -> String {
        let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(*value);
        if (1e-4..1e6).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
    }
}
