//! The standard normal distribution.

use core::f64::consts::{FRAC_1_SQRT_2, TAU};

pub(crate) fn density(z: f64) -> f64 {
    libm::exp(-0.5 * z * z) / libm::sqrt(TAU)
}

/// The chance of exceeding `z`.
pub(crate) fn tail(z: f64) -> f64 {
    0.5 * libm::erfc(z * FRAC_1_SQRT_2)
}

/// The `z` that is exceeded with the given chance, which is at most a half.
pub(crate) fn inverse_tail(chance: f64) -> f64 {
    bisect(40.0, 50, |z| tail(z) <= chance)
}

/// The normal score as rare as Student's `t = deviation / sqrt(scatter / freedom)`, by Wallace's
/// approximation.
pub(crate) fn from_student(deviation: f64, scatter: f64, freedom: f64) -> f64 {
    let size = libm::sqrt(freedom * libm::log(1.0 + deviation * deviation / scatter));
    size.copysign(deviation) * (8.0 * freedom + 1.0) / (8.0 * freedom + 3.0)
}

/// The least number from 0 to `high` that is `enough`, to the given number of bits.
pub(crate) fn bisect(mut high: f64, bits: u32, enough: impl Fn(f64) -> bool) -> f64 {
    let mut low = 0.0;
    for _ in 0..bits {
        let middle = f64::midpoint(low, high);
        *(if enough(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
