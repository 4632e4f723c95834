//! How surprising a cell is, in nats, so that numbers and categories can be added.

use crate::blueprint::{Chance, Surprise};
use crate::layout::Layout;
use crate::schema::{Column, Encoding};
use serde::{Deserialize, Serialize};
use std::f32::consts::PI;

/// The weight of a cell's surprise in its column alone, beside that given the rest of its row.
/// It finds a crowd of odd rows that agree with each other.
const ALONE: f32 = 0.3;
/// Added to each spread, so that a column which is easy to predict does not rule the score.
const LEAST_SPREAD: f32 = 0.05;
/// How much of a category's chance is its share alone, since the networks may be too sure.
const DOUBT: f32 = 0.002;
/// The most that one cell adds to a mean.
const CAP: f32 = 4.0;

/// How far a cell is from what was expected given its row, and given its column alone. For a
/// number those are distances, and for a category negative log probabilities. NaN for a gap.
pub(crate) type Miss = [f32; 2];

/// A column's mean [`Miss`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spreads([f32; 2]);

impl Spreads {
    /// What a number's misses are measured in.
    fn units(self) -> [f32; 2] {
        self.0.map(|spread| spread.abs() + LEAST_SPREAD)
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
    priors: Vec<f32>,
    /// For a category, each level's share, and the share that an unseen level is given.
    shares: Vec<Option<(Vec<f32>, f32)>>,
}

impl<'a> Gauge<'a> {
    pub(crate) fn new(columns: &[Column], layout: &'a Layout) -> Self {
        let shares = |column: &Column| match &column.encoding {
            Encoding::Number(_) => None,
            Encoding::Category(levels) => Some((levels.shares(), 0.01 / levels.total())),
        };
        Self {
            layout,
            priors: layout.priors(columns),
            shares: columns.iter().map(shares).collect(),
        }
    }

    pub(crate) fn misses(&self, cells: &[f32], outputs: &[f32]) -> Vec<Miss> {
        let miss = |(at, &cell): (usize, &f32)| {
            let field = &self.layout.fields[at];
            let first = field.outputs.start;
            match (&self.shares[at], field.slot(cell)) {
                _ if cell.is_nan() => [f32::NAN; 2],
                (None, _) => [(cell - outputs[first]).abs(), cell.abs()],
                (Some((_, unseen)), None) => [-unseen.ln(); 2],
                (Some((shares, _)), Some(slot)) => {
                    // Levels that share a slot split its probability.
                    let (own, slot) = (shares[cell as usize], first + slot);
                    let chance = own * ((1.0 - DOUBT) * outputs[slot] / self.priors[slot] + DOUBT);
                    [-chance.min(1.0).ln(), (shares[0] / own).ln()]
                }
            }
        };
        cells.iter().enumerate().map(miss).collect()
    }

    pub(crate) fn surprises(&self, misses: &[Miss], spreads: &[Spreads]) -> Vec<f32> {
        let surprise = |at: usize| {
            let [given, alone] = match self.shares[at] {
                Some(_) => misses[at],
                // A normal distribution's, when the spread is its mean distance.
                None => {
                    [0, 1].map(|part| (misses[at][part] / spreads[at].units()[part]).powi(2) / PI)
                }
            };
            given + ALONE * alone
        };
        (0..misses.len()).map(surprise).collect()
    }

    /// The terms of [`surprises`](Self::surprises) for each column, whose gaps get the `usual`.
    pub(crate) fn blueprint(&self, spreads: &[Spreads], usual: &[f32]) -> Vec<Surprise> {
        let surprise = |at: usize| {
            let Some((shares, unseen)) = &self.shares[at] else {
                let [given, alone] = spreads[at].units().map(|unit| unit * unit * PI);
                return Surprise::Number { weights: [1.0 / given, ALONE / alone], gap: usual[at] };
            };
            let chance = |(level, &own): (usize, &f32)| {
                let output = self.layout.fields[at].output(level);
                let (gain, floor) = ((1.0 - DOUBT) * own / self.priors[output], DOUBT * own);
                Chance { output, gain, floor, extra: ALONE * (shares[0] / own).ln() }
            };
            let fixed = [-(1.0 + ALONE) * unseen.ln(), usual[at]].map(|extra| Chance {
                output: 0,
                gain: 0.0,
                floor: 1.0,
                extra,
            });
            Surprise::Category(shares.iter().enumerate().map(chance).chain(fixed).collect())
        };
        (0..usual.len()).map(surprise).collect()
    }
}
