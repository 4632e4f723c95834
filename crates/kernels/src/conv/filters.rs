//! A 3x3 layer's weights at Winograd's points, and its three products there.

use super::grid::Grid;
use super::transform::{Plain, Scheme, Upsampled, both_axes};
use super::{Scale, pad_rows, take_rows};
use crate::lanes::{Buffer, LANES, V, padded, spread, zeros};
use crate::tiled::{Product, Write};
use fearless_simd::prelude::*;

/// Tiles that go through the three stages together. More would fall out of the cache, and fewer
/// would not repay loading the weights. Weights that are out of the cache anyway take more.
pub(super) fn most_tiles(channels: usize, filters: usize) -> usize {
    (padded(channels) * padded(filters)).isqrt().clamp(48, 96) / 2
}

/// Transformed inputs go by point, tile and padded channel, and products by point, tile and
/// padded filter.
#[derive(Debug)]
pub(super) struct Filters {
    channels: usize,
    filters: usize,
    scale: Scale,
    points: usize,
    /// Floats from point to point of the inputs, and of the products.
    pub input_stride: usize,
    pub product_stride: usize,
    /// The parameters, with padded rows.
    matrix: Buffer,
    /// The taps by filter and padded channel.
    flipped: Buffer,
    /// The transformed taps, by point, channel and padded filter.
    forward: Buffer,
    /// The same by point, filter and padded channel.
    backward: Buffer,
}

#[derive(Debug)]
pub(super) struct Gradient {
    /// Of `Filters::forward`.
    points: Buffer,
    /// Of `Filters::matrix`. Only the bias is kept up to date.
    matrix: Buffer,
}

impl Filters {
    /// For products of up to `tiles` tiles.
    pub(super) fn new(channels: usize, filters: usize, scale: Scale, tiles: usize) -> Self {
        let points = if scale == Scale::Up { 5 * 5 } else { 6 * 6 };
        Self {
            channels,
            filters,
            scale,
            points,
            input_stride: spread(tiles * padded(channels)),
            product_stride: spread(tiles * padded(filters)),
            matrix: zeros((9 * channels + 1) * padded(filters)),
            flipped: zeros(9 * filters * padded(channels)),
            forward: zeros(points * spread(channels * padded(filters))),
            backward: zeros(points * spread(filters * padded(channels))),
        }
    }

    pub(super) fn inputs_len(&self) -> usize {
        self.points * self.input_stride
    }

    pub(super) fn products_len(&self) -> usize {
        self.points * self.product_stride
    }

    pub(super) fn gradient(&self) -> Gradient {
        Gradient { points: zeros(self.forward.len()), matrix: zeros(self.matrix.len()) }
    }

    #[inline(always)]
    pub(super) fn bias(&self) -> &[f32] {
        &self.matrix[self.matrix.len() - padded(self.filters)..]
    }

    #[inline(always)]
    pub(super) fn bias_gradient<'a>(&self, gradient: &'a mut Gradient) -> &'a mut [f32] {
        &mut gradient.matrix[self.matrix.len() - padded(self.filters)..]
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&mut self, simd: S, matrix: &[f32]) {
        let (channels, filters) = (self.channels, self.filters);
        pad_rows(&mut self.matrix, matrix, filters);
        for (taps, flipped) in matrix
            .chunks_exact(channels * filters)
            .zip(self.flipped.chunks_exact_mut(filters * padded(channels)))
        {
            for (channel, row) in taps.chunks_exact(filters).enumerate() {
                for (flipped, &weight) in flipped.chunks_exact_mut(padded(channels)).zip(row) {
                    flipped[channel] = weight;
                }
            }
        }
        let taps = &self.matrix[..9 * channels * padded(filters)];
        for (taps, points) in [(taps, &mut self.forward), (&self.flipped[..], &mut self.backward)] {
            match self.scale {
                Scale::Up => transform_taps::<S, Upsampled, 4, 5>(simd, taps, points),
                _ => transform_taps::<S, Plain, 6, 6>(simd, taps, points),
            }
        }
    }

    /// Moves `gradient` to `matrix`, and leaves zeros behind.
    #[inline(always)]
    pub(super) fn take_gradient<S: Simd>(
        &self,
        simd: S,
        gradient: &mut Gradient,
        matrix: &mut [f32],
    ) {
        let taps = &mut gradient.matrix[..9 * self.channels * padded(self.filters)];
        match self.scale {
            Scale::Up => gather_taps::<S, Upsampled, 4, 5>(simd, taps, &gradient.points),
            _ => gather_taps::<S, Plain, 6, 6>(simd, taps, &gradient.points),
        }
        gradient.points.fill(0.0);
        take_rows(matrix, &mut gradient.matrix, self.filters);
    }

    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        tiles: usize,
        inputs: &[f32],
        products: &mut [f32],
    ) {
        let columns = padded(self.filters);
        Product {
            batches: self.points,
            rows: tiles,
            depth: self.channels,
            columns,
            a: [self.input_stride, padded(self.channels), 1],
            b: [self.forward.len() / self.points, columns],
            c: [self.product_stride, columns],
            write: Write::Replace,
        }
        .run(simd, inputs, &self.forward, products);
    }

    /// Adds to the weights' gradient, given that of the products.
    #[inline(always)]
    pub(super) fn add_gradient<S: Simd>(
        &self,
        simd: S,
        tiles: usize,
        inputs: &[f32],
        products: &[f32],
        gradient: &mut Gradient,
    ) {
        let columns = padded(self.filters);
        Product {
            batches: self.points,
            rows: self.channels,
            depth: tiles,
            columns,
            a: [self.input_stride, 1, padded(self.channels)],
            b: [self.product_stride, columns],
            c: [self.forward.len() / self.points, columns],
            write: Write::Add,
        }
        .run(simd, inputs, products, &mut gradient.points);
    }

    /// Writes the inputs' gradient, given that of the products.
    #[inline(always)]
    pub(super) fn multiply_back<S: Simd>(
        &self,
        simd: S,
        tiles: usize,
        products: &[f32],
        inputs: &mut [f32],
    ) {
        let columns = padded(self.channels);
        Product {
            batches: self.points,
            rows: tiles,
            depth: self.filters,
            columns,
            a: [self.product_stride, padded(self.filters), 1],
            b: [self.backward.len() / self.points, columns],
            c: [self.input_stride, columns],
            write: Write::Replace,
        }
        .run(simd, products, &self.backward, inputs);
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
