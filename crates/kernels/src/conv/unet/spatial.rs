//! A 3x3 from plane to plane, a chunk of tiles at a time.

use super::plane::{Layout, Plane, Tile};
use crate::conv::filters::{Filters, Gradient, most_tiles};
use crate::conv::grid::{Grid, prefetch};
use crate::conv::transform::{Method, Plain, Scheme, TILE, both_axes};
use crate::lanes::{LANES, V, each_vector, relu};
use fearless_simd::prelude::*;

#[derive(Debug)]
pub(super) struct Spatial {
    pub filters: Filters,
    /// The most tiles in a chunk.
    pub chunk: usize,
}

/// A chunk of tiles, and its transformed input and products.
pub(super) struct Chunk<'a> {
    pub layout: &'a Layout,
    pub tiles: &'a [Tile],
    pub inputs: &'a mut [f32],
    pub products: &'a mut [f32],
}

impl Spatial {
    pub(super) fn new(channels: usize, filters: usize) -> Self {
        let chunk = most_tiles(channels, filters);
        Self { filters: Filters::new(channels, filters, Method::Plain, chunk), chunk }
    }

    /// Writes the chunk's real pixels of `output`, where each tile starts at its `place`.
    #[inline(always)]
    pub(super) fn forward<S: Simd, const RELU: bool>(
        &self,
        simd: S,
        Chunk { layout, tiles, inputs, products }: Chunk,
        input: &Plane,
        output: &mut Plane,
        place: impl Fn(usize) -> usize,
    ) {
        let (stride, across, values) = (self.filters.input_stride, input.across, &input.values[..]);
        for (i, &tile) in tiles.iter().enumerate() {
            each_vector!(S, input.channels, |channel| {
                let start = layout.window(tile) * across + channel;
                let window =
                    Grid::<_, 6, 6, LANES>::new(&values[start..], layout.pitch * across, across);
                let start = i * input.channels + channel;
                let mut points =
                    Grid::<_, 6, 6, LANES>::new(&mut inputs[start..], 6 * stride, stride);
                both_axes!(simd, Plain::input, 6 => 6, |y, x| window.get(simd, y, x), |value| points.set(y, x, value));
            });
        }
        self.filters.multiply(simd, tiles.len(), inputs, products);
        let (stride, across, biases) =
            (self.filters.product_stride, output.across, self.filters.bias());
        let (filters, values) = (output.channels, &mut output.values[..]);
        for (i, &Tile { at, rows, columns }) in tiles.iter().enumerate() {
            // A large plane is far from the core. These rows are new to the tile below.
            for row in TILE + 1..=2 * TILE {
                let start = (at + row * layout.pitch) * input.across;
                for line in (0..TILE * input.across).step_by(16) {
                    prefetch(&input.values, start + line);
                }
            }
            let at = place(at);
            each_vector!(S, filters, |filter| {
                let points = Grid::<_, 6, 6, LANES>::new(
                    &products[i * filters + filter..],
                    6 * stride,
                    stride,
                );
                let start = at * across + filter;
                let mut sums = Grid::<_, TILE, TILE, LANES>::new(
                    &mut values[start..],
                    layout.pitch * across,
                    across,
                );
                let bias = V::from_slice(simd, &biases[filter..][..LANES]);
                both_axes!(simd, Plain::output, 6 => TILE, |y, x| points.get(simd, y, x), |value| if y < rows && x < columns {
                    sums.set(y, x, if RELU { relu(value + bias) } else { value + bias });
                });
            });
        }
    }

    /// Adds to the weights' `gradient` and, if it is wanted, to the input's. The border of the
    /// input's gets rubbish.
    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        &self,
        simd: S,
        Chunk { layout, tiles, inputs, products }: Chunk,
        output: &Plane,
        gradient: &mut Gradient,
        input: Option<&mut Plane>,
    ) {
        let (stride, across, values) =
            (self.filters.product_stride, output.across, &output.values[..]);
        let biases = self.filters.bias_gradient(gradient);
        for (i, &Tile { at, rows, columns }) in tiles.iter().enumerate() {
            each_vector!(S, output.channels, |filter| {
                let sums = Grid::<_, TILE, TILE, LANES>::new(
                    &values[at * across + filter..],
                    layout.pitch * across,
                    across,
                );
                let start = i * output.channels + filter;
                let mut points =
                    Grid::<_, 6, 6, LANES>::new(&mut products[start..], 6 * stride, stride);
                both_axes!(simd, Plain::output_transposed, TILE => 6,
                    |y, x| if y < rows && x < columns { sums.get(simd, y, x) } else { V::splat(simd, 0.0) },
                    |value| points.set(y, x, value));
                // The point 1 enters every output once, as the bias does.
                let bias = &mut biases[filter..][..LANES];
                (V::from_slice(simd, bias) + points.get(simd, 1, 1)).store_slice(bias);
            });
        }
        self.filters.add_gradient(simd, tiles.len(), inputs, products, gradient);
        let Some(input) = input else { return };
        self.filters.multiply_back(simd, tiles.len(), products, inputs);
        let (stride, across, channels) = (self.filters.input_stride, input.across, input.channels);
        let values = &mut input.values[..];
        for (i, &tile) in tiles.iter().enumerate() {
            each_vector!(S, channels, |channel| {
                let points = Grid::<_, 6, 6, LANES>::new(
                    &inputs[i * channels + channel..],
                    6 * stride,
                    stride,
                );
                let start = layout.window(tile) * across + channel;
                let mut window = Grid::<_, 6, 6, LANES>::new(
                    &mut values[start..],
                    layout.pitch * across,
                    across,
                );
                both_axes!(simd, Plain::input_transposed, 6 => 6, |y, x| points.get(simd, y, x), |value| window.set(y, x, window.get(simd, y, x) + value));
            });
        }
    }
}
