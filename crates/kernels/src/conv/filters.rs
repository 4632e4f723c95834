//! A 3x3 layer's weights at Winograd's points, and its three products there.

use super::grid::Grid;
use super::transform::{Method, Pair, Plain, Scheme, Upsampled, both_axes};
use super::unet::Purpose;
use super::{pad_rows, take_rows};
use crate::lanes::{Buffer, LANES, V, each_vector, load, padded, spread, store, transpose, zeros};
use crate::tiled::{Panels, Product, Write};
use fearless_simd::prelude::*;

/// Tiles that go through the three stages together. More would fall out of the cache, and fewer
/// would not repay loading the weights. Weights that are out of the cache anyway take more.
pub(super) fn most_tiles(channels: usize, filters: usize) -> usize {
    (padded(channels) * padded(filters)).isqrt().clamp(48, 96) / 2
}

/// The columns of a wide matrix of weights that are stored together. A product then reads them in
/// the order of memory, rather than in rows so far apart that they evict each other.
fn panel(columns: usize) -> usize {
    [32, 48]
        .into_iter()
        .find(|&width| columns > 64 && columns.is_multiple_of(width))
        .unwrap_or(columns)
}

/// Transformed inputs go by point, tile and padded channel, and products by point, tile and
/// padded filter.
#[derive(Debug)]
pub(super) struct Filters {
    channels: usize,
    filters: usize,
    pub method: Method,
    points: usize,
    /// Floats from point to point of the inputs, and of the products.
    pub input_stride: usize,
    pub product_stride: usize,
    /// The parameters, with padded rows.
    matrix: Buffer,
    /// The taps by filter and padded channel.
    flipped: Buffer,
    /// The transformed taps, by point, [`panel`] of padded filters, channel and filter.
    forward: Buffer,
    /// The same, with filters and channels changing places.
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
    pub(super) fn new(channels: usize, filters: usize, method: Method, tiles: usize) -> Self {
        let points = method.points();
        Self {
            channels,
            filters,
            method,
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

    /// Empty unless it is for training.
    pub(super) fn gradient(&self, purpose: Purpose) -> Gradient {
        let like =
            |values: &Buffer| zeros(if purpose == Purpose::Train { values.len() } else { 0 });
        Gradient { points: like(&self.forward), matrix: like(&self.matrix) }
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
        for (taps, flipped) in self
            .matrix
            .chunks_exact(channels * padded(filters))
            .zip(self.flipped.chunks_exact_mut(filters * padded(channels)))
        {
            flip(simd, taps, flipped, channels, filters);
        }
        let taps = &self.matrix[..9 * channels * padded(filters)];
        for (taps, rows, points) in
            [(taps, channels, &mut self.forward), (&self.flipped[..], filters, &mut self.backward)]
        {
            match self.method {
                Method::Plain => transform_taps::<S, Plain, 6, 6>(simd, taps, rows, points),
                Method::Upsampled => transform_taps::<S, Upsampled, 4, 5>(simd, taps, rows, points),
                Method::Pair => transform_taps::<S, Pair, 3, 3>(simd, taps, rows, points),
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
        let (rows, points) = (self.channels, &mut gradient.points[..]);
        match self.method {
            Method::Plain => gather_taps::<S, Plain, 6, 6>(simd, taps, rows, points),
            Method::Upsampled => gather_taps::<S, Upsampled, 4, 5>(simd, taps, rows, points),
            Method::Pair => gather_taps::<S, Pair, 3, 3>(simd, taps, rows, points),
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
        .run_in_panels(simd, Panels::B(panel(columns)), inputs, &self.forward, products);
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
        .run_in_panels(
            simd,
            Panels::C(panel(columns)),
            inputs,
            products,
            &mut gradient.points,
        );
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
        .run_in_panels(simd, Panels::B(panel(columns)), products, &self.backward, inputs);
    }
}

/// Transposes `rows` padded rows of `columns` values into `columns` padded rows.
#[inline(always)]
fn flip<S: Simd>(simd: S, from: &[f32], to: &mut [f32], rows: usize, columns: usize) {
    for left in (0..columns).step_by(LANES) {
        for top in (0..rows).step_by(LANES) {
            let mut block = [V::splat(simd, 0.0); LANES];
            for (row, vector) in (top..rows).zip(&mut block) {
                *vector = load(simd, from, row * padded(columns) + left);
            }
            for (column, vector) in (left..columns).zip(transpose(block)) {
                store(to, column * padded(rows) + top, vector);
            }
        }
    }
}

/// Where each row of each panel starts in a matrix of `len` values, in the panels' order; and its
/// length.
#[inline(always)]
fn panel_rows(rows: usize, len: usize) -> (impl Iterator<Item = usize>, usize) {
    let (columns, width) = (len / rows, panel(len / rows));
    ((0..columns).step_by(width).flat_map(move |left| (left..len).step_by(columns)), width)
}

#[inline(always)]
fn transform_taps<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize>(
    simd: S,
    taps: &[f32],
    rows: usize,
    points: &mut [f32],
) {
    let (len, stride) = (taps.len() / 9, points.len() / (P * P));
    let (starts, width) = panel_rows(rows, len);
    for (i, start) in starts.enumerate() {
        each_vector!(S, width, |at| {
            let taps = Grid::<_, 3, 3, LANES>::new(&taps[start + at..], 3 * len, len);
            let mut points =
                Grid::<_, P, P, LANES>::new(&mut points[i * width + at..], P * stride, stride);
            both_axes!(simd, T::filter, 3 => P, |y, x| taps.get(simd, y, x), |value| points.set(y, x, value));
        });
    }
}

/// The transpose of [`transform_taps`].
#[inline(always)]
fn gather_taps<S: Simd, T: Scheme<W, P>, const W: usize, const P: usize>(
    simd: S,
    taps: &mut [f32],
    rows: usize,
    points: &[f32],
) {
    let (len, stride) = (taps.len() / 9, points.len() / (P * P));
    let (starts, width) = panel_rows(rows, len);
    for (i, start) in starts.enumerate() {
        each_vector!(S, width, |at| {
            let mut taps = Grid::<_, 3, 3, LANES>::new(&mut taps[start + at..], 3 * len, len);
            let points = Grid::<_, P, P, LANES>::new(&points[i * width + at..], P * stride, stride);
            both_axes!(simd, T::filter_transposed, P => 3, |y, x| points.get(simd, y, x), |value| taps.set(y, x, value));
        });
    }
}
