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
    /// Floats from row to row, and from channel to channel, of `Scratch::image`.
    pitch: usize,
    area: usize,
}

#[derive(Debug)]
pub(super) struct Scratch {
    /// The image, inside a border of zeros.
    image: Buffer,
    /// Each of its values followed by the one below, so that any 2x2 window is four in a row.
    pairs: Buffer,
    gradient: Buffer,
}

impl Weights {
    pub(super) fn new(conv: Conv) -> Self {
        let filters = padded(conv.output.channels);
        let pitch = conv.input.width.next_multiple_of(TILE) + 2;
        let area = padded((conv.input.height.next_multiple_of(2) + 2) * pitch);
        Self { conv, matrix: zeros((9 * conv.input.channels + 1) * filters), filters, pitch, area }
    }

    pub(super) fn scratch(&self) -> Scratch {
        let len = self.conv.input.channels * self.area;
        let pairs = zeros(if self.conv.scale == Scale::Down { 2 * len } else { 0 });
        Scratch { image: zeros(len + self.pitch), pairs, gradient: zeros(self.matrix.len()) }
    }

    pub(super) fn load(&mut self, matrix: &[f32]) {
        pad_rows(&mut self.matrix, matrix, self.conv.output.channels);
    }

    pub(super) fn take_gradient(&self, scratch: &mut Scratch, matrix: &mut [f32]) {
        take_rows(matrix, &mut scratch.gradient, self.conv.output.channels);
    }

    /// A value of the latest image. The row and column count from the border.
    pub(super) fn pixel(&self, scratch: &Scratch, channel: usize, y: usize, x: usize) -> f32 {
        scratch.image[channel * self.area + y * self.pitch + x]
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        image: &[f32],
        output: &mut Features,
    ) {
        let (height, width) = self.conv.positions();
        for (plane, rows) in
            scratch.image.chunks_exact_mut(self.area).zip(image.chunks_exact(height * width))
        {
            for (y, row) in rows.chunks_exact(width).enumerate() {
                plane[(y + 1) * self.pitch + 1..][..width].copy_from_slice(row);
            }
        }
        match self.conv.scale {
            Scale::Down => self.convolve::<S, true>(simd, &scratch.image, output),
            _ => self.convolve::<S, false>(simd, &scratch.image, output),
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(&self, simd: S, scratch: &mut Scratch, output: &Features) {
        if self.conv.scale != Scale::Down {
            return self.correlate::<S, false>(simd, &scratch.image, output, &mut scratch.gradient);
        }
        let (above, below) = (
            scratch.image.as_chunks::<LANES>().0,
            scratch.image[self.pitch..].as_chunks::<LANES>().0,
        );
        for ((pairs, &above), &below) in
            scratch.pairs.as_chunks_mut::<{ 2 * LANES }>().0.iter_mut().zip(above).zip(below)
        {
            let (low, high) = V::load_array(simd, above).interleave(V::load_array(simd, below));
            store(pairs, 0, low);
            store(pairs, LANES, high);
        }
        self.correlate::<S, true>(simd, &scratch.pairs, output, &mut scratch.gradient);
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
        image: &[f32],
        output: &Features,
        gradient: &mut [f32],
    ) {
        let (channels, filters, pitch) = (self.conv.input.channels, self.filters, self.pitch);
        // Seeing that neighbours share pixels, the compiler would keep them and spill the sums.
        let pair = std::hint::black_box(2);
        let (size, output) = (self.conv.output, output.reader());
        for (channel, filter) in (0..channels)
            .flat_map(|channel| (0..filters).step_by(LANES).map(move |filter| (channel, filter)))
        {
            let (mut sums, mut bias) = ([[V::splat(simd, 0.0); 3]; 3], V::splat(simd, 0.0));
            for y in 0..size.height {
                for x in 0..size.width {
                    let [[passed]] = output.gradients::<S, 1>(simd, [y, x, filter]);
                    bias += passed;
                    if POOL {
                        let winner: u8x32<S> = output.winner(simd, [y, x, filter]).bitcast();
                        let windows = Grid::<_, 3, 3, 4>::new(
                            &image[2 * (channel * self.area + 2 * (y * pitch + x))..],
                            2 * pitch,
                            pair,
                        );
                        for tap in 0..9 {
                            let window = V::block_splat(f32x4::from_slice(
                                simd,
                                windows.cell(tap / 3, tap % 3),
                            ));
                            sums[tap / 3][tap % 3] = window
                                .swizzle_dyn_within_blocks(winner)
                                .mul_add(passed, sums[tap / 3][tap % 3]);
                        }
                    } else {
                        let pixels = Grid::<_, 3, 3, 1>::new(
                            &image[channel * self.area + y * pitch + x..],
                            pitch,
                            pair / 2,
                        );
                        for tap in 0..9 {
                            sums[tap / 3][tap % 3] = passed
                                .mul_add(pixels.cell(tap / 3, tap % 3)[0], sums[tap / 3][tap % 3]);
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
                store(gradient, at, load(simd, gradient, at) + bias);
            }
        }
    }
}
