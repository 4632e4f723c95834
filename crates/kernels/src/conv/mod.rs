//! Forward and backward passes through a chain of 3x3 convolutions, one image at a time.
//!
//! Hidden layers keep their channels in the lanes of a vector, so one image's activations stay in
//! cache and any batch splits evenly between threads. Each layer rearranges its input, multiplies
//! by `tiled::Product`, and rearranges the result:
//!
//! | Module | Layer | Why |
//! | --- | --- | --- |
//! | `first` | image to features | Too few input channels for a transform to pay |
//! | `winograd` | features to features | A quarter of the multiplications, or less |
//! | `last` | features to image | Too few filters to fill a vector |

mod features;
mod first;
mod grid;
mod last;
mod probe;
mod transform;
mod winograd;

use crate::lanes::{Buffer, padded, zeros};
use crate::{Isa, Shape};
use fearless_simd::dispatch;
use features::Features;

/// How a convolution changes the resolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Not at all.
    Same,
    /// 2x2 max pooling follows it. An odd side rounds up.
    Down,
    /// Nearest upsampling by 2 precedes it. An odd output side drops the last row or column.
    Up,
}

/// A 3x3 convolution with zero padding and a bias.
///
/// Its parameters are one matrix with a column for each filter. The rows go by tap row, tap column
/// and input channel, and the last one is the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conv {
    /// What it reads.
    pub input: Shape,
    /// What it gives, after pooling.
    pub output: Shape,
    /// How the two relate.
    pub scale: Scale,
}

impl Conv {
    fn parameters(&self) -> usize {
        (9 * self.input.channels + 1) * self.output.channels
    }

    /// The height and width of its output before pooling.
    pub fn positions(&self) -> (usize, usize) {
        let shape = if self.scale == Scale::Down { self.input } else { self.output };
        (shape.height, shape.width)
    }
}

/// A chain of convolutions, with ReLU after all but the last, and their weights as the kernels
/// want them. Images are planar: channel, row, column.
#[derive(Debug)]
pub struct Chain {
    isa: Isa,
    layers: Vec<Conv>,
    first: first::Weights,
    middle: Vec<winograd::Weights>,
    last: last::Weights,
}

/// One thread's activations, and the gradient that it has gathered.
#[derive(Debug)]
pub struct Workspace {
    /// The output of each layer but the last.
    features: Vec<Features>,
    first: first::Scratch,
    middle: Vec<winograd::Scratch>,
    /// Winograd products, which no layer needs to keep.
    products: Buffer,
    last: last::Scratch,
}

impl Chain {
    /// Needs two layers or more. The first must not upsample, nor the last pool.
    pub fn new(isa: Isa, layers: &[Conv]) -> Self {
        let [first, middle @ .., last] = layers else { panic!("a chain needs two layers") };
        assert!(first.scale != Scale::Up && last.scale != Scale::Down);
        assert!(layers.windows(2).all(|pair| pair[0].output == pair[1].input));
        Self {
            isa,
            layers: layers.to_vec(),
            first: first::Weights::new(*first),
            middle: middle.iter().copied().map(winograd::Weights::new).collect(),
            last: last::Weights::new(*last),
        }
    }

    /// All the memory that one thread needs.
    pub fn workspace(&self) -> Workspace {
        let strides = self.middle.iter().map(winograd::Weights::stride).chain([1]);
        let features: Vec<_> = self
            .layers
            .iter()
            .zip(strides)
            .map(|(&conv, stride)| Features::new(conv, stride))
            .collect();
        Workspace {
            first: self.first.scratch(),
            middle: self.middle.iter().map(winograd::Weights::scratch).collect(),
            products: zeros(
                self.middle.iter().map(winograd::Weights::products_len).max().unwrap_or(0),
            ),
            last: self.last.scratch(),
            features,
        }
    }

    /// Takes on `parameters`: each layer's matrix in turn.
    pub fn load(&mut self, mut parameters: &[f32]) {
        let mut layers = self.layers.iter();
        let mut next = || {
            let (matrix, rest) = parameters.split_at(layers.next().map_or(0, Conv::parameters));
            parameters = rest;
            matrix
        };
        self.first.load(next());
        for layer in &mut self.middle {
            let matrix = next();
            dispatch!(self.isa.0, simd => layer.load(simd, matrix));
        }
        self.last.load(next());
    }

    /// Writes the last layer's sums for `image` to `logits`.
    pub fn forward(&self, space: &mut Workspace, image: &[f32], logits: &mut [f32]) {
        let level = self.isa.0;
        dispatch!(level, simd => self.first.forward(simd, &mut space.first, image, &mut space.features[0]));
        for (i, (layer, scratch)) in self.middle.iter().zip(&mut space.middle).enumerate() {
            let (before, after) = space.features.split_at_mut(i + 1);
            dispatch!(level, simd => layer.forward(simd, scratch, &mut space.products, &before[i], &mut after[0]));
        }
        let input = &space.features[self.middle.len()];
        dispatch!(level, simd => self.last.forward(simd, &mut space.last, input, logits));
    }

    /// Adds to the workspace's gradient, given that of the logits of its latest image.
    pub fn backward(&self, space: &mut Workspace, logit_gradients: &[f32]) {
        let level = self.isa.0;
        let input = &mut space.features[self.middle.len()];
        dispatch!(level, simd => self.last.backward(simd, &mut space.last, input, logit_gradients));
        for (i, (layer, scratch)) in self.middle.iter().zip(&mut space.middle).enumerate().rev() {
            let (before, after) = space.features.split_at_mut(i + 1);
            dispatch!(level, simd => layer.backward(simd, scratch, &mut space.products, &mut before[i], &after[0]));
        }
        dispatch!(level, simd => self.first.backward(simd, &mut space.first, &space.features[0]));
    }

    /// Moves the workspace's gradient to `gradient`, in the order of the parameters.
    pub fn take_gradient(&self, space: &mut Workspace, mut gradient: &mut [f32]) {
        let mut layers = self.layers.iter();
        let mut next = || {
            let (matrix, rest) = std::mem::take(&mut gradient)
                .split_at_mut(layers.next().map_or(0, Conv::parameters));
            gradient = rest;
            matrix
        };
        self.first.take_gradient(&mut space.first, next());
        for (layer, scratch) in self.middle.iter().zip(&mut space.middle) {
            let matrix = next();
            dispatch!(self.isa.0, simd => layer.take_gradient(simd, scratch, matrix));
        }
        self.last.take_gradient(&mut space.last, next());
    }
}

/// Copies rows of `len` values into rows of whole vectors.
#[inline(always)]
fn pad_rows(to: &mut [f32], from: &[f32], len: usize) {
    for (to, from) in to.chunks_exact_mut(padded(len)).zip(from.chunks_exact(len)) {
        to[..len].copy_from_slice(from);
    }
}

/// Moves rows of whole vectors into rows of `len` values, and leaves zeros behind.
#[inline(always)]
fn take_rows(to: &mut [f32], from: &mut [f32], len: usize) {
    for (to, from) in to.chunks_exact_mut(len).zip(from.chunks_exact(padded(len))) {
        to.copy_from_slice(&from[..len]);
    }
    from.fill(0.0);
}
