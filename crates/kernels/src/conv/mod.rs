//! Forward and backward passes through a chain of 3x3 convolutions, a few images at a time.
//!
//! Hidden layers keep their channels in the lanes of a vector, so one image's activations stay in
//! cache and any batch splits evenly between threads. A layer's method depends on its place:
//!
//! | Module | Layer | Why |
//! | --- | --- | --- |
//! | `first` | image to features | Too few input channels for a transform to pay |
//! | `winograd` | features to features | A quarter of the multiplications, or less |
//! | `last` | features to image | Too few filters to fill a vector |

mod features;
mod filters;
mod first;
mod grid;
mod last;
mod probe;
mod transform;
pub mod unet;
mod winograd;

use crate::lanes::{Buffer, padded, zeros};
use crate::{Isa, Shape};
use fearless_simd::dispatch;
use features::Features;
use rayon::prelude::*;
use unet::Purpose;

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
    /// The output of each layer but the last, for each image of a pass.
    features: Vec<Vec<Features>>,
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

    /// Its layers, from the image on.
    pub fn layers(&self) -> &[Conv] {
        &self.layers
    }

    /// The most images in a pass. It is 1 unless a wide layer has too few tiles in one image to
    /// repay fetching its weights.
    pub fn pass_len(&self) -> usize {
        self.middle.iter().map(winograd::Weights::together).max().unwrap_or(1)
    }

    /// All the memory that one thread needs to train.
    pub fn workspace(&self) -> Workspace {
        self.workspace_for(Purpose::Train)
    }

    /// All the memory that one thread needs for `purpose`.
    pub fn workspace_for(&self, purpose: Purpose) -> Workspace {
        let (images, strides) =
            (self.pass_len(), self.middle.iter().map(winograd::Weights::stride).chain([1]));
        let features =
            |(&conv, stride)| (0..images).map(|_| Features::new(conv, stride, purpose)).collect();
        Workspace {
            features: self.layers.iter().zip(strides).map(features).collect(),
            first: self.first.scratch(images),
            middle: self.middle.iter().map(|layer| layer.scratch(images, purpose)).collect(),
            products: zeros(
                self.middle.iter().map(|layer| layer.filters.products_len()).max().unwrap_or(0),
            ),
            last: self.last.scratch(),
        }
    }

    /// Takes on `parameters`: each layer's matrix in turn.
    pub fn load(&mut self, mut parameters: &[f32]) {
        // Small layers are done before another thread could start.
        let fewest_layers = if parameters.len() < 1 << 14 { usize::MAX } else { 1 };
        let matrices: Vec<_> = self
            .layers
            .iter()
            .filter_map(|conv| parameters.split_off(..conv.parameters()))
            .collect();
        self.first.load(matrices[0]);
        let (level, middle) = (
            self.isa.0,
            self.middle.par_iter_mut().zip(&matrices[1..]).with_min_len(fewest_layers),
        );
        middle
            .for_each(|(layer, matrix)| dispatch!(level, simd => layer.filters.load(simd, matrix)));
        self.last.load(matrices[self.layers.len() - 1]);
    }

    /// Writes the last layer's sums for a pass of `images` to `logits`.
    pub fn forward(&self, space: &mut Workspace, images: &[f32], logits: &mut [f32]) {
        let (level, len) = (self.isa.0, self.layers[0].input.values());
        let count = images.len() / len;
        for (i, (image, output)) in
            images.chunks_exact(len).zip(&mut space.features[0][..count]).enumerate()
        {
            dispatch!(level, simd => self.first.forward(simd, &mut space.first, i, image, output));
        }
        for (i, (layer, scratch)) in self.middle.iter().zip(&mut space.middle).enumerate() {
            let (before, after) = space.features.split_at_mut(i + 1);
            let (inputs, outputs) = (&before[i][..count], &mut after[0][..count]);
            dispatch!(level, simd => layer.forward(simd, scratch, &mut space.products, inputs, outputs));
        }
        for (logits, input) in
            logits.chunks_exact_mut(self.logits_len()).zip(&space.features[self.middle.len()])
        {
            dispatch!(level, simd => self.last.forward(simd, &mut space.last, input, logits));
        }
    }

    /// Adds to the gradient of a workspace for training, given that of its latest logits.
    pub fn backward(&self, space: &mut Workspace, logit_gradients: &[f32]) {
        let (level, gradients) = (self.isa.0, logit_gradients.chunks_exact(self.logits_len()));
        let count = gradients.len();
        for (gradients, input) in gradients.zip(&mut space.features[self.middle.len()]) {
            dispatch!(level, simd => self.last.backward(simd, &mut space.last, input, gradients));
        }
        for (i, (layer, scratch)) in self.middle.iter().zip(&mut space.middle).enumerate().rev() {
            let (before, after) = space.features.split_at_mut(i + 1);
            let (inputs, outputs) = (&mut before[i][..count], &after[0][..count]);
            dispatch!(level, simd => layer.backward(simd, scratch, &mut space.products, inputs, outputs));
        }
        for (i, output) in space.features[0][..count].iter().enumerate() {
            dispatch!(level, simd => self.first.backward(simd, &mut space.first, i, output));
        }
    }

    fn logits_len(&self) -> usize {
        self.layers[self.layers.len() - 1].output.values()
    }

    /// Moves the workspace's gradient to `gradient`, in the order of the parameters.
    pub fn take_gradient(&self, space: &mut Workspace, mut gradient: &mut [f32]) {
        let mut matrices: Vec<_> = self
            .layers
            .iter()
            .filter_map(|conv| gradient.split_off_mut(..conv.parameters()))
            .collect();
        self.first.take_gradient(&mut space.first, matrices[0]);
        for ((layer, scratch), matrix) in
            self.middle.iter().zip(&mut space.middle).zip(&mut matrices[1..])
        {
            dispatch!(self.isa.0, simd => layer.filters.take_gradient(simd, &mut scratch.gradient, matrix));
        }
        self.last.take_gradient(&mut space.last, matrices[self.layers.len() - 1]);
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
