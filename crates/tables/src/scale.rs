//! How a column of numbers is scaled, and what a plausible value of it is.

use crate::blueprint::Column;
use serde::{Deserialize, Serialize};

/// The most values that are sorted to find the quantiles.
const SAMPLE: usize = 1 << 16;

/// A column's centre and spread, which gross outliers do not move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    centre: f64,
    spread: f64,
    /// The lowest and highest values, gross outliers aside.
    range: [f64; 2],
    /// The places after the point that the values need, if those are few.
    decimals: Option<u8>,
}

impl Scale {
    /// `None` if no value is finite.
    pub(crate) fn of(values: &[f64]) -> Option<Self> {
        let known = || values.iter().copied().filter(|value| value.is_finite());
        let [below, above] = fences(&sorted_sample(known()))?;
        let range = (known().filter(|value| (below..=above).contains(value)))
            .fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        // In units of half the range, no sum can overflow.
        let (middle, half) = (range[0].midpoint(range[1]), range[1] / 2.0 - range[0] / 2.0);
        let (centre, spread) = if half > f64::MIN_POSITIVE {
            let units = || known().map(|value| (value.clamp(range[0], range[1]) - middle) / half);
            let count = known().count() as f64;
            let mean = units().sum::<f64>() / count;
            let variance = units().map(|unit| (unit - mean).powi(2)).sum::<f64>() / count;
            (middle + mean * half, variance.sqrt() * half)
        } else {
            // Any other value in a constant column is far out.
            (range[0], range[0].abs().max(1.0) / 1000.0)
        };
        let fits = |places: &u8| known().all(|value| round(value, *places) == value);
        Some(Self { centre, spread, range, decimals: (0..=9).find(fits) })
    }

    /// Whether a scale from a file can be used.
    pub(crate) fn is_sound(&self) -> bool {
        let [low, high] = self.range;
        let finite = [self.centre, self.spread, low, high].iter().all(|value| value.is_finite());
        finite && self.spread > 0.0 && low <= high
    }

    /// The distance from the centre, in spreads. NaN for a value that is not finite.
    pub(crate) fn scale(&self, value: f64) -> f32 {
        let distance = (value / 2.0 - self.centre / 2.0) / self.spread * 2.0;
        if value.is_finite() {
            distance.clamp(-Column::FARTHEST, Column::FARTHEST) as f32
        } else {
            f32::NAN
        }
    }

    /// The plausible value nearest to `scaled`: in range, and no finer than the column's own.
    pub(crate) fn unscale(&self, scaled: f32) -> f64 {
        let value = (self.centre / 2.0 + f64::from(scaled) / 2.0 * self.spread) * 2.0;
        // Past five digits of the spread there is only rounding noise.
        let places = self.decimals.unwrap_or((5.0 - self.spread.log10()).ceil() as u8);
        // Adding zero turns -0 into 0.
        round(value, places).clamp(self.range[0], self.range[1]) + 0.0
    }

    /// The scaled range.
    pub(crate) fn limits(&self) -> [f32; 2] {
        self.range.map(|end| self.scale(end))
    }

    /// The value that is scaled to 0.
    pub(crate) fn centre(&self) -> f64 {
        self.centre
    }

    /// The length of one scaled unit.
    pub(crate) fn spread(&self) -> f64 {
        self.spread
    }
}

fn round(value: f64, places: u8) -> f64 {
    let factor = 10_f64.powi(places.into());
    if places <= 22 && (value * factor).abs() < 1e15 {
        (value * factor).round() / factor
    } else {
        value
    }
}

/// At most [`SAMPLE`] of `values`, evenly spread, in rising order.
fn sorted_sample(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    // An odd stride does not fall in step with rows that alternate.
    let stride = values.clone().count().div_ceil(SAMPLE) | 1;
    let mut sample: Vec<_> = values.step_by(stride).collect();
    sample.sort_unstable_by(f64::total_cmp);
    sample
}

/// The values past which one is a gross outlier: some widths of the bulk away from it. The bulk
/// is all but a hundredth at each end, so a long tail stays inside.
fn fences(sorted: &[f64]) -> Option<[f64; 2]> {
    const WIDTHS: f64 = 5.0;
    let last = sorted.len().checked_sub(1)?;
    // In a column of mostly zeros, the hundredth is of the rest.
    let others = sorted.iter().filter(|&&value| value != sorted[last / 2]).count();
    let cut = others.div_ceil(100).min(last / 3);
    let (low, high) = (sorted[cut], sorted[last - cut]);
    // The bulk of a few values says little about the rest, and a constant one even less.
    let reach = (high - low) * WIDTHS * (20.0 / sorted.len() as f64).max(1.0);
    let reach = if reach > 0.0 { reach } else { 100.0 * low.abs().max(1.0) };
    Some([low - reach, high + reach])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(values: &[f64]) -> Vec<f32> {
        let scale = Scale::of(values).unwrap();
        assert!(scale.is_sound());
        values.iter().map(|&value| scale.scale(value)).collect()
    }

    /// yzhao062/pyod#391
    #[test]
    fn shifted_columns_scale_alike_and_a_constant_one_stays_finite() {
        let edge = 1.5_f32.sqrt();
        assert_eq!(scaled(&[99.0, 100.0, 101.0]), [-edge, 0.0, edge]);
        assert_eq!(scaled(&[-1.0, 0.0, 1.0]), [-edge, 0.0, edge]);
        assert_eq!(scaled(&[7.0; 3]), [0.0; 3]);
        for values in [[99.0, 100.0, 101.0], [-1.0, 0.0, 1.0], [7.0; 3]] {
            let scale = Scale::of(&values).unwrap();
            assert_eq!(values.map(|value| scale.unscale(scale.scale(value))), values);
        }
    }

    #[test]
    fn a_gross_outlier_is_left_out_of_the_range_and_a_long_tail_is_not() {
        let range = |values: &[f64]| Scale::of(values).unwrap().range;
        let rising = || (1..=200).map(f64::from);
        assert_eq!(range(&Vec::from_iter(rising().chain([1e9, -9999.0]))), [1.0, 200.0]);
        assert_eq!(range(&[&[7.0; 50][..], &[1e9]].concat()), [7.0, 7.0]);
        assert_eq!(range(&[&[0.0; 500][..], &[1.0]].concat()), [0.0, 1.0]);
        let mostly_zero = Vec::from_iter(rising().map(|x| x * x).chain([0.0; 19_000]));
        assert_eq!(range(&mostly_zero), [0.0, 40_000.0]);
    }

    #[test]
    fn values_of_any_size_come_back() {
        for values in
            [[-1e308, 0.0, 1e308], [1e-200, 2e-200, 3e-200], [1e15, 1e15 + 2.0, 1e15 + 4.0]]
        {
            let scale = Scale::of(&values).unwrap();
            for value in values {
                let miss = scale.unscale(scale.scale(value)) - value;
                assert!(miss.abs() <= 1e-5 * scale.spread, "{value} is off by {miss}");
            }
        }
        assert_eq!(Scale::of(&[f64::NAN]), None);
    }
}
