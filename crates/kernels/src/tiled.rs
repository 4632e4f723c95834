//! Batches of small matrix products, tiled in registers: nearly all of a convolution's work.
//!
//! A general library packs its operands first, which at these sizes costs more than the product.
#![allow(unsafe_code)]

use crate::lanes::{LANES, in_sixteens};
use fearless_simd::{f32x8, f32x16, prelude::*};
use std::ops::Range;

/// The shapes and strides of `C = A B`, done `batches` times.
///
/// `A` is `rows` by `depth`, and its rows or its columns are contiguous. The rows of `B` and `C` are contiguous, and
/// `columns` is a whole number of vectors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub batches: usize,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    /// Distances between batches, rows and columns.
    pub a: [usize; 3],
    /// Distances between batches and rows.
    pub b: [usize; 2],
    /// Distances between batches and rows.
    pub c: [usize; 2],
    pub write: Write,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Write {
    Replace,
    Add,
}

/// The operand whose matrices are stored as panels of so many columns, one panel after another.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Panels {
    B(usize),
    C(usize),
}

struct Operands<'a> {
    a: &'a [f32],
    b: &'a [f32],
    c: &'a mut [f32],
}

impl Product {
    #[inline(always)]
    pub(crate) fn run<S: Simd>(&self, simd: S, a: &[f32], b: &[f32], c: &mut [f32]) {
        let mut operands = Operands { a, b, c };
        let wide = in_sixteens::<S>(self.columns);
        if wide > 0 {
            self.columns::<S, f32x16<S>>(simd, &mut operands, 0..wide);
        }
        self.columns::<S, f32x8<S>>(simd, &mut operands, wide..self.columns);
    }

    /// [`run`](Self::run) with one operand in `panels`, whose width divides the columns.
    #[inline(always)]
    pub(crate) fn run_in_panels<S: Simd>(
        &self,
        simd: S,
        panels: Panels,
        a: &[f32],
        b: &[f32],
        c: &mut [f32],
    ) {
        let (columns, b_strides, c_strides) = match panels {
            Panels::B(width) => (width, [self.depth * width, width], [width, self.c[1]]),
            Panels::C(width) => (width, [width, self.b[1]], [self.rows * width, width]),
        };
        if columns == self.columns {
            return self.run(simd, a, b, c);
        }
        let (batches, a_strides) = (self.columns / columns, [0, self.a[1], self.a[2]]);
        let one = Self { batches, columns, a: a_strides, b: b_strides, c: c_strides, ..*self };
        for i in 0..self.batches {
            one.run(simd, &a[i * self.a[0]..], &b[i * self.b[0]..], &mut c[i * self.c[0]..]);
        }
    }

    /// Covers `columns` with tiles one, two or three vectors wide.
    #[inline(never)]
    fn columns<S: Simd, V: SimdFloat<S, Element = f32>>(
        &self,
        simd: S,
        operands: &mut Operands,
        columns: Range<usize>,
    ) {
        assert!(self.columns.is_multiple_of(LANES));
        let vectors = columns.len() / V::LEN;
        if vectors == 1 {
            return self.rows::<S, V, 1>(simd, operands, columns);
        }
        let triples =
            if is_roomy::<S>() && vectors.is_multiple_of(3) { vectors / 3 } else { vectors % 2 };
        let cut = columns.start + 3 * triples * V::LEN;
        self.rows::<S, V, 3>(simd, operands, columns.start..cut);
        self.rows::<S, V, 2>(simd, operands, cut..columns.end);
    }

    /// Covers the rows with tiles of nearly equal height, since a short one cannot hide latency.
    #[inline(always)]
    fn rows<S: Simd, V: SimdFloat<S, Element = f32>, const WIDE: usize>(
        &self,
        simd: S,
        operands: &mut Operands,
        columns: Range<usize>,
    ) {
        if columns.is_empty() || self.rows == 0 {
            return;
        }
        let tiles = self.rows.div_ceil(tallest::<S>(WIDE));
        let short = self.rows / tiles;
        let cut = self.rows % tiles * (short + 1);
        for (tall, rows) in [(short + 1, 0..cut), (short, cut..self.rows)] {
            macro_rules! tiles_of_height {
                ($($tall:literal)*) => {$(
                    if const { $tall <= tallest::<S>(WIDE) } && tall == $tall && !rows.is_empty() {
                        let (rows, columns) = (rows.clone(), columns.clone());
                        match self.a[2] {
                            1 => self.tiles::<S, V, $tall, WIDE, false>(simd, operands, rows, columns),
                            _ => self.tiles::<S, V, $tall, WIDE, true>(simd, operands, rows, columns),
                        }
                    }
                )*};
            }
            tiles_of_height!(1 2 3 4 5 6 7 8 9 10 11 12);
        }
    }

    #[inline(never)]
    fn tiles<
        S: Simd,
        V: SimdFloat<S, Element = f32>,
        const TALL: usize,
        const WIDE: usize,
        const TRANSPOSED: bool,
    >(
        &self,
        simd: S,
        Operands { a, b, c }: &mut Operands,
        rows: Range<usize>,
        columns: Range<usize>,
    ) {
        let this = *self;
        assert!(this.batches > 0 && this.depth > 0);
        assert!(rows.len().is_multiple_of(TALL) && columns.len().is_multiple_of(WIDE * V::LEN));
        let (batch, row, step) = (this.batches - 1, rows.end - 1, this.depth - 1);
        assert_eq!(this.a[if TRANSPOSED { 1 } else { 2 }], 1);
        assert!(last_index([batch, row, step], this.a) < a.len());
        assert!(last_index([batch, step, columns.end - 1], [this.b[0], this.b[1], 1]) < b.len());
        assert!(last_index([batch, row, columns.end - 1], [this.c[0], this.c[1], 1]) < c.len());
        let (a, b, c) = (a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        simd.vectorize(
            #[inline(always)]
            move || {
                for batch in 0..this.batches {
                    let mut column = columns.start;
                    while column < columns.end {
                        let mut row = rows.start;
                        while row < rows.end {
                            // SAFETY: the tile lies within `rows` and `columns`, and the assertions
                            // above cover the last element of each operand.
                            unsafe {
                                this.tile::<S, V, TALL, WIDE, TRANSPOSED>(
                                    simd,
                                    a.add(batch * this.a[0] + row * this.a[1]),
                                    b.add(batch * this.b[0] + column),
                                    c.add(batch * this.c[0] + row * this.c[1] + column),
                                );
                            }
                            row += TALL;
                        }
                        column += WIDE * V::LEN;
                    }
                }
            },
        );
    }

    /// # Safety
    ///
    /// At this product's strides, `a` holds `TALL` rows of `depth` values, `b` holds `depth` rows
    /// of `WIDE` vectors, and `c` holds `TALL` rows of `WIDE` vectors that nothing else borrows.
    #[inline(always)]
    unsafe fn tile<
        S: Simd,
        V: SimdFloat<S, Element = f32>,
        const TALL: usize,
        const WIDE: usize,
        const TRANSPOSED: bool,
    >(
        &self,
        simd: S,
        a: *const f32,
        b: *const f32,
        c: *mut f32,
    ) {
        use std::slice::{from_raw_parts, from_raw_parts_mut};
        let mut sums = [[V::splat(simd, 0.0); WIDE]; TALL];
        // One stride of `a` is 1. Knowing which turns addresses into constants.
        macro_rules! accumulate {
            ($step:expr, $down:expr, $across:expr) => {
                let mut right = [V::splat(simd, 0.0); WIDE];
                for (j, right) in right.iter_mut().enumerate() {
                    // SAFETY: a vector of row `step` of `b`.
                    *right = V::from_slice(simd, unsafe {
                        from_raw_parts(b.add($step * self.b[1] + j * V::LEN), V::LEN)
                    });
                }
                for (i, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: value `step` of row `i` of `a`.
                    let left = V::splat(simd, unsafe { *a.add(i * $down + $step * $across) });
                    for j in 0..WIDE {
                        sums[j] = left.mul_add(right[j], sums[j]);
                    }
                }
            };
        }
        let whole = self.depth / 4 * 4;
        let mut step = 0;
        while step < whole {
            for step in step..step + 4 {
                accumulate!(
                    step,
                    if TRANSPOSED { 1 } else { self.a[1] },
                    if TRANSPOSED { self.a[2] } else { 1 }
                );
            }
            step += 4;
        }
        for step in whole..self.depth {
            accumulate!(
                step,
                if TRANSPOSED { 1 } else { self.a[1] },
                if TRANSPOSED { self.a[2] } else { 1 }
            );
        }
        macro_rules! finish {
            (|$out:ident, $sum:ident| $value:expr) => {
                for (i, sums) in sums.iter().enumerate() {
                    for (j, &$sum) in sums.iter().enumerate() {
                        // SAFETY: a vector of row `i` of `c`.
                        let $out = unsafe {
                            from_raw_parts_mut(c.add(i * self.c[1] + j * V::LEN), V::LEN)
                        };
                        $value.store_slice($out);
                    }
                }
            };
        }
        match self.write {
            Write::Replace => finish!(|out, sum| sum),
            Write::Add => finish!(|out, sum| sum + V::from_slice(simd, out)),
        }
    }
}

/// Whether there are 32 registers rather than 16.
const fn is_roomy<S: Simd>() -> bool {
    S::f32s::LEN == 16
}

/// The most rows in a tile of `wide` vectors. With 16 registers, twelve sums three wide would leave
/// none to spare, and the compiler then keeps one sum in memory.
const fn tallest<S: Simd>(wide: usize) -> usize {
    match wide {
        1 => 12,
        _ if is_roomy::<S>() => 8,
        2 => 6,
        _ => 3,
    }
}

/// Saturates, so that an overflow cannot pass a bounds check.
#[inline(always)]
fn last_index(indices: [usize; 3], strides: [usize; 3]) -> usize {
    (0..3).fold(0, |sum, axis| sum.saturating_add(indices[axis].saturating_mul(strides[axis])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;
    use fearless_simd::dispatch;

    /// Small whole numbers make every order of summation exact.
    fn numbers(len: usize, salt: usize) -> Vec<f32> {
        (0..len).map(|i| ((i * i + salt * i) % 11) as f32 - 5.0).collect()
    }

    #[test]
    fn every_tile_shape_matches_the_plain_product() {
        for (rows, vectors) in
            (1..=20).flat_map(|rows| (1..=14).map(move |vectors| (rows, vectors)))
        {
            let (depth, columns) = (1 + rows % 5, vectors * LANES);
            let product = Product {
                batches: 2,
                rows,
                depth,
                columns,
                a: if vectors % 2 == 0 {
                    [rows * depth, depth, 1]
                } else {
                    [rows * depth, 1, rows]
                },
                b: [depth * columns, columns],
                c: [rows * columns, columns],
                write: if rows % 2 == 0 { Write::Add } else { Write::Replace },
            };
            let (a, b) = (numbers(2 * rows * depth, 1), numbers(2 * depth * columns, 2));
            let before = numbers(2 * rows * columns, 3);
            let expected: Vec<f32> = (0..before.len())
                .map(|at| {
                    let (batch, i, j) = (at / (rows * columns), at / columns % rows, at % columns);
                    let term = |k| {
                        a[batch * product.a[0] + i * product.a[1] + k * product.a[2]]
                            * b[(batch * depth + k) * columns + j]
                    };
                    (0..depth).map(term).sum::<f32>()
                        + if product.write == Write::Add { before[at] } else { 0.0 }
                })
                .collect();
            for isa in Isa::available() {
                let mut c = before.clone();
                dispatch!(isa.0, simd => product.run(simd, &a, &b, &mut c));
                assert_eq!(c, expected, "{product:?} on {}", isa.name());
            }
            // The sixteen-lane tiles, on machines that would not choose them too.
            if vectors % 2 == 0 {
                let mut c = before.clone();
                let mut operands = Operands { a: &a, b: &b, c: &mut c };
                dispatch!(Isa::best().0, simd => product.columns::<_, f32x16<_>>(simd, &mut operands, 0..columns));
                assert_eq!(c, expected, "{product:?} in sixteen lanes");
            }
        }
    }
}
