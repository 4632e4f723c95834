//! A model as plain numbers, from which another runtime can get the same results.
//!
//! A row is first turned into cells, one for each [`Column`]. Each job's [`Networks`] read those.

use limpid_models::Network;
use std::ops::Range;

/// What [`Model::blueprint`](crate::Model::blueprint) gives. Imputing has no such form, since it
/// solves a system of equations for each pattern of gaps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blueprint<'a> {
    /// The columns that are read.
    pub columns: Vec<Column<'a>>,
    /// How rows are scored.
    pub score: Option<Score<'a>>,
    /// Networks whose outputs are the codes.
    pub encode: Option<Networks<'a>>,
    /// How rows are classified.
    pub classify: Option<Classify<'a>>,
}

/// How a column's values become cells. A gap becomes NaN.
#[derive(Clone, Debug)]
pub enum Column<'a> {
    /// The cell is `(value - centre) / spread`, within [`Column::FARTHEST`] of 0.
    Number {
        /// The column's name.
        name: &'a str,
        /// The value that becomes 0.
        centre: f64,
        /// The difference of values that becomes 1.
        spread: f64,
    },
    /// The cell is the value's place in `levels`, or infinity if it has none.
    Category {
        /// The column's name.
        name: &'a str,
        /// The categories of the training table.
        levels: Vec<&'a str>,
    },
}

impl Column<'_> {
    /// Scaled values stop here, so that their squares and sums stay finite.
    pub const FARTHEST: f64 = 1e12;
}

/// Networks whose outputs are averaged, each after the softmaxes of its `mixed_loss`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Networks<'a> {
    /// What each of them reads.
    pub inputs: Vec<Input>,
    /// At least one, all of one architecture.
    pub members: &'a [Network],
}

/// One input of a network: `(cell - offset) * slope`, kept within `bounds`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The column whose cell it is.
    pub column: usize,
    /// What is taken off the cell.
    pub offset: f32,
    /// What the rest is multiplied by.
    pub slope: f32,
    /// The least and the most.
    pub bounds: [f32; 2],
    /// The cells for which that holds. A gap is never among them.
    pub cells: Range<f32>,
    /// The input for any other cell, and for a hidden one.
    pub otherwise: f32,
}

/// A class's probability is in proportion to its output, raised to `power`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Classify<'a> {
    /// They have an output for each class.
    pub networks: Networks<'a>,
    /// The classes' names.
    pub classes: Vec<&'a str>,
    /// What makes the probabilities hold true.
    pub power: f32,
}

/// A row's score is the square root of its cells' summed surprises, over `unit`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Score<'a> {
    /// A column's outputs come from a pass that hides the columns of its group.
    pub networks: Networks<'a>,
    /// Each column's group, for each member.
    pub groups: Vec<Vec<usize>>,
    /// The column that each output predicts. The numbers come first, in their order.
    pub outputs: Vec<usize>,
    /// One for each column.
    pub surprises: Vec<Surprise>,
    /// The sum that scores 1.
    pub unit: f32,
}

/// How surprising a column's cells are.
#[derive(Clone, Debug)]
pub enum Surprise {
    /// `weights[0] * (cell - output)² + weights[1] * cell²`.
    Number {
        /// Those of the miss given the row, and given the column alone.
        weights: [f32; 2],
        /// The surprise of a gap.
        gap: f32,
    },
    /// One for each level, then one for an unseen category, and one for a gap.
    Category(Vec<Chance>),
}

/// A surprise of `extra - ln(min(1, gain * output + floor))`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Chance {
    /// The place of the output.
    pub output: usize,
    /// What the output is multiplied by.
    pub gain: f32,
    /// The least chance.
    pub floor: f32,
    /// The surprise that does not depend on the row.
    pub extra: f32,
}
