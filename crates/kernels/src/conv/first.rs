//! The first layer: a direct convolution, with the image's pixels broadcast over the filters.

use super::features::Features;
use super::grid::Grid;
use super::transform::TILE;
use super::{Conv, Scale, pad_rows, take_rows};
use crate::lanes::{Buffer, LANES, V, load, padded, store, zeros};
use fearless_simd::{f32x4, prelude::*, u8x32};

#[derive(Debug)]
pub(super) struct Weights {
    conv: Conv,
    /// The parameters, with padded rows.
    matrix: Buffer,
    /// The padded number of filters.
    filters: usize,
    /// Floats from row to row, and from channel to channel, of a padded image.
    pitch: usize,
    area: usize,
}

#[derive(Debug)]
pub(super) struct Scratch {
    /// Each image of a pass, inside a border of zeros.
    images: Vec<Buffer>,
    /// Each value of one image followed by the one below, so that any 2x2 window is four in a row.
    pairs: Buffer,
    /// A gradient and a winner for each pixel in a row of the output.
    line: Buffer,
    gradient: Buffer,
}

impl Weights {
    pub(super) fn new(conv: Conv) -> Self {
        let filters = padded(conv.output.channels);
        let pitch = conv.input.width.next_multiple_of(TILE) + 2;
        let area = padded((conv.input.height.next_multiple_of(2) + 2) * pitch);
        Self { conv, matrix: zeros((9 * conv.input.channels + 1) * filters), filters, pitch, area }
    }

    pub(super) fn scratch(&self, images: usize) -> Scratch {
        let len = self.conv.input.channels * self.area;
        let pairs = zeros(if self.conv.scale == Scale::Down { 2 * len } else { 0 });
        Scratch {
            images: vec![zeros(len + self.pitch); images],
            pairs,
            line: zeros(2 * LANES * self.conv.output.width),
            gradient: zeros(self.matrix.len()),
        }
    }

    pub(super) fn load(&mut self, matrix: &[f32]) {
        pad_rows(&mut self.matrix, matrix, self.conv.output.channels);
    }

    pub(super) fn take_gradient(&self, scratch: &mut Scratch, matrix: &mut [f32]) {
        take_rows(matrix, &mut scratch.gradient, self.conv.output.channels);
    }

    /// A value of the latest pass's first image. The row and column count from the border.
    pub(super) fn pixel(&self, scratch: &Scratch, channel: usize, y: usize, x: usize) -> f32 {
        scratch.images[0][channel * self.area + y * self.pitch + x]
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        slot: usize,
        image: &[f32],
        output: &mut Features,
    ) {
        let (height, width) = self.conv.positions();
        for (plane, rows) in
            scratch.images[slot].chunks_exact_mut(self.area).zip(image.chunks_exact(height * width))
        {
            for (y, row) in rows.chunks_exact(width).enumerate() {
                plane[(y + 1) * self.pitch + 1..][..width].copy_from_slice(row);
            }
        }
        match self.conv.scale {
            Scale::Down => self.convolve::<S, true>(simd, &scratch.images[slot], output),
            _ => self.convolve::<S, false>(simd, &scratch.images[slot], output),
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        slot: usize,
        output: &Features,
    ) {
        if self.conv.scale != Scale::Down {
            return self.correlate::<S, false>(simd, scratch, slot, output);
        }
        let (above, below) = (
            scratch.images[slot].as_chunks::<LANES>().0,
            scratch.images[slot][self.pitch..].as_chunks::<LANES>().0,
        );
        for ((pairs, &above), &below) in
            scratch.pairs.as_chunks_mut::<{ 2 * LANES }>().0.iter_mut().zip(above).zip(below)
        {
            let (low, high) = V::load_array(simd, above).interleave(V::load_array(simd, below));
            store(pairs, 0, low);
            store(pairs, LANES, high);
        }
        self.correlate::<S, true>(simd, scratch, slot, output);
    }

    #[inline(always)]
    fn convolve<S: Simd, const POOL: bool>(&self, simd: S, image: &[f32], output: &mut Features) {
        let ((height, width), channels) = (self.conv.positions(), self.conv.input.channels);
        let (matrix, filters, pitch, area) =
            (&self.matrix[..], self.filters, self.pitch, self.area);
        let mut output = output.writer();
        for y in (0..height).step_by(2) {
            for filter in (0..filters).step_by(LANES) {
                let bias = load(simd, matrix, 9 * channels * filters + filter);
                for x in (0..width).step_by(TILE) {
                    let mut sums = [[V::splat(simd, 0.0); TILE]; 2];
                    for channel in 0..channels {
                        let taps = Grid::<_, 3, 3>::new(
                            &matrix[channel * filters + filter..],
                            3 * channels * filters,
                            channels * filters,
                        );
                        let pixels = Grid::<_, 4, 6, 1>::new(
                            &image[channel * area + y * pitch + x..],
                            pitch,
                            1,
                        );
                        // One row of taps at a time leaves registers for the eight sums.
                        for tap_row in 0..3 {
                            for column in 0..TILE + 2 {
                                for (row, sums) in sums.iter_mut().enumerate() {
                                    let pixel =
                                        V::splat(simd, pixels.cell(row + tap_row, column)[0]);
                                    for tap in 0..3 {
                                        if let Some(sum) = sums.get_mut(column.wrapping_sub(tap)) {
                                            *sum =
                                                pixel.mul_add(taps.get(simd, tap_row, tap), *sum);
                                        }
                                    }
                                }
                            }
                        }
                    }
                    output.write::<S, POOL>([y, x, filter], sums, bias);
                }
            }
        }
    }

    /// Adds to the gradient of the weights. Of a pooling window only the winner counts, so each
    /// lane shuffles its own winner's pixel out of `pairs`: a quarter of the multiplications.
    #[inline(always)]
    fn correlate<S: Simd, const POOL: bool>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        slot: usize,
        output: &Features,
    ) {
        let Scratch { images, pairs, line, gradient } = scratch;
        let image: &[f32] = if POOL { pairs } else { &images[slot] };
        let line = line.as_chunks_mut::<LANES>().0.as_chunks_mut::<2>().0;
        let (channels, filters, pitch) = (self.conv.input.channels, self.filters, self.pitch);
        let (size, output) = (self.conv.output, output.reader());
        for (channel, filter) in (0..channels)
            .flat_map(|channel| (0..filters).step_by(LANES).map(move |filter| (channel, filter)))
        {
            let (mut sums, mut bias) = ([[V::splat(simd, 0.0); 3]; 3], V::splat(simd, 0.0));
            for y in 0..size.height {
                // A first pass lines the row up, so that the passes over it need no index arithmetic.
                for (x, [passed, winner]) in line.iter_mut().enumerate() {
                    let [[gradient]] = output.gradients::<S, 1>(simd, [y, x, filter]);
                    bias += gradient;
                    *passed = *gradient;
                    if POOL {
                        *winner = *output.winner(simd, [y, x, filter]);
                    }
                }
                // One row of taps at a time: nine sums and their nine operands would spill.
                for (tap_row, sums) in sums.iter_mut().enumerate() {
                    if POOL {
                        let pairs = image[2 * (channel * self.area + (2 * y + tap_row) * pitch)..]
                            .as_chunks::<4>()
                            .0;
                        for (pairs, &[passed, winner]) in pairs.array_windows::<2>().zip(&*line) {
                            let winner: u8x32<S> = V::load_array(simd, winner).bitcast();
                            for (tap, sum) in sums.iter_mut().enumerate() {
                                let window = V::block_splat(f32x4::from_slice(
                                    simd,
                                    &pairs.as_flattened()[2 * tap..][..4],
                                ));
                                *sum = window
                                    .swizzle_dyn_within_blocks(winner)
                                    .mul_add(V::load_array(simd, passed), *sum);
                            }
                        }
                    } else {
                        let pixels = &image[channel * self.area + (y + tap_row) * pitch..];
                        for (pixels, &[passed, _]) in pixels.array_windows::<3>().zip(&*line) {
                            for (sum, &pixel) in sums.iter_mut().zip(pixels) {
                                *sum = V::load_array(simd, passed).mul_add(pixel, *sum);
                            }
                        }
                    }
                }
            }
            let mut taps = Grid::<_, 9, 1>::new(
                &mut gradient[channel * filters + filter..],
                channels * filters,
                0,
            );
            for tap in 0..9 {
                taps.set(tap, 0, taps.get(simd, tap, 0) + sums[tap / 3][tap % 3]);
            }
            if channel == 0 {
                let at = 9 * channels * filters + filter;
                let sum = load(simd, gradient, at) + bias;
                store(gradient, at, sum);
            }
        }
    }
}
