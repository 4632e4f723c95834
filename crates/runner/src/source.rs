//! Examples that are made as they are drawn.

use crate::Error;
use limpid_models::Network;

/// The generator that a [`Source`] is handed for each example.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// Makes inputs and targets on demand, such as patches of images or masked rows of a table.
pub trait Source: Sync {
    /// The number of things that a sampler chooses among.
    fn count(&self) -> usize;

    /// The number of values in an input, and in a target.
    fn widths(&self) -> (usize, usize);

    /// Writes an example of thing `index`. It must depend on nothing but `index`, `rng` and the
    /// latest teacher, since threads call in any order.
    fn write(&self, index: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]);

    /// How much the example with this `input` counts in the gradient.
    fn weight(&self, _input: &[f32]) -> f32 {
        1.0
    }

    /// For a source whose targets come from the network itself: the number of equal rounds into
    /// which a run is cut. Each starts with a call of [`follow`](Self::follow).
    fn rounds(&self) -> u32 {
        0
    }

    /// Makes new targets with `teacher`, a running mean of the network's recent weights.
    fn follow(&self, _teacher: &Network) -> Result<(), Error> {
        Ok(())
    }
}

impl std::fmt::Debug for dyn Source + '_ {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Source").field("count", &self.count()).finish_non_exhaustive()
    }
}
