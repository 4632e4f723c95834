//! A small square of vectors in a larger buffer, with one bounds check for all of them.
#![allow(unsafe_code)]

use crate::lanes::{LANES, V};
use fearless_simd::prelude::*;

/// `N` by `N` vectors, `down` floats from row to row and `across` from column to column.
pub(super) struct Grid<D, const N: usize> {
    data: D,
    down: usize,
    across: usize,
}

impl<D: AsRef<[f32]>, const N: usize> Grid<D, N> {
    #[inline(always)]
    pub(super) fn new(data: D, down: usize, across: usize) -> Self {
        // The first test rules out overflow in the second.
        assert!(
            (down | across) < usize::MAX / 64
                && (N - 1) * (down + across) + LANES <= data.as_ref().len()
        );
        Self { data, down, across }
    }

    #[inline(always)]
    fn range(&self, y: usize, x: usize) -> std::ops::Range<usize> {
        // Callers loop to `N`, so the compiler drops this check.
        assert!(y < N && x < N);
        let start = y * self.down + x * self.across;
        start..start + LANES
    }

    #[inline(always)]
    pub(super) fn get<S: Simd>(&self, simd: S, y: usize, x: usize) -> V<S> {
        // SAFETY: `new` checked the end of the last vector, and `range` that this is no later.
        V::from_slice(simd, unsafe { self.data.as_ref().get_unchecked(self.range(y, x)) })
    }
}

impl<const N: usize> Grid<&mut [f32], N> {
    #[inline(always)]
    pub(super) fn set<S: Simd>(&mut self, y: usize, x: usize, value: V<S>) {
        let range = self.range(y, x);
        // SAFETY: as in `get`.
        value.store_slice(unsafe { self.data.get_unchecked_mut(range) });
    }
}
