//! A hidden layer: transform tiles of the input, multiply at each point, and transform back.

use super::features::{Features, Place};
use super::filters::{Filters, Gradient, most_tiles};
use super::grid::Grid;
use super::transform::{Method, Pair, Plain, Scheme, TILE, Upsampled, both_axes};
use super::unet::Purpose;
use super::{Conv, Scale};
use crate::lanes::{Buffer, LANES, V, load, padded, store, zeros};
use fearless_simd::prelude::*;
use std::ops::Range;

/// From this many weights at each point, tiles of several images go through together.
const SHARED_FROM: usize = 1024;
const MOST_IMAGES: usize = 32;

#[derive(Debug)]
pub(super) struct Weights {
    conv: Conv,
    /// The padded number of input channels.
    channels: usize,
    pub filters: Filters,
    /// One image's tiles.
    chunks: Vec<Chunk>,
    /// Images that share a product.
    together: usize,
}

/// Some tiles, each named by its first output. Flat lists keep the transforms to one loop.
#[derive(Debug)]
struct Chunk {
    tiles: usize,
    /// Each tile with each vector of input channels.
    inputs: Vec<Place>,
    /// Each tile with each vector of filters.
    outputs: Vec<Place>,
}

#[derive(Debug)]
pub(super) struct Scratch {
    /// The transformed input by product, point, tile and channel; then its gradient.
    inputs: Buffer,
    pub gradient: Gradient,
}

/// Calls a method with the scheme and the pooling of this layer.
macro_rules! with_scheme {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        match ($self.filters.method, $self.conv.scale == Scale::Down) {
            (Method::Plain, false) => $self.$method::<S, Plain, 6, 6, false>($($argument),*),
            (Method::Plain, true) => $self.$method::<S, Plain, 6, 6, true>($($argument),*),
            (Method::Pair, false) => $self.$method::<S, Pair, 3, 3, false>($($argument),*),
            (Method::Pair, true) => $self.$method::<S, Pair, 3, 3, true>($($argument),*),
            (Method::Upsampled, _) => $self.$method::<S, Upsampled, 4, 5, false>($($argument),*),
        }
    };
}

impl Weights {
    pub(super) fn new(conv: Conv) -> Self {
        let (height, width) = conv.positions();
        let tiles: Vec<_> = (0..height)
            .step_by(TILE)
            .flat_map(|y| (0..width).step_by(TILE).map(move |x| [y, x]))
            .collect();
        let (channels, filters) = (padded(conv.input.channels), padded(conv.output.channels));

        let most = most_tiles(channels, filters);
        let chunk = tiles.len().div_ceil(tiles.len().div_ceil(most));
        let together = if channels * filters < SHARED_FROM {
            1
        } else {
            1 << (most / tiles.len()).clamp(1, MOST_IMAGES).ilog2()
        };
        let places = |tiles: &[[usize; 2]], channels: usize| {
            tiles
                .iter()
                .flat_map(|&[y, x]| {
                    (0..channels).step_by(LANES).map(move |channel| [y, x, channel])
                })
                .collect()
        };
        let chunks = tiles.chunks(chunk).map(|tiles| Chunk {
            tiles: tiles.len(),
            inputs: places(tiles, channels),
            outputs: places(tiles, filters),
        });
        let method = match conv.scale {
            Scale::Up => Method::Upsampled,
            _ if height.max(width) <= 2 => Method::Pair,
            _ => Method::Plain,
        };
        let filters =
            Filters::new(conv.input.channels, conv.output.channels, method, together * chunk);
        Self { conv, channels, filters, chunks: chunks.collect(), together }
    }

    /// Input pixels from one tile to the next.
    pub(super) fn stride(&self) -> usize {
        if self.conv.scale == Scale::Up { TILE / 2 } else { TILE }
    }

    pub(super) fn together(&self) -> usize {
        self.together
    }

    pub(super) fn scratch(&self, images: usize, purpose: Purpose) -> Scratch {
        let products = match purpose {
            Purpose::Train => images.div_ceil(self.together) * self.chunks.len(),
            Purpose::Apply => 1,
        };
        Scratch {
            inputs: zeros(products * self.filters.inputs_len()),
            gradient: self.filters.gradient(purpose),
        }
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        products: &mut [f32],
        inputs: &[Features],
        outputs: &mut [Features],
    ) {
        let starts = (0..scratch.inputs.len()).step_by(self.filters.inputs_len());
        // Without a backward pass to come, there is one place for all.
        for ((images, chunk), start) in self.products(inputs.len()).zip(starts.cycle()) {
            let points = &mut scratch.inputs[start..];
            for (i, input) in inputs[images.clone()].iter().enumerate() {
                with_scheme!(self.transform_input(
                    simd,
                    chunk,
                    input,
                    &mut points[i * chunk.inputs.len() * LANES..]
                ));
            }
            self.filters.multiply(simd, images.len() * chunk.tiles, points, products);
            for (i, output) in outputs[images].iter_mut().enumerate() {
                with_scheme!(self.write_output(
                    simd,
                    chunk,
                    &products[i * chunk.outputs.len() * LANES..],
                    output
                ));
            }
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        products: &mut [f32],
        inputs: &mut [Features],
        outputs: &[Features],
    ) {
        inputs.iter_mut().for_each(|input| input.gradients.fill(0.0));
        for ((images, chunk), points) in self
            .products(inputs.len())
            .zip(scratch.inputs.chunks_exact_mut(self.filters.inputs_len()))
        {
            for (i, output) in outputs[images.clone()].iter().enumerate() {
                with_scheme!(self.read_gradient(
                    simd,
                    chunk,
                    output,
                    &mut products[i * chunk.outputs.len() * LANES..],
                    self.filters.bias_gradient(&mut scratch.gradient)
                ));
            }
            let tiles = images.len() * chunk.tiles;
            self.filters.add_gradient(simd, tiles, points, products, &mut scratch.gradient);
            self.filters.multiply_back(simd, tiles, products, points);
            for (i, input) in inputs[images].iter_mut().enumerate() {
                with_scheme!(self.scatter_gradient(
                    simd,
                    chunk,
                    &points[i * chunk.inputs.len() * LANES..],
                    input
                ));
            }
        }
    }

    /// The images and the tiles of each product in a pass of `count` images.
    #[inline(always)]
    fn products(&self, count: usize) -> impl Iterator<Item = (Range<usize>, &Chunk)> {
        let groups = (0..count)
            .step_by(self.together)
            .map(move |first| first..count.min(first + self.together));
        groups.flat_map(|images| self.chunks.iter().map(move |chunk| (images.clone(), chunk)))
    }

    /// Where a tile's window starts in the input, whose border it includes.
    #[inline(always)]
    fn window_start<const W: usize>(&self, down: usize, [y, x, channel]: Place) -> usize {
        (y * down + x * self.channels) / TILE * (W - 2) + channel
    }

    #[inline(always)]
    fn transform_input<
        S: Simd,
        T: Scheme<W, P>,
        const W: usize,
        const P: usize,
        const POOL: bool,
    >(
        &self,
        simd: S,
        chunk: &Chunk,
        input: &Features,
        inputs: &mut [f32],
    ) {
        let (stride, values, down) = (self.filters.input_stride, &input.values[..], input.down);
        for (i, &place) in chunk.inputs.iter().enumerate() {
            let window = Grid::<_, W, W>::new(
                &values[self.window_start::<W>(down, place)..],
                down,
                self.channels,
            );
            let mut points = Grid::<_, P, P>::new(&mut inputs[i * LANES..], P * stride, stride);
            both_axes!(simd, T::input, W => P, |y, x| window.get(simd, y, x), |value| points.set(y, x, value));
        }
    }

    #[inline(always)]
    fn scatter_gradient<
        S: Simd,
        T: Scheme<W, P>,
        const W: usize,
        const P: usize,
        const POOL: bool,
    >(
        &self,
        simd: S,
        chunk: &Chunk,
        inputs: &[f32],
        input: &mut Features,
    ) {
        let (stride, down, gradients) =
            (self.filters.input_stride, input.down, &mut input.gradients[..]);
        for (i, &place) in chunk.inputs.iter().enumerate() {
            let mut window = Grid::<_, W, W>::new(
                &mut gradients[self.window_start::<W>(down, place)..],
                down,
                self.channels,
            );
            let points = Grid::<_, P, P>::new(&inputs[i * LANES..], P * stride, stride);
            both_axes!(simd, T::input_transposed, P => W, |y, x| points.get(simd, y, x), |value| window.set(y, x, window.get(simd, y, x) + value));
        }
    }

    #[inline(always)]
    fn write_output<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize, const POOL: bool>(
        &self,
        simd: S,
        chunk: &Chunk,
        products: &[f32],
        output: &mut Features,
    ) {
        let (stride, biases) = (self.filters.product_stride, self.filters.bias());
        let mut output = output.writer();
        for (i, &[top, left, filter]) in chunk.outputs.iter().enumerate() {
            let points = Grid::<_, P, P>::new(&products[i * LANES..], P * stride, stride);
            let mut sums = [[V::splat(simd, 0.0); TILE]; TILE];
            both_axes!(simd, T::output, P => TILE, |y, x| points.get(simd, y, x), |value| sums[y][x] = value);
            let bias = load(simd, biases, filter);
            output.write::<S, POOL>([top, left, filter], [sums[0], sums[1]], bias);
            output.write::<S, POOL>([top + 2, left, filter], [sums[2], sums[3]], bias);
        }
    }

    #[inline(always)]
    fn read_gradient<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize, const POOL: bool>(
        &self,
        simd: S,
        chunk: &Chunk,
        output: &Features,
        products: &mut [f32],
        biases: &mut [f32],
    ) {
        let (stride, output) = (self.filters.product_stride, output.reader());
        for (i, &place) in chunk.outputs.iter().enumerate() {
            let sums = output.tile::<S, POOL>(simd, place);
            let mut points = Grid::<_, P, P>::new(&mut products[i * LANES..], P * stride, stride);
            both_axes!(simd, T::output_transposed, TILE => P, |y, x| sums[y][x], |value| points.set(y, x, value));
            // The point 1 enters every output once, as the bias does.
            store(biases, place[2], load(simd, biases, place[2]) + points.get(simd, 1, 1));
        }
    }
}
