//! A small rectangle in a larger buffer, with one bounds check for all of it.
#![allow(unsafe_code)]

use crate::lanes::{Floats, LANES, V};
use fearless_simd::{f32x16, prelude::*};

/// `ROWS` by `COLUMNS` cells of `LEN` floats, `down` floats from row to row and `across` from
/// column to column.
pub(super) struct Grid<D, const ROWS: usize, const COLUMNS: usize, const LEN: usize = LANES> {
    data: D,
    down: usize,
    across: usize,
}

impl<D: AsRef<[f32]>, const ROWS: usize, const COLUMNS: usize, const LEN: usize>
    Grid<D, ROWS, COLUMNS, LEN>
{
    #[inline(always)]
    pub(super) fn new(data: D, down: usize, across: usize) -> Self {
        // The first test rules out overflow in the second.
        assert!((down | across) < usize::MAX / (ROWS + COLUMNS + LEN));
        assert!((ROWS - 1) * down + (COLUMNS - 1) * across + LEN <= data.as_ref().len());
        Self { data, down, across }
    }

    #[inline(always)]
    fn range(&self, y: usize, x: usize) -> std::ops::Range<usize> {
        // Callers loop to constant bounds, so the compiler drops this check.
        assert!(y < ROWS && x < COLUMNS);
        let start = y * self.down + x * self.across;
        start..start + LEN
    }

    #[inline(always)]
    pub(super) fn cell(&self, y: usize, x: usize) -> &[f32] {
        // SAFETY: `new` checked the end of the last cell, and `range` that this one is no later.
        unsafe { self.data.as_ref().get_unchecked(self.range(y, x)) }
    }
}

impl<D: AsRef<[f32]>, const ROWS: usize, const COLUMNS: usize> Grid<D, ROWS, COLUMNS> {
    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S, y: usize, x: usize) -> V<S> {
        V::from_slice(simd, self.cell(y, x))
    }
}

impl<D: AsRef<[f32]>, const ROWS: usize, const COLUMNS: usize> Grid<D, ROWS, COLUMNS, 16> {
    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S, y: usize, x: usize) -> f32x16<S> {
        f32x16::from_slice(simd, self.cell(y, x))
    }
}

impl<const ROWS: usize, const COLUMNS: usize, const LEN: usize>
    Grid<&mut [f32], ROWS, COLUMNS, LEN>
{
    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, y: usize, x: usize, value: impl Floats<S>) {
        let range = self.range(y, x);
        // SAFETY: as in `cell`.
        value.store_slice(unsafe { self.data.get_unchecked_mut(range) });
    }
}

/// Asks for `values[at]` to be brought near, if the processor can be asked. Any index will do.
#[inline(always)]
pub(super) fn prefetch(values: &[f32], at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(at).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}
