//! The correlation of each pair of columns. An auto-encoder's error cannot show one that appears.

use crate::Error;
use limpid_drift::{Cusum, Detector};
use limpid_kernels::matrix::{Matrix, product};
use serde::{Deserialize, Serialize};

/// Rows that give one correlation.
pub(crate) const BLOCK: usize = 32;
/// The fewest of them in which both columns must be known.
const LEAST_KNOWN: f32 = 12.0;
/// The most that a column's scores in them may be peaked. Normal ones give 3.
const MOST_KURTOSIS: f32 = 5.0;
/// Blocks that are only learnt from, and the blocks that a pair's usual correlation is a mean over.
const WARM_UP: f64 = 6.0;
const MEMORY: f64 = 128.0;
/// The shift, in standard errors of one block, that is found soonest, and the most that one counts.
const SHIFT: f64 = 2.0;
const MOST_SCORE: f64 = 3.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pairs {
    /// The block's rows so far. Each has the scores, their squares, and a 1 for each that is known.
    block: Vec<f32>,
    /// In the order of `indices`.
    pairs: Vec<Pair>,
    /// From an alarm until its verdict, the rows that came between the change and the alarm.
    pub alarm: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pair {
    blocks: f64,
    /// Of Fisher's transform of the correlation.
    mean: f64,
    /// Of the scores, which is 1 for independent normal rows.
    variance: f64,
    /// The mean of the last few scores.
    recent: f64,
    cusum: Cusum,
    /// 1 or -1 from its alarm until the verdict, and else 0.
    sign: f64,
    /// Whether the latest block since that alarm has borne it out.
    is_confirmed: bool,
}

fn indices(width: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..width).flat_map(|a| (0..a).map(move |b| (a, b)))
}

impl Pairs {
    /// Allows each pair one false alarm in `interval` rows.
    pub(crate) fn new(width: usize, interval: u64) -> Result<Self, Error> {
        let cusum = Cusum::for_scores(interval / BLOCK as u64, SHIFT)?;
        let pair = Pair {
            blocks: 0.0,
            mean: 0.0,
            variance: 1.0,
            recent: 0.0,
            cusum,
            sign: 0.0,
            is_confirmed: false,
        };
        Ok(Self { block: Vec::new(), pairs: vec![pair; indices(width).count()], alarm: None })
    }

    pub(crate) fn fits(&self, width: usize) -> bool {
        let rows = self.block.len() / (3 * width);
        self.pairs.len() == indices(width).count()
            && rows < BLOCK
            && self.block.len() == rows * 3 * width
    }

    pub(crate) fn push(&mut self, scores: &[Option<f32>]) {
        let width = scores.len();
        self.block.extend(scores.iter().map(|score| score.unwrap_or(0.0)));
        self.block.extend(scores.iter().map(|score| score.unwrap_or(0.0).powi(2)));
        self.block.extend(scores.iter().map(|score| f32::from(score.is_some())));
        if self.block.len() < BLOCK * 3 * width {
            return;
        }
        let (rows, mut sums) = (Matrix::new(&self.block, 3 * width), vec![0.0; 9 * width * width]);
        product(&mut sums, rows.t(), rows);
        let sum = |row: usize, column: usize| sums[row * 3 * width + column];
        // A correlation that rests on a few rows, as between rare flags, is far from normal.
        let is_even: Vec<_> = (width..2 * width)
            .map(|squares| {
                let (known, second) =
                    (sum(squares + width, squares + width), sum(squares, squares + width));
                known * sum(squares, squares) <= MOST_KURTOSIS * second * second
            })
            .collect();
        let mut pairs = self.pairs.iter_mut();
        let mut found = vec![(0.0, 0.0); width];
        for a in 0..width {
            // Kept apart from the detectors, the divisions of many pairs overlap.
            for (b, found) in found[..a].iter_mut().enumerate() {
                // Each sum is over the rows in which both are known.
                let known = sum(2 * width + a, 2 * width + b);
                let (sum_a, sum_b) = (sum(a, 2 * width + b), sum(b, 2 * width + a));
                let scatter_a = known * sum(width + a, 2 * width + b) - sum_a * sum_a;
                let scatter_b = known * sum(width + b, 2 * width + a) - sum_b * sum_b;
                let correlation =
                    (known * sum(a, b) - sum_a * sum_b) / (scatter_a * scatter_b).sqrt();
                let varies = scatter_a > 0.05 * known * known && scatter_b > 0.05 * known * known;
                *found = (
                    fisher(correlation),
                    if varies && is_even[a] && is_even[b] { known } else { 0.0 },
                );
            }
            for (&(value, known), pair) in found[..a].iter().zip(&mut pairs) {
                if known >= LEAST_KNOWN {
                    self.alarm = self.alarm.or(pair.push(value.into(), known.into()));
                }
            }
        }
        self.block.clear();
    }

    /// Whether a block since an alarm has borne it out.
    pub(crate) fn is_confirmed(&self) -> bool {
        self.pairs.iter().any(|pair| pair.is_confirmed)
    }

    /// Ends the alarms, and keeps all else.
    pub(crate) fn dismiss(&mut self) {
        self.alarm = None;
        self.pairs.iter_mut().for_each(|pair| (pair.sign, pair.is_confirmed) = (0.0, false));
    }

    /// For each column, how far its correlations have lately strayed.
    pub(crate) fn strain(&self, width: usize) -> Vec<f64> {
        let mut strain = vec![0.0; width];
        for ((a, b), pair) in indices(width).zip(&self.pairs) {
            let excess = (pair.recent.abs() - 1.2).max(0.0);
            (strain[a], strain[b]) = (strain[a] + excess, strain[b] + excess);
        }
        strain
    }

    /// Drops the evidence, and forgets the correlations of the columns that have `changed`.
    pub(crate) fn restart(&mut self, changed: &[bool]) {
        self.block.clear();
        self.dismiss();
        for ((a, b), pair) in indices(changed.len()).zip(&mut self.pairs) {
            pair.cusum.reset();
            pair.recent = 0.0;
            if changed[a] || changed[b] {
                pair.blocks = 0.0;
            }
        }
    }
}

/// Fisher's transform, by Padé's approximation. That stays finite, and so makes little of the step
/// from 0.999 to 0.99.
#[inline]
fn fisher(correlation: f32) -> f32 {
    let square = correlation * correlation;
    correlation * (15.0 - 4.0 * square) / (15.0 - 9.0 * square)
}

impl Pair {
    /// Takes the transformed correlation of `known` rows. On an alarm, gives the rows since the change.
    #[inline]
    fn push(&mut self, value: f64, known: f64) -> Option<usize> {
        let (deviation, weight, variance) =
            (value - self.mean, known - 3.0, self.variance.max(1.0));
        let mut alarm = None;
        if self.blocks >= WARM_UP {
            let gain = (weight * self.blocks / (variance * (self.blocks + WARM_UP))).sqrt();
            let score = (deviation * gain).clamp(-MOST_SCORE, MOST_SCORE);
            self.recent += 0.3 * (score - self.recent);
            self.is_confirmed = score * self.sign > 0.6 * SHIFT;
            alarm = self.cusum.update(score).ok().flatten();
            if alarm.is_some() {
                self.sign = score.signum();
            }
        }
        // A change that is being found must not be learnt.
        if self.cusum.progress() < 0.3 && self.sign == 0.0 {
            self.blocks = (self.blocks + 1.0).min(MEMORY);
            let share = self.blocks.recip();
            let square = (deviation * deviation * weight * (1.0 - share)).min(9.0 * variance);
            self.mean += deviation * share;
            self.variance += (square - self.variance) * share.min(0.1);
        }
        Some(alarm?.age?.min(1 << 20) as usize * BLOCK)
    }
}
