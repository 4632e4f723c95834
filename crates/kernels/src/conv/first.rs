//! The first layer: the image's 3x3 patches times the weights, a band of rows at a time.

use super::features::Features;
use super::grid::Grid;
use super::{Conv, Scale, pad_rows, take_rows};
use crate::lanes::{Buffer, LANES, load, padded, spread, store, zeros};
use crate::tiled::{Product, Write};
use fearless_simd::prelude::*;

/// Floats in a band of sums, chosen to leave half of a 32 KB cache free.
const BAND_FLOATS: usize = 4096;

#[derive(Debug)]
pub(super) struct Weights {
    conv: Conv,
    /// The parameters, with padded rows.
    matrix: Buffer,
    /// The padded number of filters.
    filters: usize,
    /// Values in a patch.
    depth: usize,
    /// Rows in a band: an even number, so that no pooling window is cut.
    band: usize,
    /// Floats between the rows of `Scratch::patches`.
    patch_stride: usize,
}

#[derive(Debug)]
pub(super) struct Scratch {
    /// For each tap and channel, a shifted copy of the image.
    patches: Buffer,
    /// A band's sums, or their gradients.
    sums: Buffer,
    gradient: Buffer,
}

impl Weights {
    pub(super) fn new(conv: Conv) -> Self {
        let (filters, depth) = (padded(conv.output.channels), 9 * conv.input.channels);
        Self {
            conv,
            matrix: zeros((depth + 1) * filters),
            filters,
            depth,
            band: 2 * (BAND_FLOATS / (2 * conv.input.width * filters)).max(1),
            patch_stride: spread(conv.input.height * conv.input.width),
        }
    }

    pub(super) fn scratch(&self) -> Scratch {
        Scratch {
            patches: zeros(self.depth * self.patch_stride),
            sums: zeros((self.band * self.conv.input.width + 1) * self.filters),
            gradient: zeros(self.matrix.len()),
        }
    }

    pub(super) fn load(&mut self, matrix: &[f32]) {
        pad_rows(&mut self.matrix, matrix, self.conv.output.channels);
    }

    pub(super) fn take_gradient(&self, scratch: &mut Scratch, matrix: &mut [f32]) {
        take_rows(matrix, &mut scratch.gradient, self.conv.output.channels);
    }

    /// Value `index` of the patch around a pixel of the latest image.
    pub(super) fn patch_value(&self, scratch: &Scratch, index: usize, y: usize, x: usize) -> f32 {
        scratch.patches[index * self.patch_stride + y * self.conv.input.width + x]
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        image: &[f32],
        output: &mut Features,
    ) {
        self.cut_patches(&mut scratch.patches, image);
        let (height, width) = self.conv.positions();
        for top in (0..height).step_by(self.band) {
            let rows = top..height.min(top + self.band);
            Product {
                batches: 1,
                rows: rows.len() * width,
                depth: self.depth,
                columns: self.filters,
                a: [0, 1, self.patch_stride],
                b: [0, self.filters],
                c: [0, self.filters],
                write: Write::Replace,
            }
            .run(
                simd,
                &scratch.patches[top * width..],
                &self.matrix,
                &mut scratch.sums,
            );
            match self.conv.scale {
                Scale::Down => self.activate::<S, true>(simd, &scratch.sums, rows, output),
                _ => self.activate::<S, false>(simd, &scratch.sums, rows, output),
            }
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(&self, simd: S, scratch: &mut Scratch, output: &Features) {
        let (height, width) = self.conv.positions();
        let (weights, bias) = scratch.gradient.split_at_mut(self.depth * self.filters);
        for top in (0..height).step_by(self.band) {
            let rows = top..height.min(top + self.band);
            let pixels = rows.len() * width;
            match self.conv.scale {
                Scale::Down => {
                    self.deactivate::<S, true>(simd, &mut scratch.sums, bias, rows, output)
                }
                _ => self.deactivate::<S, false>(simd, &mut scratch.sums, bias, rows, output),
            }
            Product {
                batches: 1,
                rows: self.depth,
                depth: pixels,
                columns: self.filters,
                a: [0, self.patch_stride, 1],
                b: [0, self.filters],
                c: [0, self.filters],
                write: Write::Add,
            }
            .run(simd, &scratch.patches[top * width..], &scratch.sums, weights);
        }
    }

    /// Shifts each channel as one flat run, then clears the column that wrapped around.
    #[inline(always)]
    fn cut_patches(&self, patches: &mut [f32], image: &[f32]) {
        let (height, width) = self.conv.positions();
        let (area, channels) = (height * width, self.conv.input.channels);
        for (index, patch) in patches.chunks_exact_mut(self.patch_stride).enumerate() {
            let (tap, plane) = (index / channels, &image[index % channels * area..][..area]);
            let (shift, centre) = (tap / 3 * width + tap % 3, width + 1);
            let (skipped, blank) = (shift.saturating_sub(centre), centre.saturating_sub(shift));
            if let Some(len) = area.checked_sub(skipped + blank) {
                patch[blank..][..len].copy_from_slice(&plane[skipped..][..len]);
            }
            if tap % 3 != 1 {
                let column = if tap % 3 == 0 { 0 } else { width - 1 };
                (0..height).for_each(|y| patch[y * width + column] = 0.0);
            }
        }
    }

    #[inline(always)]
    fn activate<S: Simd, const POOL: bool>(
        &self,
        simd: S,
        sums: &[f32],
        rows: std::ops::Range<usize>,
        output: &mut Features,
    ) {
        let (width, filters) = (self.conv.input.width, self.filters);
        let mut output = output.writer();
        for filter in (0..filters).step_by(LANES) {
            let bias = load(simd, &self.matrix, self.depth * filters + filter);
            for y in rows.clone().step_by(2) {
                for x in (0..width).step_by(2) {
                    let at = ((y - rows.start) * width + x) * filters + filter;
                    let sums = Grid::<_, 2>::new(&sums[at..], width * filters, filters);
                    let window = [
                        sums.get(simd, 0, 0),
                        sums.get(simd, 0, 1),
                        sums.get(simd, 1, 0),
                        sums.get(simd, 1, 1),
                    ];
                    output.write::<S, POOL>([y, x, filter], window, bias);
                }
            }
        }
    }

    #[inline(always)]
    fn deactivate<S: Simd, const POOL: bool>(
        &self,
        simd: S,
        sums: &mut [f32],
        biases: &mut [f32],
        rows: std::ops::Range<usize>,
        output: &Features,
    ) {
        let (width, filters) = (self.conv.input.width, self.filters);
        let output = output.reader();
        for filter in (0..filters).step_by(LANES) {
            let mut bias = load(simd, biases, filter);
            for y in rows.clone().step_by(2) {
                for x in (0..width).step_by(2) {
                    let window = output.read::<S, POOL>([y, x, filter], &mut bias);
                    let at = ((y - rows.start) * width + x) * filters + filter;
                    let mut sums = Grid::<_, 2>::new(&mut sums[at..], width * filters, filters);
                    sums.set(0, 0, window[0]);
                    sums.set(1, 0, window[2]);
                    if x + 1 < width {
                        sums.set(0, 1, window[1]);
                        sums.set(1, 1, window[3]);
                    }
                }
            }
            store(biases, filter, bias);
        }
    }
}
