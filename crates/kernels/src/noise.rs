//! Gaussian noise, sixteen values at a time.

use crate::Isa;
use crate::lanes::{LANES, V, ln, map_pairs, polynomial};
use fearless_simd::{dispatch, i32x8, prelude::*, u32x8};
use std::ops::RangeInclusive;

/// Sets `noisy` to `clean` plus normal noise of deviation `sigma`, kept within `range`.
///
/// `state` is 32 random words. They decide the noise, whatever the instruction set.
pub fn add_gaussian(
    isa: Isa,
    state: [[u32; 8]; 4],
    sigma: f32,
    range: RangeInclusive<f32>,
    clean: &[f32],
    noisy: &mut [f32],
) {
    let (low, high) = range.into_inner();
    dispatch!(isa.0, simd => {
        let mut generator = Generator([u32x8::splat(simd, 0); 4]);
        for (vector, words) in generator.0.iter_mut().zip(state) {
            *vector = u32x8::load_array(simd, words);
        }
        let (pairs, rest) = noisy.as_chunks_mut::<{ 2 * LANES }>();
        for pair in pairs {
            generator.normals(pair);
        }
        if !rest.is_empty() {
            let mut pair = [0.0; 2 * LANES];
            generator.normals(&mut pair);
            rest.copy_from_slice(&pair[..rest.len()]);
        }
        map_pairs(simd, noisy, clean, [0.0; 2], #[inline(always)] |normal, clean| {
            normal.mul_add(sigma, clean).max(low).min(high)
        });
    });
}

/// One xoshiro128+ in each lane. Only its high bits are used, as the low ones are weak.
struct Generator<S: Simd>([u32x8<S>; 4]);

impl<S: Simd> Generator<S> {
    #[inline(always)]
    fn next(&mut self) -> i32x8<S> {
        let [a, b, c, d] = self.0;
        let (ac, bd) = (a ^ c, b ^ d);
        self.0 = [a ^ bd, b ^ ac, ac ^ (b << 9), (bd << 11) | (bd >> 21)];
        (a + d).bitcast()
    }

    /// Box and Muller's method. One bit picks the half of the circle, so short series suffice.
    #[inline(always)]
    fn normals(&mut self, out: &mut [f32; 2 * LANES]) {
        const STEP: f32 = 1.0 / (1 << 24) as f32;
        let (first, second) = (self.next(), self.next());
        let uniform = (((first >> 7) & 0xff_ffff).to_float::<V<S>>() + 1.0) * STEP;
        let radius = (ln(uniform) * -2.0).abs().sqrt();
        let angle = (second >> 8).to_float::<V<S>>() * (std::f32::consts::PI * STEP);
        let square = angle * angle;
        let sine =
            polynomial(square, [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0]);
        let cosine = polynomial(square, [1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0]);
        (radius * sine * angle).store_slice(&mut out[..LANES]);
        (radius * cosine).copysign(first.bitcast::<V<S>>()).store_slice(&mut out[LANES..]);
    }
}
