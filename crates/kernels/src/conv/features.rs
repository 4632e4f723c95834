//! A hidden layer's output, and the bias, ReLU and pooling that lead to it.

use super::grid::Grid;
use super::transform::TILE;
use super::unet::Purpose;
use super::{Conv, Scale};
use crate::lanes::{Buffer, LANES, V, keep, padded, relu, zeros};
use fearless_simd::{mask32x8, prelude::*, u32x8};

/// A row, a column and the first of a vector of channels.
pub(super) type Place = [usize; 3];

/// Values by row, column and padded channel, inside a border of zeros.
#[derive(Debug)]
pub(super) struct Features {
    pub conv: Conv,
    pub values: Buffer,
    /// The loss's gradient. Its border holds rubbish, which the zeros of `values` mask.
    pub gradients: Buffer,
    /// For each pooled value, its [`winner_code`].
    winners: Buffer,
    /// Floats from pixel to pixel.
    pub across: usize,
    /// Floats from row to row.
    pub down: usize,
}

/// The byte shuffle that picks position `y`, `x` from a 2x2 window stored column by column.
const fn winner_code(y: usize, x: usize) -> u32 {
    0x0302_0100 + 0x0404_0404 * (y + 2 * x) as u32
}

/// Pixels from row to row of `width` features that the next layer reads in tiles `stride` apart.
/// The zeros that a tile writes past a row's end may fall on the next row's border, but no further.
pub(super) fn pitch(width: usize, stride: usize) -> usize {
    (width.next_multiple_of(stride) + 2).max(width.next_multiple_of(TILE))
}

impl Features {
    /// The output of `conv`, for a next layer that reads it in tiles `stride` apart.
    pub(super) fn new(conv: Conv, stride: usize, purpose: Purpose) -> Self {
        let across = padded(conv.output.channels);
        let down = pitch(conv.output.width, stride) * across;
        // The last layer reads whole vectors of pixels, so it may run past the final row.
        let len = (conv.output.height.next_multiple_of(TILE) + 2) * down + LANES * across;
        let winners = zeros(if conv.scale == Scale::Down { len } else { 0 });
        let gradients = zeros(if purpose == Purpose::Train { len } else { 0 });
        Self { conv, values: zeros(len), gradients, winners, across, down }
    }

    /// The index of channel 0 of a pixel.
    #[inline(always)]
    pub(super) fn at(&self, y: usize, x: usize) -> usize {
        self.layout().index([y, x, 0])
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
        Reader {
            layout: self.layout(),
            values: &self.values,
            winners: &self.winners,
            gradients: &self.gradients,
        }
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
    #[inline(always)]
    fn index(self, [y, x, channel]: Place) -> usize {
        (y + 1) * self.down + (x + 1) * self.across + channel
    }
}

/// The forward half.
pub(super) struct Writer<'a> {
    layout: Layout,
    values: &'a mut [f32],
    winners: &'a mut [f32],
}

impl Writer<'_> {
    /// Finishes two rows of a tile's sums, from an even row and column on.
    #[inline(always)]
    pub(super) fn write<S: Simd, const POOL: bool>(
        &mut self,
        [y, x, channel]: Place,
        mut sums: [[V<S>; TILE]; 2],
        bias: V<S>,
    ) {
        let (simd, layout) = (bias.simd, self.layout);
        if y >= layout.height {
            return;
        }
        // Such sums never win a window, and ReLU turns them into the border's zeros.
        let outside = V::splat(simd, f32::NEG_INFINITY);
        if y + 1 == layout.height {
            sums[1] = [outside; TILE];
        }
        if x + TILE > layout.width {
            for row in &mut sums {
                for (column, sum) in row.iter_mut().enumerate().skip(1) {
                    *sum = mask32x8::splat(simd, x + column >= layout.width).select(outside, *sum);
                }
            }
        }
        if POOL {
            let at = layout.index([y / 2, x / 2, channel]);
            let mut values = Grid::<_, 1, 2>::new(&mut self.values[at..], 0, layout.across);
            let mut winners = Grid::<_, 1, 2>::new(&mut self.winners[at..], 0, layout.across);
            for i in 0..2 {
                let [a, b, c, d] =
                    [sums[0][2 * i], sums[0][2 * i + 1], sums[1][2 * i], sums[1][2 * i + 1]];
                let (top, bottom) = (a.max(b), c.max(d));
                let below = bottom.simd_gt(top);
                let right = (below & d.simd_gt(c)) | (!below & b.simd_gt(a));
                let [below, right] =
                    [below.to_vector().bitcast::<u32x8<S>>(), right.to_vector().bitcast()];
                let [corner, down, across] =
                    [winner_code(0, 0), winner_code(1, 0), winner_code(0, 1)];
                values.set(0, i, relu(top.max(bottom) + bias));
                winners.set(
                    0,
                    i,
                    ((below & (down - corner)) | (right & (across - corner)) | corner)
                        .bitcast::<V<S>>(),
                );
            }
        } else {
            let mut values = Grid::<_, 2, TILE>::new(
                &mut self.values[layout.index([y, x, channel])..],
                layout.down,
                layout.across,
            );
            for (y, row) in sums.iter().enumerate() {
                for (x, &sum) in row.iter().enumerate() {
                    values.set(y, x, relu(sum + bias));
                }
            }
        }
    }
}

/// The backward half.
pub(super) struct Reader<'a> {
    layout: Layout,
    values: &'a [f32],
    winners: &'a [f32],
    gradients: &'a [f32],
}

impl Reader<'_> {
    /// The gradients that pass ReLU, at `N` by `N` pixels of the output.
    #[inline(always)]
    pub(super) fn gradients<S: Simd, const N: usize>(
        &self,
        simd: S,
        place: Place,
    ) -> [[V<S>; N]; N] {
        let (at, Layout { down, across, .. }) = (self.layout.index(place), self.layout);
        let values = Grid::<_, N, N>::new(&self.values[at..], down, across);
        let gradients = Grid::<_, N, N>::new(&self.gradients[at..], down, across);
        let mut passed = [[V::splat(simd, 0.0); N]; N];
        for (y, row) in passed.iter_mut().enumerate() {
            for (x, passed) in row.iter_mut().enumerate() {
                *passed = keep(values.get(simd, y, x).simd_gt(0.0), gradients.get(simd, y, x));
            }
        }
        passed
    }

    /// The bits of a pooled pixel's [`winner_code`].
    #[inline(always)]
    pub(super) fn winner<S: Simd>(&self, simd: S, place: Place) -> V<S> {
        crate::lanes::load(simd, self.winners, self.layout.index(place))
    }

    /// The gradient of a tile's sums.
    #[inline(always)]
    pub(super) fn tile<S: Simd, const POOL: bool>(
        &self,
        simd: S,
        [top, left, channel]: Place,
    ) -> [[V<S>; TILE]; TILE] {
        if !POOL {
            return self.gradients(simd, [top, left, channel]);
        }
        let pooled = self.gradients::<S, 2>(simd, [top / 2, left / 2, channel]);
        let at = self.layout.index([top / 2, left / 2, channel]);
        let winners =
            Grid::<_, 2, 2>::new(&self.winners[at..], self.layout.down, self.layout.across);
        let mut sums = [[V::splat(simd, 0.0); TILE]; TILE];
        for (y, row) in sums.iter_mut().enumerate() {
            for (x, sum) in row.iter_mut().enumerate() {
                let winner: u32x8<S> = winners.get(simd, y / 2, x / 2).bitcast();
                *sum = keep(winner.simd_eq(winner_code(y % 2, x % 2)), pooled[y / 2][x / 2]);
            }
        }
        sums
    }
}
