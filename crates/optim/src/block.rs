//! How an optimizer sees a model: as matrices laid end to end.

use crate::Error;

/// The shape of one row-major matrix of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its rows. For SAOSA, one for each input of the layer.
    pub rows: usize,
    /// Its columns. For SAOSA, one for each neuron.
    pub columns: usize,
}

impl Block {
    const MOST_VALUES: usize = 1 << 31;
    /// The longest side of which an optimizer keeps a square matrix: 1 GiB each.
    pub(crate) const LONGEST_SQUARED: usize = 1 << 14;

    /// The number of parameters.
    pub fn values(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        if (1..=Self::MOST_VALUES).contains(&self.values()) {
            Ok(())
        } else {
            Err(Error::Block(self))
        }
    }
}

/// One block's parameters, and their gradient.
pub(crate) type Part<'a> = (&'a mut [f32], &'a [f32]);

/// Cuts parameters and their gradient into `blocks`, once their lengths are known to fit.
pub(crate) fn split<'a>(
    blocks: &[Block],
    mut parameters: &'a mut [f32],
    mut gradient: &'a [f32],
) -> Result<Vec<Part<'a>>, Error> {
    let total = blocks.iter().map(|block| block.values()).sum();
    crate::error::expect_len("parameters", total, parameters.len())?;
    crate::error::expect_len("gradients", total, gradient.len())?;
    let cut = |block: &Block| {
        parameters.split_off_mut(..block.values()).zip(gradient.split_off(..block.values()))
    };
    Ok(blocks.iter().filter_map(cut).collect())
}
