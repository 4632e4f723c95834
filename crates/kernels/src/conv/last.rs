//! The last layer: a plane of products for each tap, then shifted sums of the planes.
//!
//! Pixels sit in the lanes. The products are taken before any upsampling, which saves three
//! quarters of them. A plane covers the input with its border as one flat run, so a shift is an
//! offset. After upsampling, each parity of row and column (a phase) has shifts of its own.

use super::features::{Features, pitch};
use super::{Conv, Scale};
use crate::lanes::{Buffer, LANES, V, load, padded, spread, store, transpose, zeros};
use crate::tiled::{Product, Write};
use fearless_simd::prelude::*;

#[derive(Debug)]
pub(super) struct Weights {
    conv: Conv,
    /// By filter, tap and padded channel.
    taps: Buffer,
    bias: Vec<f32>,
    /// The padded number of input channels.
    channels: usize,
    /// Output pixels for each input pixel, along one axis.
    zoom: usize,
    /// Pixels in a row of a plane.
    pitch: usize,
    /// Pixels from the first inside the border to the last, in whole vectors.
    run: usize,
    /// Floats from plane to plane.
    stride: usize,
    /// For each phase and tap, where in the tap's plane the phase's first pixel reads.
    shifts: Vec<[usize; 9]>,
}

#[derive(Debug)]
pub(super) struct Scratch {
    /// A plane for each input channel.
    inputs: Buffer,
    /// A plane for each filter and tap; then their gradients.
    products: Buffer,
    /// One filter's sums, a plane for each phase.
    sums: Buffer,
    /// Their gradients, with a border that stays zero.
    sum_gradients: Buffer,
    tap_gradient: Buffer,
    bias_gradient: Vec<f32>,
}

impl Weights {
    pub(super) fn new(conv: Conv) -> Self {
        let (channels, pitch) = (padded(conv.input.channels), pitch(conv.input.width, 1));
        let zoom = if conv.scale == Scale::Up { 2 } else { 1 };
        let run = padded((conv.input.height - 1) * pitch + conv.input.width);
        // Counted from the border, so that it cannot be negative.
        let source = |phase: usize, tap: usize| (phase + tap).div_ceil(zoom);
        let shifts = |phase| {
            std::array::from_fn(|tap| {
                source(phase / zoom, tap / 3) * pitch + source(phase % zoom, tap % 3)
            })
        };
        Self {
            conv,
            taps: zeros(9 * conv.output.channels * channels),
            bias: vec![0.0; conv.output.channels],
            channels,
            zoom,
            pitch,
            run,
            stride: spread(run + 2 * pitch + 2 + LANES),
            shifts: (0..zoom * zoom).map(shifts).collect(),
        }
    }

    pub(super) fn scratch(&self) -> Scratch {
        Scratch {
            inputs: zeros(self.channels * self.stride),
            products: zeros(9 * self.bias.len() * self.stride),
            sums: zeros(self.shifts.len() * self.stride),
            sum_gradients: zeros(self.shifts.len() * self.stride),
            tap_gradient: zeros(self.taps.len()),
            bias_gradient: vec![0.0; self.bias.len()],
        }
    }

    /// For each weight in the order of the parameters, its index in `taps`.
    fn tap_indices(&self) -> impl Iterator<Item = usize> + use<> {
        let (channels, filters, stride) =
            (self.conv.input.channels, self.bias.len(), self.channels);
        (0..9 * channels * filters).map(move |at| {
            let (row, filter) = (at / filters, at % filters);
            (filter * 9 + row / channels) * stride + row % channels
        })
    }

    pub(super) fn load(&mut self, matrix: &[f32]) {
        let (weights, bias) = matrix.split_at(matrix.len() - self.bias.len());
        self.tap_indices().zip(weights).for_each(|(at, &weight)| self.taps[at] = weight);
        self.bias.copy_from_slice(bias);
    }

    pub(super) fn take_gradient(&self, scratch: &mut Scratch, matrix: &mut [f32]) {
        let (weights, bias) = matrix.split_at_mut(matrix.len() - self.bias.len());
        self.tap_indices().zip(weights).for_each(|(at, weight)| *weight = scratch.tap_gradient[at]);
        bias.copy_from_slice(&scratch.bias_gradient);
        scratch.tap_gradient.fill(0.0);
        scratch.bias_gradient.fill(0.0);
    }

    /// The index in a plane of the first pixel inside the border.
    #[inline(always)]
    fn origin(&self) -> usize {
        self.pitch + 1
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        input: &Features,
        logits: &mut [f32],
    ) {
        let (stride, run, channels) = (self.stride, self.run, self.channels);
        let values = &input.values[input.at(0, 0)..];
        for channel in (0..channels).step_by(LANES) {
            for pixel in (0..run).step_by(LANES) {
                let mut block = [V::splat(simd, 0.0); LANES];
                for (i, row) in block.iter_mut().enumerate() {
                    *row = load(simd, values, (pixel + i) * channels + channel);
                }
                for (i, &column) in transpose(block).iter().enumerate() {
                    store(&mut scratch.inputs, (channel + i) * stride + pixel, column);
                }
            }
        }
        // The backward pass leaves rubbish only inside the run, which this overwrites.
        Product {
            batches: 1,
            rows: 9 * self.bias.len(),
            depth: self.conv.input.channels,
            columns: run,
            a: [0, channels, 1],
            b: [0, stride],
            c: [0, stride],
            write: Write::Replace,
        }
        .run(simd, &self.taps, &scratch.inputs, &mut scratch.products[self.origin()..]);

        let (height, width) = self.conv.positions();
        let planes = scratch.products.chunks_exact(9 * stride);
        for ((planes, &bias), logits) in
            planes.zip(&self.bias).zip(logits.chunks_exact_mut(height * width))
        {
            for (shifts, sums) in self.shifts.iter().zip(scratch.sums.chunks_exact_mut(stride)) {
                let sources = std::array::from_fn::<_, 9, _>(|tap| {
                    &planes[tap * stride + shifts[tap]..][..run]
                });
                add_planes(simd, &mut sums[..run], bias, sources);
            }
            for (y, row) in logits.chunks_exact_mut(width).enumerate() {
                let sums = &scratch.sums[self.row_start(y)..];
                match self.zoom {
                    1 => row.copy_from_slice(&sums[..width]),
                    _ => interleave(simd, row, sums, &sums[stride..]),
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        &self,
        simd: S,
        scratch: &mut Scratch,
        input: &mut Features,
        logit_gradients: &[f32],
    ) {
        let (stride, run, channels, origin) = (self.stride, self.run, self.channels, self.origin());
        let (height, width) = self.conv.positions();
        let planes = scratch.products.chunks_exact_mut(9 * stride);
        for ((planes, bias), gradients) in
            planes.zip(&mut scratch.bias_gradient).zip(logit_gradients.chunks_exact(height * width))
        {
            *bias += sum(simd, gradients);
            for (y, row) in gradients.chunks_exact(width).enumerate() {
                let sums = &mut scratch.sum_gradients[origin + self.row_start(y)..];
                match self.zoom {
                    1 => sums[..width].copy_from_slice(row),
                    _ => {
                        let (even, odd) = sums.split_at_mut(stride);
                        deinterleave(simd, row, even, odd);
                    }
                }
            }
            for (tap, plane) in planes.chunks_exact_mut(stride).enumerate() {
                let source = |phase: usize| {
                    &scratch.sum_gradients[phase * stride + 2 * origin - self.shifts[phase][tap]..]
                        [..run]
                };
                match self.zoom {
                    1 => plane[origin..][..run].copy_from_slice(source(0)),
                    _ => add_planes(
                        simd,
                        &mut plane[origin..][..run],
                        0.0,
                        std::array::from_fn::<_, 4, _>(source),
                    ),
                }
            }
        }
        let (rows, first) = (9 * self.bias.len(), input.at(0, 0));
        Product {
            batches: 1,
            rows,
            depth: run,
            columns: channels,
            a: [0, stride, 1],
            b: [0, channels],
            c: [0, channels],
            write: Write::Add,
        }
        .run(
            simd,
            &scratch.products[origin..],
            &input.values[first..],
            &mut scratch.tap_gradient,
        );
        Product {
            batches: 1,
            rows: run,
            depth: rows,
            columns: channels,
            a: [0, 1, stride],
            b: [0, channels],
            c: [0, channels],
            write: Write::Replace,
        }
        .run(simd, &scratch.products[origin..], &self.taps, &mut input.gradients[first..]);
    }

    /// Where output row `y` starts among the planes of the phases.
    #[inline(always)]
    fn row_start(&self, y: usize) -> usize {
        match self.zoom {
            1 => y * self.pitch,
            _ => y % 2 * 2 * self.stride + y / 2 * self.pitch,
        }
    }
}

#[inline(always)]
fn add_planes<S: Simd, const N: usize>(simd: S, out: &mut [f32], start: f32, planes: [&[f32]; N]) {
    let out = out.as_chunks_mut::<LANES>().0;
    let planes = planes.map(|plane| &plane.as_chunks::<LANES>().0[..out.len()]);
    for (i, out) in out.iter_mut().enumerate() {
        let mut sum = V::splat(simd, start);
        for plane in &planes {
            sum += V::load_array(simd, plane[i]);
        }
        *out = *sum;
    }
}

#[inline(always)]
fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut sum = V::splat(simd, 0.0);
    for &vector in whole {
        sum += V::load_array(simd, vector);
    }
    sum.reduce_sum() + rest.iter().sum::<f32>()
}

/// Fills `row` from `even` and `odd` in turn.
#[inline(always)]
fn interleave<S: Simd>(simd: S, row: &mut [f32], even: &[f32], odd: &[f32]) {
    let pairs = row.len() / 2;
    if pairs >= LANES {
        // The last step overlaps the one before it, rather than leave a tail.
        for step in 0..pairs.div_ceil(LANES) {
            let at = (step * LANES).min(pairs - LANES);
            let (low, high) = load(simd, even, at).interleave(load(simd, odd, at));
            store(row, 2 * at, low);
            store(row, 2 * at + LANES, high);
        }
    }
    for x in if pairs >= LANES { 2 * pairs } else { 0 }..row.len() {
        row[x] = [even, odd][x % 2][x / 2];
    }
}

/// The inverse of [`interleave`].
#[inline(always)]
fn deinterleave<S: Simd>(simd: S, row: &[f32], even: &mut [f32], odd: &mut [f32]) {
    let pairs = row.len() / 2;
    if pairs >= LANES {
        for step in 0..pairs.div_ceil(LANES) {
            let at = (step * LANES).min(pairs - LANES);
            let (evens, odds) =
                load(simd, row, 2 * at).deinterleave(load(simd, row, 2 * at + LANES));
            store(even, at, evens);
            store(odd, at, odds);
        }
    }
    for x in if pairs >= LANES { 2 * pairs } else { 0 }..row.len() {
        [&mut *even, &mut *odd][x % 2][x / 2] = row[x];
    }
}
