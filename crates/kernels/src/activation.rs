//! The activations of dense layers.

use crate::Isa;
use crate::lanes::{V, keep, map_pairs, relu, sigmoid};
use fearless_simd::{dispatch, prelude::*};

/// What a neuron makes of its weighted sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// The sum itself.
    Identity,
    /// `max(sum, 0)`.
    Relu,
    /// `1 / (1 + exp(-sum))`.
    Sigmoid,
}

impl Activation {
    /// Adds `bias` to each row of `sums` and activates it.
    pub fn apply(self, isa: Isa, sums: &mut [f32], bias: &[f32]) {
        dispatch!(isa.0, simd => for row in sums.chunks_exact_mut(bias.len()) {
            map_pairs(simd, row, bias, [0.0; 2], #[inline(always)] |sum, bias| match self {
                Self::Identity => sum + bias,
                Self::Relu => relu(sum + bias),
                Self::Sigmoid => sigmoid(sum + bias),
            });
        });
    }

    /// Multiplies `gradients` by the slope at which the activation gave `outputs`.
    pub fn backpropagate(self, isa: Isa, gradients: &mut [f32], outputs: &[f32]) {
        dispatch!(isa.0, simd => {
            map_pairs(simd, gradients, outputs, [0.0; 2], #[inline(always)] |gradient, output| match self {
                Self::Identity => gradient,
                Self::Relu => keep(output.simd_gt(0.0), gradient),
                Self::Sigmoid => gradient * output * (V::splat(simd, 1.0) - output),
            });
        });
    }
}
