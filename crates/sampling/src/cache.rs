//! Overlapping the cache misses of a batch of draws.

use core::hint::black_box;

/// Draws that are worked on together.
pub(crate) const BATCH: usize = 128;

/// Whether a table is small enough to stay in a core's own caches. It affects speed only.
#[inline]
pub(crate) fn stays_cached<T>(table: &[T]) -> bool {
    size_of_val(table) <= 256 << 10
}

/// Reads a value from each of these rows, in a loop so short that many misses are in flight at
/// once. Safe Rust has no portable prefetch instruction.
#[inline]
pub(crate) fn prefetch<T>(table: &[T], rows: &[usize], read: impl Fn(&T) -> f64) {
    if rows.len() > 1 && !stays_cached(table) {
        let values = rows.iter().filter_map(|&row| table.get(row)).map(read);
        black_box(values.fold(0, |all, value| all | value.to_bits()));
    }
}
