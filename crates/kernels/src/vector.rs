//! Sums over slices, which the compiler does not vectorise by itself.

use crate::Isa;
use crate::lanes::{LANES, V, load};
use fearless_simd::{dispatch, prelude::*};

/// The inner product of two slices of one length.
pub fn dot(isa: Isa, a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    let ((a, a_rest), (b, b_rest)) =
        (a.as_chunks::<{ 4 * LANES }>(), b.as_chunks::<{ 4 * LANES }>());
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    dispatch!(isa.0, simd => {
        // Four sums hide the latency of the multiply-add.
        let mut sums = [V::splat(simd, 0.0); 4];
        for (a, b) in a.iter().zip(b) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, a, i * LANES).mul_add(load(simd, b, i * LANES), *sum);
            }
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + rest
    })
}

/// Adds `factor` times `addend` to `sum`.
pub fn add_scaled(isa: Isa, sum: &mut [f32], factor: f32, addend: &[f32]) {
    assert_eq!(sum.len(), addend.len());
    isa.vectorize(
        #[inline(always)]
        || sum.iter_mut().zip(addend).for_each(|(sum, x)| *sum += factor * x),
    );
}
