//! The arithmetic of one node of the sum tree.

use core::hint::select_unpredictable;

/// Children per node: eight `f64` fill a cache line.
pub(crate) const WIDTH: usize = 8;

/// The weights of a node's children. None is negative, not even -0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Node(pub(crate) [f64; WIDTH]);

impl Node {
    /// Lays the children end to end. Returns where each starts, and where the last one ends.
    #[inline]
    #[expect(clippy::needless_range_loop, reason = "with `zip` and `skip` it is not unrolled")]
    pub(crate) fn lay_out(&self) -> (Starts, f64) {
        let mut starts = [0.0; WIDTH];
        let mut end = self.0[0];
        for child in 1..WIDTH {
            starts[child] = end;
            end += self.0[child];
        }
        (Starts(starts), end)
    }
}

/// Where each of a node's children starts.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Starts(pub(crate) [f64; WIDTH]);

impl Starts {
    /// The last child that starts at or before `point`, and how far into it the point lies.
    #[inline]
    pub(crate) fn locate(&self, point: f64) -> (usize, f64) {
        let mut child = 0;
        for step in [4, 2, 1] {
            // Comparing bits keeps the search in integer registers, free of branches.
            let reached = self.0[child + step].to_bits() <= point.to_bits();
            child = select_unpredictable(reached, child + step, child);
        }
        (child, point - self.0[child])
    }
}
