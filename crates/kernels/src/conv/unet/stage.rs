//! The description of a U-Net's layers.

use crate::Shape;

/// One layer of a residual U-Net.
///
/// The net keeps a stream of features for each level, and its layers add to the streams. To
/// *fold* is to turn each 2x2 block of pixels into one, by block row, block column and channel,
/// with zeros past an odd side. To *unfold* is the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// What it does.
    pub role: Role,
    /// What it reads, before any folding.
    pub input: Shape,
    /// What it gives, after any unfolding.
    pub output: Shape,
}

/// What a [`Stage`] does. Each is a convolution with zero padding and a bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Folds the image, and starts the first stream by a 3x3.
    Enter,
    /// Makes hidden features of the stream, by a 3x3 and ReLU. `Mix` follows it.
    Filter,
    /// Adds a 1x1 of the hidden features to the stream.
    Mix,
    /// Folds the stream, and starts the next level's by a 1x1.
    Down,
    /// Unfolds a 1x1 of the stream, and adds it to the stream of the level above.
    Up,
    /// Unfolds a 3x3 of the first stream, and adds it to the image.
    Leave,
}

impl Stage {
    /// The side of its kernel: 3 or 1.
    pub fn side(&self) -> usize {
        if matches!(self.role, Role::Enter | Role::Filter | Role::Leave) { 3 } else { 1 }
    }

    /// The channels that its kernel reads.
    pub fn channels(&self) -> usize {
        self.input.channels * if matches!(self.role, Role::Enter | Role::Down) { 4 } else { 1 }
    }

    /// The channels that its kernel gives.
    pub fn filters(&self) -> usize {
        self.output.channels * if matches!(self.role, Role::Up | Role::Leave) { 4 } else { 1 }
    }

    pub(super) fn parameters(&self) -> usize {
        (self.side().pow(2) * self.channels() + 1) * self.filters()
    }
}
