//! What the kernels share: the vector type, aligned buffers and elementary functions.

use aligned_vec::{AVec, ConstAlign};
use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

/// Eight floats. Small layers have too few channels to fill sixteen.
pub(crate) type V<S> = f32x8<S>;
pub(crate) const LANES: usize = 8;

/// A vector of either width.
pub(crate) trait Floats<S: Simd>: SimdFloat<S, Element = f32> {}

impl<S: Simd, F: SimdFloat<S, Element = f32>> Floats<S> for F {}

/// Runs `$body` for each vector of `$len` padded channels, with sixteen lanes where the instruction
/// set has them. Within it, `V` and `LANES` are those of the vector at hand.
macro_rules! each_vector {
    ($set:ty, $len:expr, |$at:ident| $body:block) => {{
        let wide = $crate::lanes::in_sixteens::<$set>($len);
        for $at in (0..wide).step_by(16) {
            type V<S> = fearless_simd::f32x16<S>;
            const LANES: usize = 16;
            $body
        }
        for $at in (wide..$len).step_by(LANES) $body
    }};
}
pub(crate) use each_vector;

/// How many of `len` floats go into vectors of sixteen.
#[inline(always)]
pub(crate) fn in_sixteens<S: Simd>(len: usize) -> usize {
    if S::f32s::LEN == 16 { len / 16 * 16 } else { 0 }
}

/// Floats that start on a cache line, so that no vector straddles two.
pub(crate) type Buffer = AVec<f32, ConstAlign<64>>;

pub(crate) fn zeros(len: usize) -> Buffer {
    Buffer::from_iter(64, std::iter::repeat_n(0.0, len))
}

/// `count` rounded up to whole vectors.
pub(crate) fn padded(count: usize) -> usize {
    count.next_multiple_of(LANES)
}

/// A distance between rows of `len` floats that spreads them over the cache's sets: an odd number
/// of lines.
pub(crate) fn spread(len: usize) -> usize {
    (len.div_ceil(16) | 1) * 16
}

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, data: &[f32], at: usize) -> V<S> {
    V::from_slice(simd, &data[at..at + LANES])
}

#[inline(always)]
pub(crate) fn store<S: Simd>(data: &mut [f32], at: usize, value: V<S>) {
    value.store_slice(&mut data[at..at + LANES]);
}

/// Replaces each vector of `values` by `f` of it and of the matching vector of `others`.
/// The lanes past the end hold `filler`.
#[inline(always)]
pub(crate) fn map_pairs<S: Simd>(
    simd: S,
    values: &mut [f32],
    others: &[f32],
    filler: [f32; 2],
    mut f: impl FnMut(V<S>, V<S>) -> V<S>,
) {
    assert_eq!(values.len(), others.len());
    let (whole, rest) = values.as_chunks_mut::<LANES>();
    let (other_whole, other_rest) = others.as_chunks::<LANES>();
    for (value, other) in whole.iter_mut().zip(other_whole) {
        *value = *f(V::load_array(simd, *value), V::load_array(simd, *other));
    }
    if !rest.is_empty() {
        let [mut value, mut other] = filler.map(|fill| [fill; LANES]);
        value[..rest.len()].copy_from_slice(rest);
        other[..rest.len()].copy_from_slice(other_rest);
        let result = *f(V::load_array(simd, value), V::load_array(simd, other));
        rest.copy_from_slice(&result[..rest.len()]);
    }
}

/// The polynomial with these coefficients, highest power first.
#[inline(always)]
pub(crate) fn polynomial<S: Simd, const N: usize>(x: V<S>, coefficients: [f32; N]) -> V<S> {
    let mut sum = V::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// `exp(-|x|)`. It stops falling at `|x| = 40`, so that gradients stay clear of slow subnormals.
#[inline(always)]
pub(crate) fn exp_neg_abs<S: Simd>(x: V<S>) -> V<S> {
    use std::f32::consts::{LN_2, LOG2_E};
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = V::splat(x.simd, 40.0).min(x.abs());
    let rounded = x.mul_add(-LOG2_E, ROUND);
    let rest = (rounded - ROUND).mul_sub(-LN_2, x);
    let series = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let power = (rounded.bitcast::<u32x8<S>>() + 127) << 23;
    polynomial(rest, series) * power.bitcast::<V<S>>()
}

/// The logistic function of `x`, given `tail = exp(-|x|)`.
#[inline(always)]
pub(crate) fn sigmoid_from<S: Simd>(x: V<S>, tail: V<S>) -> V<S> {
    x.simd_ge(0.0).select(V::splat(x.simd, 1.0), tail) / (tail + 1.0)
}

#[inline(always)]
pub(crate) fn sigmoid<S: Simd>(x: V<S>) -> V<S> {
    sigmoid_from(x, exp_neg_abs(x))
}

/// The logarithm of a positive, normal `x`.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: V<S>) -> V<S> {
    use std::f32::consts::{FRAC_1_SQRT_2, LN_2};
    // x = 2^exponent * mantissa, with the mantissa within a factor sqrt(2) of 1.
    let bits = x.bitcast::<i32x8<S>>();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: V<S> = (bits - (exponent << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let atanh = polynomial(ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]) * ratio;
    exponent.to_float::<V<S>>().mul_add(LN_2, atanh)
}

/// `max(x, 0)`, with the operands in the order that lets a NaN through on x86.
#[inline(always)]
pub(crate) fn relu<S: Simd, F: Floats<S>>(x: F) -> F {
    F::splat(x.token(), 0.0).max(x)
}

/// `value` where `mask` holds, and zero elsewhere.
#[inline(always)]
pub(crate) fn keep<S: Simd>(mask: fearless_simd::mask32x8<S>, value: V<S>) -> V<S> {
    (mask.to_vector() & value.bitcast::<i32x8<S>>()).bitcast()
}

#[inline(always)]
pub(crate) fn transpose<S: Simd>(mut rows: [V<S>; LANES]) -> [V<S>; LANES] {
    for _ in 0..3 {
        let before = rows;
        for i in 0..LANES / 2 {
            (rows[2 * i], rows[2 * i + 1]) = before[i].interleave(before[i + LANES / 2]);
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;
    use fearless_simd::dispatch;

    #[test]
    fn elementary_functions_match_the_standard_library() {
        for isa in Isa::available() {
            for x in (-3000..3000).map(|i| i as f32 / 77.0) {
                let [exp, logistic, log] = dispatch!(isa.0, simd => {
                    let v = V::splat(simd, x);
                    [exp_neg_abs(v)[0], sigmoid(v)[0], ln(V::splat(simd, x.exp()))[0]]
                });
                assert!((exp / (-x.abs()).exp() - 1.0).abs() < 4e-6, "exp at {x}");
                assert!((logistic * (1.0 + (-x).exp()) - 1.0).abs() < 4e-6, "sigmoid at {x}");
                assert!((log - x).abs() < 3e-7 * x.abs().max(1.0), "ln at {x}");
            }
        }
    }
}
