//! The correlation of each pair of columns. An auto-encoder's error cannot show one that appears.

use crate::Error;
use limpid_drift::{Cusum, Detector};
use limpid_kernels::matrix::{Matrix, product};
use serde::{Deserialize, Serialize};

/// Rows that give one correlation.
pub(crate) const BLOCK: usize = 32;
/// The fewest of them in which both columns must be known.
const LEAST_KNOWN: f32 = 12.0;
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
}

fn indices(width: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..width).flat_map(|a| (0..a).map(move |b| (a, b)))
}

impl Pairs {
    /// Allows each pair one false alarm in `interval` rows.
    pub(crate) fn new(width: usize, interval: u64) -> Result<Self, Error> {
        let cusum = Cusum::for_scores(interval / BLOCK as u64, SHIFT)?;
        let pair = Pair { blocks: 0.0, mean: 0.0, variance: 1.0, recent: 0.0, cusum };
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
        self.block.clear();
        let sum = |row: usize, column: usize| sums[row * 3 * width + column];
        for ((a, b), pair) in indices(width).zip(&mut self.pairs) {
            // Each sum is over the rows in which both are known.
            let known = sum(2 * width + a, 2 * width + b);
            let (sum_a, sum_b) = (sum(a, 2 * width + b), sum(b, 2 * width + a));
            let scatter_a = sum(width + a, 2 * width + b) - sum_a * sum_a / known;
            let scatter_b = sum(width + b, 2 * width + a) - sum_b * sum_b / known;
            if known >= LEAST_KNOWN && scatter_a.min(scatter_b) > 0.05 * known {
                let correlation =
                    (sum(a, b) - sum_a * sum_b / known) / (scatter_a * scatter_b).sqrt();
                self.alarm = self.alarm.or(pair.push(correlation, known.into()));
            }
        }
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
        self.alarm = None;
        for ((a, b), pair) in indices(changed.len()).zip(&mut self.pairs) {
            pair.cusum.reset();
            pair.recent = 0.0;
            if changed[a] || changed[b] {
                pair.blocks = 0.0;
            }
        }
    }
}

impl Pair {
    /// On an alarm, gives the rows since the change.
    #[inline]
    fn push(&mut self, correlation: f32, known: f64) -> Option<usize> {
        // Unshrunk, the transform would make much of the step from 0.999 to 0.99.
        let shrunk = 0.95 * correlation;
        let value = f64::from(0.5 * ((1.0 + shrunk) / (1.0 - shrunk)).ln());
        let deviation = (value - self.mean) * (known - 3.0).sqrt();
        let mut alarm = None;
        if self.blocks >= WARM_UP {
            let variance = self.variance.max(1.0) * (1.0 + WARM_UP / self.blocks);
            let score = (deviation / variance.sqrt()).clamp(-MOST_SCORE, MOST_SCORE);
            self.recent += 0.3 * (score - self.recent);
            alarm = self.cusum.update(score).ok().flatten();
        }
        // A change that is being found must not be learnt.
        if self.cusum.progress() < 0.3 && alarm.is_none() {
            self.blocks = (self.blocks + 1.0).min(MEMORY);
            self.mean += (value - self.mean) / self.blocks;
            let square = (deviation * deviation * (1.0 - 1.0 / self.blocks))
                .min(9.0 * self.variance.max(1.0));
            self.variance += (square - self.variance) / (self.blocks + 4.0);
        }
        Some(alarm?.age?.min(1 << 20) as usize * BLOCK)
    }
}
