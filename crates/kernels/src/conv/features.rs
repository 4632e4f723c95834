//! A hidden layer's output, and the bias, ReLU and pooling that lead to it.

use super::grid::Grid;
use super::{Conv, Scale};
use crate::lanes::{Buffer, LANES, V, keep, load, padded, relu, store, zeros};
use fearless_simd::prelude::*;

/// A convolution's sums at 2x2 positions, in reading order, for one vector of filters.
pub(super) type Window<S> = [V<S>; 4];

/// Values by row, column and padded channel, inside a border of zeros.
#[derive(Debug)]
pub(super) struct Features {
    pub conv: Conv,
    pub values: Buffer,
    /// The loss's gradient. Its border holds rubbish, which the zeros of `values` mask.
    pub gradients: Buffer,
    /// Where in its window each pooled value was, or [`NO_WINNER`].
    winners: Buffer,
    /// Floats from pixel to pixel.
    pub across: usize,
    /// Floats from row to row.
    pub down: usize,
}

/// The winner of a window whose maximum ReLU cut off.
const NO_WINNER: f32 = 4.0;

impl Features {
    /// The output of `conv`, for a next layer that reads it in tiles `stride` apart.
    pub(super) fn new(conv: Conv, stride: usize) -> Self {
        let across = padded(conv.output.channels);
        let down = (conv.output.width.next_multiple_of(stride) + 2) * across;
        // The last layer reads whole vectors of pixels, so it may run past the final row.
        let len = (conv.output.height.next_multiple_of(stride) + 2) * down + LANES * across;
        let winners = zeros(if conv.scale == Scale::Down { len } else { 0 });
        Self { conv, values: zeros(len), gradients: zeros(len), winners, across, down }
    }

    /// The index of channel 0 of a pixel.
    #[inline(always)]
    pub(super) fn at(&self, y: usize, x: usize) -> usize {
        (y + 1) * self.down + (x + 1) * self.across
    }

    #[inline(always)]
    fn layout(&self) -> Layout {
        let (height, width) = self.conv.positions();
        Layout { height, width, down: self.down, across: self.across }
    }

    #[inline(always)]
    pub(super) fn writer(&mut self) -> Writer<'_> {
        Writer { layout: self.layout(), values: &mut self.values, winners: &mut self.winners }
    }

    #[inline(always)]
    pub(super) fn reader(&self) -> Reader<'_> {
        let gates = if self.conv.scale == Scale::Down { &self.winners } else { &self.values };
        Reader { layout: self.layout(), gates, gradients: &self.gradients }
    }
}

/// Copied out of [`Features`] so that it can stay in registers.
#[derive(Clone, Copy)]
struct Layout {
    /// The size before pooling.
    height: usize,
    width: usize,
    down: usize,
    across: usize,
}

impl Layout {
    /// Where the window with its corner at `y`, `x` goes. `None` if it is outside the image.
    #[inline(always)]
    fn index<const POOL: bool>(self, [y, x, channel]: [usize; 3]) -> Option<usize> {
        let shift = usize::from(POOL);
        (y < self.height && x < self.width)
            .then_some(((y >> shift) + 1) * self.down + ((x >> shift) + 1) * self.across + channel)
    }
}

/// The forward half.
pub(super) struct Writer<'a> {
    layout: Layout,
    values: &'a mut [f32],
    winners: &'a mut [f32],
}

impl Writer<'_> {
    /// Finishes the window at an even row and column. Positions outside the image are dropped.
    #[inline(always)]
    pub(super) fn write<S: Simd, const POOL: bool>(
        &mut self,
        place: [usize; 3],
        mut sums: Window<S>,
        bias: V<S>,
    ) {
        let (simd, layout) = (bias.simd, self.layout);
        let Some(at) = layout.index::<POOL>(place) else { return };
        // Such sums never win a window, and ReLU turns them into the border's zeros.
        let outside = V::splat(simd, f32::NEG_INFINITY);
        if place[0] + 1 == layout.height {
            std::hint::cold_path();
            (sums[2], sums[3]) = (outside, outside);
        }
        if place[1] + 1 == layout.width {
            std::hint::cold_path();
            (sums[1], sums[3]) = (outside, outside);
        }
        if POOL {
            let [a, b, c, d] = sums;
            let (top, bottom) = (a.max(b), c.max(d));
            let in_top = keep(b.simd_gt(a), V::splat(simd, 1.0));
            let in_bottom = keep(d.simd_gt(c), V::splat(simd, 1.0)) + 2.0;
            let winner = bottom.simd_gt(top).select(in_bottom, in_top);
            let sum = top.max(bottom) + bias;
            store(self.values, at, relu(sum));
            store(self.winners, at, sum.simd_gt(0.0).select(winner, V::splat(simd, NO_WINNER)));
        } else {
            let mut out = Grid::<_, 2>::new(&mut self.values[at..], layout.down, layout.across);
            for (i, &sum) in sums.iter().enumerate() {
                out.set(i / 2, i % 2, relu(sum + bias));
            }
        }
    }
}

/// The backward half.
pub(super) struct Reader<'a> {
    layout: Layout,
    /// What decides where a gradient passes: the winners, or else the values.
    gates: &'a [f32],
    gradients: &'a [f32],
}

impl Reader<'_> {
    /// The gradient of the sums that [`Writer::write`] was given. Adds that of the bias to `bias`.
    #[inline(always)]
    pub(super) fn read<S: Simd, const POOL: bool>(
        &self,
        place: [usize; 3],
        bias: &mut V<S>,
    ) -> Window<S> {
        let (simd, layout) = (bias.simd, self.layout);
        let mut window = [V::splat(simd, 0.0); 4];
        let Some(at) = layout.index::<POOL>(place) else { return window };
        if POOL {
            let (winner, gradient) = (load(simd, self.gates, at), load(simd, self.gradients, at));
            for (i, sum) in window.iter_mut().enumerate() {
                *sum = keep(winner.simd_eq(i as f32), gradient);
            }
            *bias += keep(winner.simd_lt(NO_WINNER), gradient);
        } else {
            let values = Grid::<_, 2>::new(&self.gates[at..], layout.down, layout.across);
            let gradients = Grid::<_, 2>::new(&self.gradients[at..], layout.down, layout.across);
            for (i, sum) in window.iter_mut().enumerate() {
                let (y, x) = (i / 2, i % 2);
                *sum = keep(values.get(simd, y, x).simd_gt(0.0), gradients.get(simd, y, x));
            }
            *bias += (window[0] + window[1]) + (window[2] + window[3]);
        }
        window
    }
}
