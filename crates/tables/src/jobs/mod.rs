//! The four jobs. Each trains networks of its own, on one encoding of the columns.

mod classify;
mod encode;
mod folds;
mod impute;
mod score;

pub use classify::Classes;
pub(crate) use classify::{Classifier, Labels};
pub use encode::Codes;
pub(crate) use encode::Encoder;
pub use impute::Filled;
pub(crate) use impute::Imputer;
pub(crate) use score::Scorer;
pub use score::Scores;

use crate::grid::Grid;
use crate::schema::Column;
use rand::{SeedableRng, seq::SliceRandom};
use serde::{Deserialize, Serialize};

/// What a model can be trained for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Job {
    /// To fill gaps.
    Impute,
    /// To say how odd each row is, and why.
    Score,
    /// To give each row a few numbers that stand for it.
    Encode,
    /// To name each row's class.
    Classify,
}

impl Job {
    pub(crate) const ALL: [Self; 4] = [Self::Impute, Self::Score, Self::Encode, Self::Classify];
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Impute => "impute",
            Self::Score => "score",
            Self::Encode => "encode",
            Self::Classify => "classify",
        })
    }
}

/// How well one column was predicted, on rows that the predicting network had not seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The column's name.
    pub column: String,
    /// The number of cells that were predicted.
    pub cells: usize,
    /// The root mean square error of numbers, or the share of categories that were wrong.
    pub error: f64,
    /// The same, of always answering with the column's mean or its commonest category.
    pub baseline: f64,
}

/// The table that a job learns from.
pub(crate) struct Study<'a> {
    pub columns: &'a [Column],
    pub grid: &'a Grid,
    /// The rows to use, in a random order, so that any run of them is a fair sample.
    pub rows: Vec<usize>,
}

impl<'a> Study<'a> {
    pub(crate) fn new(
        columns: &'a [Column],
        grid: &'a Grid,
        seed: u64,
        wanted: impl FnMut(&usize) -> bool,
    ) -> Self {
        let mut rows: Vec<_> = (0..grid.rows()).filter(wanted).collect();
        rows.shuffle(&mut limpid_runner::Generator::seed_from_u64(seed));
        Self { columns, grid, rows }
    }

    /// A fair sample of rows, smaller for a wide table.
    fn sample(&self, most: usize) -> &[usize] {
        let affordable = (most * 64 / self.columns.len()).max(most / 16);
        &self.rows[..self.rows.len().min(most).min(affordable)]
    }
}

/// The place of the largest of `values`; the first, if several are.
fn largest(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(at, _)| at)
}
