//! How surprising a cell is, in nats, so that numbers and categories can be added.

use crate::blueprint::{Chance, Surprise};
use crate::layout::{Field, Layout};
use crate::schema::{Column, Encoding};
use serde::{Deserialize, Serialize};
use std::f32::consts::PI;

/// The weight of a cell's surprise in its column alone, beside that given the rest of its row.
/// It finds a crowd of odd rows that agree with each other.
const ALONE: f32 = 0.3;
/// Added to each spread, so that a column which is easy to predict does not rule the score.
const LEAST_SPREAD: f32 = 0.05;
/// The most that one cell adds to a mean.
const CAP: f32 = 4.0;

/// How far a cell is from what was expected given its row, and given its column alone. For a
/// number those are distances, and for a category two surprises. NaN for a gap.
pub(crate) type Miss = [f32; 2];

/// A column's mean [`Miss`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spreads([f32; 2]);

impl Spreads {
    /// What a number's squared misses count for: as in a normal distribution with these mean
    /// distances.
    fn weights(self) -> [f32; 2] {
        let [given, alone] = self.0.map(|spread| (spread.abs() + LEAST_SPREAD).powi(2) * PI);
        [1.0 / given, ALONE / alone]
    }

    /// Those of each column of `rows`.
    pub(crate) fn of(rows: &[Vec<Miss>]) -> Vec<Self> {
        let width = rows.first().map_or(0, Vec::len);
        let [given, alone] = [0, 1].map(|part| {
            capped_means(rows.iter().map(|row| row.iter().map(move |miss| miss[part])), width)
        });
        given.into_iter().zip(alone).map(|(given, alone)| Self([given, alone])).collect()
    }
}

/// The mean of each column of `rows`, which neither gaps nor outliers move.
pub(crate) fn capped_means(
    rows: impl Iterator<Item = impl Iterator<Item = f32>>,
    width: usize,
) -> Vec<f32> {
    let mut sums = vec![(0.0, 0.0_f32); width];
    for row in rows {
        for ((sum, count), value) in sums.iter_mut().zip(row).filter(|(_, value)| !value.is_nan()) {
            (*sum, *count) = (*sum + value.min(CAP), *count + 1.0);
        }
    }
    sums.iter().map(|(sum, count)| sum / count.max(1.0)).collect()
}

/// Compares rows with the networks' outputs for them.
pub(crate) struct Gauge<'a> {
    layout: &'a Layout,
    /// For a category, those of each level and then of an unseen one.
    chances: Vec<Option<Vec<Chance>>>,
}

impl<'a> Gauge<'a> {
    pub(crate) fn new(columns: &[Column], layout: &'a Layout) -> Self {
        let priors = layout.priors(columns);
        let chances = |(column, field): (&Column, &Field)| {
            let Encoding::Category(levels) = &column.encoding else { return None };
            let (shares, rare) = (levels.shares(), 0.01 / levels.total());
            // Levels that share a slot split its probability. The networks may be too sure.
            let chance = |(level, &own): (usize, &f32)| {
                let output = field.output(level);
                let (gain, floor) = (0.998 * own / priors[output], 0.002 * own);
                Chance { output, gain, floor, extra: ALONE * (shares[0] / own).ln() }
            };
            let unseen = Chance { output: 0, gain: 0.0, floor: rare, extra: -ALONE * rare.ln() };
            Some(shares.iter().enumerate().map(chance).chain([unseen]).collect())
        };
        Self { layout, chances: columns.iter().zip(&layout.fields).map(chances).collect() }
    }

    pub(crate) fn misses(&self, cells: &[f32], outputs: &[f32]) -> Vec<Miss> {
        let miss = |(at, &cell): (usize, &f32)| match &self.chances[at] {
            _ if cell.is_nan() => [f32::NAN; 2],
            None => [(cell - outputs[self.layout.fields[at].outputs.start]).abs(), cell.abs()],
            Some(chances) => {
                let Chance { output, gain, floor, extra } =
                    chances[(cell as usize).min(chances.len() - 1)];
                [-(gain * outputs[output] + floor).min(1.0).ln(), extra]
            }
        };
        cells.iter().enumerate().map(miss).collect()
    }

    pub(crate) fn surprises(&self, misses: &[Miss], spreads: &[Spreads]) -> Vec<f32> {
        let surprise = |at: usize| match (&self.chances[at], misses[at]) {
            (Some(_), [given, alone]) => given + alone,
            (None, [given, alone]) => {
                let weights = spreads[at].weights();
                weights[0] * given * given + weights[1] * alone * alone
            }
        };
        (0..misses.len()).map(surprise).collect()
    }

    /// What [`surprises`](Self::surprises) does for each column, whose gaps get the `usual`.
    pub(crate) fn blueprint(self, spreads: &[Spreads], usual: &[f32]) -> Vec<Surprise> {
        let surprise =
            |((chances, spreads), &gap): ((Option<Vec<_>>, &Spreads), &f32)| match chances {
                None => Surprise::Number { weights: spreads.weights(), gap },
                Some(mut chances) => {
                    chances.push(Chance { output: 0, gain: 0.0, floor: 1.0, extra: gap });
                    Surprise::Category(chances)
                }
            };
        self.chances.into_iter().zip(spreads).zip(usual).map(surprise).collect()
    }
}
