//! The examples that a network learns from: rows with cells hidden at random.

use crate::grid::Grid;
use crate::layout::{Form, Layout};
use limpid_runner::{Generator, Source};
use rand::{Rng, RngExt};

/// The share of a class's target that is spread over all classes. With a finite goal, a network
/// learns to ignore how the rows of one class differ.
const SMOOTHING: f32 = 0.1;

/// What is done to a row before the network sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Corruption {
    /// Each row has its own chance that a cell is hidden, drawn evenly between these.
    pub hidden: [f32; 2],
    /// The standard deviation of the noise on scaled numbers.
    pub jitter: f32,
}

/// What the network is to answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal<'a> {
    /// The cells that were hidden.
    Hidden,
    /// All the known cells.
    Whole,
    /// Each row's class, of so many.
    Class(&'a [f32], usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lesson<'a> {
    pub grid: &'a Grid,
    pub layout: &'a Layout,
    pub goal: Goal<'a>,
    pub corruption: Corruption,
}

impl Lesson<'_> {
    pub(crate) fn widths(&self) -> (usize, usize) {
        match self.goal {
            Goal::Class(_, classes) => (self.layout.inputs, classes),
            Goal::Hidden | Goal::Whole => (self.layout.inputs, self.layout.outputs()),
        }
    }

    pub(crate) fn write(
        &self,
        row: usize,
        rng: &mut Generator,
        input: &mut [f32],
        target: &mut [f32],
    ) {
        let (cells, Corruption { hidden: [least, most], jitter }) =
            (self.grid.row(row), self.corruption);
        let chance = least + (most - least) * rng.random::<f32>();
        // A row with nothing hidden would teach nothing.
        let surely = matches!(self.goal, Goal::Hidden).then(|| rng.random_range(0..cells.len()));
        if let Goal::Class(classes, count) = self.goal {
            target.fill(SMOOTHING / count as f32);
            target[classes[row] as usize] += 1.0 - SMOOTHING;
        }
        self.layout.write_inputs(input, |at, field| {
            // One draw gives three even shares.
            let bits = rng.next_u64();
            let [coin, a, b] =
                [0, 16, 32].map(|shift| f32::from((bits >> shift) as u16) / 65_536.0);
            let hide = coin < chance || surely == Some(at);
            match self.goal {
                Goal::Hidden if !hide => field.write_target(target, f32::NAN),
                Goal::Hidden | Goal::Whole => field.write_target(target, cells[at]),
                Goal::Class(..) => {}
            }
            match field.form {
                _ if hide => f32::NAN,
                Form::Number { .. } => cells[at] + (a - b) * 6_f32.sqrt() * jitter,
                Form::Category { .. } => cells[at],
            }
        });
    }
}

/// A lesson on some of the rows.
pub(crate) struct Course<'a> {
    pub lesson: Lesson<'a>,
    pub rows: Vec<usize>,
}

impl Source for Course<'_> {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn widths(&self) -> (usize, usize) {
        self.lesson.widths()
    }

    fn write(&self, index: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]) {
        self.lesson.write(self.rows[index], rng, input, target);
    }
}
