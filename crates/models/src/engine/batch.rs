//! How examples reach the engine.

use crate::Error;
use crate::error::expect_len;

/// Examples that the engine's threads fetch as they need them, so that gathering and noise run in
/// parallel and stay in cache.
pub trait Batch: Sync {
    /// The number of examples.
    fn count(&self) -> usize;

    /// The number of values in an input, and in a target.
    fn widths(&self) -> (usize, usize);

    /// Writes the example at `position`. The result must not depend on the order of the calls.
    fn write(&self, position: usize, input: &mut [f32], target: &mut [f32]);

    /// How much the example with this `input` counts in the gradient. Its loss is given as it is.
    fn weight(&self, _input: &[f32]) -> f32 {
        1.0
    }
}

/// A [`Batch`] that is already in memory.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    count: usize,
    inputs: &'a [f32],
    targets: &'a [f32],
}

impl<'a> Rows<'a> {
    /// `count` inputs, one after another, and as many targets.
    pub fn new(count: usize, inputs: &'a [f32], targets: &'a [f32]) -> Result<Self, Error> {
        expect_len("or more examples", count.max(1), count)?;
        expect_len("input values", inputs.len().next_multiple_of(count), inputs.len())?;
        expect_len("target values", targets.len().next_multiple_of(count), targets.len())?;
        Ok(Self { count, inputs, targets })
    }
}

impl Batch for Rows<'_> {
    fn count(&self) -> usize {
        self.count
    }

    fn widths(&self) -> (usize, usize) {
        (self.inputs.len() / self.count, self.targets.len() / self.count)
    }

    fn write(&self, position: usize, input: &mut [f32], target: &mut [f32]) {
        input.copy_from_slice(&self.inputs[position * input.len()..][..input.len()]);
        target.copy_from_slice(&self.targets[position * target.len()..][..target.len()]);
    }
}
