//! A network as the kernels see it. Every kind of layer is a convolution between two views.

use crate::{Activation, Loss, MixedLoss, Shape};

/// Layers, each reading the output of the one before, and a loss.
#[derive(Clone, Debug)]
pub struct Model {
    /// At least one.
    pub layers: Vec<Layer>,
    /// What compares the last output with the target.
    pub objective: Objective,
}

/// Either kind of loss.
#[derive(Clone, Debug)]
pub enum Objective {
    /// One for all the outputs.
    Plain(Loss),
    /// That of a table's row.
    Mixed(MixedLoss),
}

/// A convolution with zero padding and a bias. A dense layer is a 1x1 on one pixel.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// The tensor that it reads.
    pub input: Shape,
    /// How it sees that: plain, upsampled or folded.
    pub reads: Mapping,
    /// The side of its kernel: 1 or 3.
    pub side: usize,
    /// What follows the sums.
    pub activation: Activation,
    /// The tensor that it gives.
    pub output: Shape,
    /// How it sees that: plain, pooled or folded.
    pub writes: Mapping,
    /// An earlier layer, whose input is added to this one's output.
    pub skip: Option<usize>,
}

/// How the positions of a convolution lie on a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// One on each pixel.
    Plain,
    /// Four on each pixel, which all read it.
    Upsampled,
    /// One on each 2x2 block, with four times the channels.
    Folded,
    /// Four on each pixel, which keeps their maximum.
    Pooled,
}

impl Mapping {
    pub(super) fn channels(self, tensor: Shape) -> usize {
        tensor.channels * if self == Self::Folded { 4 } else { 1 }
    }
}

impl Layer {
    pub(super) fn filters(&self) -> usize {
        self.writes.channels(self.output)
    }

    /// The rows of its matrix, with the bias.
    pub(super) fn rows(&self) -> usize {
        self.side.pow(2) * self.reads.channels(self.input) + 1
    }

    pub(super) fn parameters(&self) -> usize {
        self.rows() * self.filters()
    }

    /// The shape of its sums.
    pub(super) fn sums(&self) -> Shape {
        let sides = if self.writes == Mapping::Plain { self.output } else { self.input };
        Shape { channels: self.filters(), ..sides }
    }
}

impl Model {
    pub(super) fn parameters(&self) -> usize {
        self.layers.iter().map(Layer::parameters).sum()
    }

    /// The place of a layer's matrix among the parameters.
    pub(super) fn offset(&self, layer: usize) -> usize {
        self.layers[..layer].iter().map(Layer::parameters).sum()
    }

    pub(super) fn last(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// The values of an input, and of a target.
    pub(super) fn widths(&self) -> (usize, usize) {
        (self.layers[0].input.values(), self.last().output.values())
    }
}
