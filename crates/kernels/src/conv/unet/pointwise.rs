//! A 1x1 convolution: one product over rows of pixels.

use super::{Role, Stage};
use crate::lanes::{Buffer, LANES, padded, zeros};
use crate::tiled::{Product, Write};
use fearless_simd::prelude::*;

/// Pixels in one product. Their rows stay in the first cache.
pub(super) const PIXELS: usize = 72;

/// An input row is `channels` values, a 1 for the bias, and padding. A folded pixel is four
/// padded groups.
#[derive(Debug)]
pub(super) struct Pointwise {
    pub channels: usize,
    pub filters: usize,
    /// Where each row and each column of the parameters lies in `forward`.
    rows: Vec<usize>,
    columns: Vec<usize>,
    forward: Buffer,
    /// The transpose, without the bias.
    backward: Buffer,
}

impl Pointwise {
    pub(super) fn new(stage: &Stage) -> Self {
        let places = |group: usize, folded: bool| {
            let groups = if folded { 4 } else { 1 };
            let places = (0..groups * group).map(|at| at / group * padded(group) + at % group);
            (places.collect::<Vec<_>>(), groups * padded(group))
        };
        let (mut rows, channels) = places(stage.input.channels, stage.role == Role::Down);
        let (columns, filters) = places(stage.output.channels, stage.role == Role::Up);
        rows.push(channels);
        let (forward, backward) = (zeros((channels + 1) * filters), zeros(filters * channels));
        Self { channels, filters, rows, columns, forward, backward }
    }

    /// Floats from one input row to the next.
    #[inline(always)]
    pub(super) fn across(&self) -> usize {
        self.channels + LANES
    }

    pub(super) fn gradient(&self) -> Buffer {
        zeros(self.forward.len())
    }

    pub(super) fn load(&mut self, matrix: &[f32]) {
        let (forward, backward) = (&mut self.forward[..], &mut self.backward[..]);
        for (&row, weights) in self.rows.iter().zip(matrix.chunks_exact(self.columns.len())) {
            for (&column, &weight) in self.columns.iter().zip(weights) {
                forward[row * self.filters + column] = weight;
                if row < self.channels {
                    backward[column * self.channels + row] = weight;
                }
            }
        }
    }

    /// Moves `gradient` to `matrix`, and leaves zeros behind.
    pub(super) fn take_gradient(&self, gradient: &mut [f32], matrix: &mut [f32]) {
        for (&row, weights) in self.rows.iter().zip(matrix.chunks_exact_mut(self.columns.len())) {
            for (&column, weight) in self.columns.iter().zip(weights) {
                *weight = gradient[row * self.filters + column];
            }
        }
        gradient.fill(0.0);
    }

    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        inputs: &[f32],
        outputs: &mut [f32],
        write: Write,
    ) {
        Product {
            batches: 1,
            rows: inputs.len() / self.across(),
            depth: self.channels + 1,
            columns: self.filters,
            a: [0, self.across(), 1],
            b: [0, self.filters],
            c: [0, self.filters],
            write,
        }
        .run(simd, inputs, &self.forward, outputs);
    }

    /// From the gradient of the `outputs`, adds to the weights' `gradient` and writes that of the
    /// `inputs` to `passed`, in rows of `channels`.
    #[inline(always)]
    pub(super) fn multiply_back<S: Simd>(
        &self,
        simd: S,
        inputs: &[f32],
        outputs: &[f32],
        gradient: &mut [f32],
        passed: &mut [f32],
    ) {
        let pixels = inputs.len() / self.across();
        Product {
            batches: 1,
            rows: self.channels + 1,
            depth: pixels,
            columns: self.filters,
            a: [0, 1, self.across()],
            b: [0, self.filters],
            c: [0, self.filters],
            write: Write::Add,
        }
        .run(simd, inputs, outputs, gradient);
        Product {
            batches: 1,
            rows: pixels,
            depth: self.filters,
            columns: self.channels,
            a: [0, self.filters, 1],
            b: [0, self.channels],
            c: [0, self.channels],
            write: Write::Replace,
        }
        .run(simd, outputs, &self.backward, passed);
    }
}
