//! A hidden layer: transform tiles of the input, multiply at each point, and transform back.

use super::features::{Features, Place};
use super::grid::Grid;
use super::transform::{Plain, Scheme, TILE, Upsampled, both_axes};
use super::{Conv, Scale, pad_rows, take_rows};
use crate::lanes::{Buffer, LANES, V, load, padded, spread, store, zeros};
use crate::tiled::{Product, Write};
use fearless_simd::prelude::*;
use std::ops::Range;

/// Tiles that go through the three stages together. More would fall out of the cache, and fewer
/// would not repay loading the weights. Weights that are out of the cache anyway take more.
fn most_tiles(channels: usize, filters: usize) -> usize {
    (channels * filters).isqrt().clamp(48, 96) / 2
}

/// From this many weights at each point, tiles of several images go through together.
const SHARED_FROM: usize = 1024;
const MOST_IMAGES: usize = 32;

#[derive(Debug)]
pub(super) struct Weights {
    conv: Conv,
    /// The padded numbers of input channels and of filters.
    channels: usize,
    filters: usize,
    points: usize,
    /// One image's tiles.
    chunks: Vec<Chunk>,
    /// Images that share a product.
    together: usize,
    /// Floats from point to point of a chunk's inputs, and of its products.
    input_stride: usize,
    product_stride: usize,
    /// The parameters, with padded rows.
    matrix: Buffer,
    /// The taps by filter and padded channel.
    flipped: Buffer,
    /// The transformed taps, by point, channel and padded filter.
    forward: Buffer,
    /// The same by point, filter and padded channel.
    backward: Buffer,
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
    /// The gradient of `Weights::forward`.
    point_gradient: Buffer,
    /// The gradient of `Weights::matrix`. Only the bias is kept up to date.
    gradient: Buffer,
}

/// Calls a method with the scheme and the pooling of this layer.
macro_rules! with_scheme {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        match $self.conv.scale {
            Scale::Same => $self.$method::<S, Plain, 6, 6, false>($($argument),*),
            Scale::Down => $self.$method::<S, Plain, 6, 6, true>($($argument),*),
            Scale::Up => $self.$method::<S, Upsampled, 4, 5, false>($($argument),*),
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
        let points = if conv.scale == Scale::Up { 5 * 5 } else { 6 * 6 };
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
        Self {
            conv,
            channels,
            filters,
            points,
            chunks: chunks.collect(),
            together,
            input_stride: spread(together * chunk * channels),
            product_stride: spread(together * chunk * filters),
            matrix: zeros((9 * conv.input.channels + 1) * filters),
            flipped: zeros(9 * conv.output.channels * channels),
            forward: zeros(points * spread(conv.input.channels * filters)),
            backward: zeros(points * spread(conv.output.channels * channels)),
        }
    }

    /// Input pixels from one tile to the next.
    pub(super) fn stride(&self) -> usize {
        if self.conv.scale == Scale::Up { TILE / 2 } else { TILE }
    }

    pub(super) fn together(&self) -> usize {
        self.together
    }

    pub(super) fn products_len(&self) -> usize {
        self.points * self.product_stride
    }

    pub(super) fn scratch(&self, images: usize) -> Scratch {
        Scratch {
            inputs: zeros(
                images.div_ceil(self.together)
                    * self.chunks.len()
                    * self.points
                    * self.input_stride,
            ),
            point_gradient: zeros(self.forward.len()),
            gradient: zeros(self.matrix.len()),
        }
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&mut self, simd: S, matrix: &[f32]) {
        let (channels, filters) = (self.conv.input.channels, self.conv.output.channels);
        pad_rows(&mut self.matrix, matrix, filters);
        for (taps, flipped) in matrix
            .chunks_exact(channels * filters)
            .zip(self.flipped.chunks_exact_mut(filters * self.channels))
        {
            for (channel, row) in taps.chunks_exact(filters).enumerate() {
                for (flipped, &weight) in flipped.chunks_exact_mut(self.channels).zip(row) {
                    flipped[channel] = weight;
                }
            }
        }
        let taps = &self.matrix[..9 * channels * self.filters];
        for (taps, points) in [(taps, &mut self.forward), (&self.flipped[..], &mut self.backward)] {
            match self.conv.scale {
                Scale::Up => transform_taps::<S, Upsampled, 4, 5>(simd, taps, points),
                _ => transform_taps::<S, Plain, 6, 6>(simd, taps, points),
            }
        }
    }

    #[inline(always)]
    pub(super) fn take_gradient<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        matrix: &mut [f32],
    ) {
        let taps = &mut scratch.gradient[..9 * self.conv.input.channels * self.filters];
        match self.conv.scale {
            Scale::Up => gather_taps::<S, Upsampled, 4, 5>(simd, taps, &scratch.point_gradient),
            _ => gather_taps::<S, Plain, 6, 6>(simd, taps, &scratch.point_gradient),
        }
        scratch.point_gradient.fill(0.0);
        take_rows(matrix, &mut scratch.gradient, self.conv.output.channels);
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
        for ((images, chunk), points) in self
            .products(inputs.len())
            .zip(scratch.inputs.chunks_exact_mut(self.points * self.input_stride))
        {
            for (i, input) in inputs[images.clone()].iter().enumerate() {
                with_scheme!(self.transform_input(
                    simd,
                    chunk,
                    input,
                    &mut points[i * chunk.inputs.len() * LANES..]
                ));
            }
            Product {
                batches: self.points,
                rows: images.len() * chunk.tiles,
                depth: self.conv.input.channels,
                columns: self.filters,
                a: [self.input_stride, self.channels, 1],
                b: [self.forward.len() / self.points, self.filters],
                c: [self.product_stride, self.filters],
                write: Write::Replace,
            }
            .run(simd, points, &self.forward, products);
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
        let bias = &mut scratch.gradient[self.matrix.len() - self.filters..];
        inputs.iter_mut().for_each(|input| input.gradients.fill(0.0));
        for ((images, chunk), points) in self
            .products(inputs.len())
            .zip(scratch.inputs.chunks_exact_mut(self.points * self.input_stride))
        {
            for (i, output) in outputs[images.clone()].iter().enumerate() {
                with_scheme!(self.read_gradient(
                    simd,
                    chunk,
                    output,
                    &mut products[i * chunk.outputs.len() * LANES..],
                    bias
                ));
            }
            let tiles = images.len() * chunk.tiles;
            Product {
                batches: self.points,
                rows: self.conv.input.channels,
                depth: tiles,
                columns: self.filters,
                a: [self.input_stride, 1, self.channels],
                b: [self.product_stride, self.filters],
                c: [self.forward.len() / self.points, self.filters],
                write: Write::Add,
            }
            .run(simd, points, products, &mut scratch.point_gradient);
            Product {
                batches: self.points,
                rows: tiles,
                depth: self.conv.output.channels,
                columns: self.channels,
                a: [self.product_stride, self.filters, 1],
                b: [self.backward.len() / self.points, self.channels],
                c: [self.input_stride, self.channels],
                write: Write::Replace,
            }
            .run(simd, products, &self.backward, points);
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
        let (stride, values, down) = (self.input_stride, &input.values[..], input.down);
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
        let (stride, down, gradients) = (self.input_stride, input.down, &mut input.gradients[..]);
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
        let (stride, biases) =
            (self.product_stride, &self.matrix[self.matrix.len() - self.filters..]);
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
        let (stride, output) = (self.product_stride, output.reader());
        for (i, &place) in chunk.outputs.iter().enumerate() {
            let sums = output.tile::<S, POOL>(simd, place);
            let mut points = Grid::<_, P, P>::new(&mut products[i * LANES..], P * stride, stride);
            both_axes!(simd, T::output_transposed, TILE => P, |y, x| sums[y][x], |value| points.set(y, x, value));
            // The point 1 enters every output once, as the bias does.
            store(biases, place[2], load(simd, biases, place[2]) + points.get(simd, 1, 1));
        }
    }
}

#[inline(always)]
fn transform_taps<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize>(
    simd: S,
    taps: &[f32],
    points: &mut [f32],
) {
    let (len, stride) = (taps.len() / 9, points.len() / (P * P));
    for at in (0..len).step_by(LANES) {
        let taps = Grid::<_, 3, 3>::new(&taps[at..], 3 * len, len);
        let mut points = Grid::<_, P, P>::new(&mut points[at..], P * stride, stride);
        both_axes!(simd, T::filter, 3 => P, |y, x| taps.get(simd, y, x), |value| points.set(y, x, value));
    }
}

/// The transpose of [`transform_taps`].
#[inline(always)]
fn gather_taps<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize>(
    simd: S,
    taps: &mut [f32],
    points: &[f32],
) {
    let (len, stride) = (taps.len() / 9, points.len() / (P * P));
    for at in (0..len).step_by(LANES) {
        let mut taps = Grid::<_, 3, 3>::new(&mut taps[at..], 3 * len, len);
        let points = Grid::<_, P, P>::new(&points[at..], P * stride, stride);
        both_axes!(simd, T::filter_transposed, P => 3, |y, x| points.get(simd, y, x), |value| taps.set(y, x, value));
    }
}
