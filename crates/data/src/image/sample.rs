//! The types of sample, and the loops that take them to and from the network's floats.

use bytemuck::Pod;
use half::f16;
use limpid_kernels::Isa;

/// How samples map to the values that a network sees: `(sample - offset) / unit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The sample that becomes 0.
    pub offset: f64,
    /// The difference of samples that becomes 1.
    pub unit: f64,
}

/// The type of a page's samples in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` standing for the Rust type of `$kind`.
macro_rules! with_type {
    ($kind:expr, $T:ident => $body:expr) => {
        with_type!($kind, $T => $body; U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32,
            I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    ($kind:expr, $T:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $kind {
            $(Kind::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(super) use with_type;

impl Kind {
    /// The smallest unsigned type that holds `bits` bits.
    pub(super) fn unsigned(bits: u64) -> Option<Self> {
        match bits {
            1..=8 => Some(Self::U8),
            9..=16 => Some(Self::U16),
            17..=32 => Some(Self::U32),
            64 => Some(Self::U64),
            _ => None,
        }
    }

    pub(super) fn signed(bits: u64) -> Option<Self> {
        [Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|kind| kind.has(bits))
    }

    pub(super) fn float(bits: u64) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|kind| kind.has(bits))
    }

    fn has(self, bits: u64) -> bool {
        bits == self.bits().into()
    }

    pub(super) fn bits(self) -> u8 {
        8 * self.size() as u8
    }

    /// Bytes in a sample.
    pub(super) fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The least and greatest finite samples of `bits` bits.
    pub(super) fn bounds(self, bits: u8) -> (f64, f64) {
        let (low, high) = with_type!(self, T => (T::MIN.widen(), T::MAX.widen()));
        if self.has(bits.into()) { (low, high) } else { (low, ((1_u64 << bits) - 1) as f64) }
    }
}

/// A number that a page can hold.
pub(super) trait Sample: Pod + PartialOrd {
    fn widen(self) -> f64;

    /// The nearest sample to `value`, which lies within the type's bounds.
    fn nearest(value: f64) -> Self;
}

macro_rules! samples {
    ($($type:ty),* => |$value:ident| $nearest:expr) => {$(
        impl Sample for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn nearest($value: f64) -> Self {
                $nearest as Self
            }
        }
    )*};
}

// Adding 1.5 * 2^52 leaves the rounded number in the low bits. A saturating cast would not vectorise.
samples!(u8, u16, u32, i8, i16, i32 => |value| (value + 6_755_399_441_055_744.0).to_bits());
samples!(u64, i64 => |value| value.round_ties_even());
samples!(f32, f64 => |value| value);

impl Sample for f16 {
    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn nearest(value: f64) -> Self {
        Self::from_f64(value)
    }
}

/// Interleaved samples are gathered this many at a time, so that the arithmetic is on vectors.
const BLOCK: usize = 256;

/// Scales every `step`th of `samples` into `out`.
pub(super) fn read<T: Sample>(samples: &[T], step: usize, scale: Scale, out: &mut [f32]) {
    if step == 1 {
        return read_adjacent(samples, scale, out);
    }
    let mut block = [T::zeroed(); BLOCK];
    for (samples, out) in samples.chunks(BLOCK * step).zip(out.chunks_mut(BLOCK)) {
        (0..out.len()).for_each(|at| block[at] = samples[at * step]);
        read_adjacent(&block, scale, out);
    }
}

/// The inverse of [`read`], which keeps samples within `bounds`.
pub(super) fn write<T: Sample>(
    samples: &mut [T],
    step: usize,
    scale: Scale,
    bounds: (f64, f64),
    values: &[f32],
) {
    if step == 1 {
        return write_adjacent(samples, scale, bounds, values);
    }
    let mut block = [T::zeroed(); BLOCK];
    for (samples, values) in samples.chunks_mut(BLOCK * step).zip(values.chunks(BLOCK)) {
        (0..values.len()).for_each(|at| block[at] = samples[at * step]);
        write_adjacent(&mut block, scale, bounds, values);
        (0..values.len()).for_each(|at| samples[at * step] = block[at]);
    }
}

#[inline(always)]
fn scaled(sample: f64, offset: f64, per_unit: f64) -> f32 {
    if sample.is_finite() { ((sample - offset) * per_unit) as f32 } else { f32::NAN }
}

fn read_adjacent<T: Sample>(samples: &[T], scale: Scale, out: &mut [f32]) {
    let (offset, per_unit) = (scale.offset, scale.unit.recip());
    Isa::best().vectorize(
        #[inline(always)]
        move || {
            for (out, sample) in out.iter_mut().zip(samples) {
                *out = scaled(sample.widen(), offset, per_unit);
            }
        },
    );
}

fn write_adjacent<T: Sample>(samples: &mut [T], scale: Scale, bounds: (f64, f64), values: &[f32]) {
    let (Scale { offset, unit }, per_unit, (low, high)) = (scale, scale.unit.recip(), bounds);
    Isa::best().vectorize(
        #[inline(always)]
        move || {
            for (sample, &value) in samples.iter_mut().zip(values) {
                let (old, new) = (sample.widen(), f64::from(value) * unit + offset);
                // A value that comes back as it was read keeps the digits that an f32 lacks.
                let changed =
                    old.is_finite() & !new.is_nan() & (value != scaled(old, offset, per_unit));
                let new = if new > low { new } else { low };
                let new = T::nearest(if new < high { new } else { high });
                *sample = if changed { new } else { *sample };
            }
        },
    );
}

/// The least and greatest finite samples among the first `used` of every `step`.
pub(super) fn range<T: Sample>(samples: &[T], step: usize, used: usize) -> Option<(f64, f64)> {
    let is_finite = |sample: &T| sample.widen().is_finite();
    let first = *samples.chunks(step).flat_map(|pixel| &pixel[..used]).find(|x| is_finite(x))?;
    // Each lane sees one channel only, so the unused ones can be left out at the end.
    let lanes = BLOCK * step;
    let mut lows = vec![first; lanes.min(samples.len())];
    let mut highs = lows.clone();
    Isa::best().vectorize(
        #[inline(always)]
        || {
            for block in samples.chunks(lanes) {
                for ((low, high), sample) in lows.iter_mut().zip(&mut highs).zip(block) {
                    *low = if is_finite(sample) & (*sample < *low) { *sample } else { *low };
                    *high = if is_finite(sample) & (*sample > *high) { *sample } else { *high };
                }
            }
        },
    );
    let best = |lanes: &[T], pick: fn(f64, f64) -> f64| {
        lanes.chunks(step).flat_map(|pixel| &pixel[..used]).map(|x| x.widen()).reduce(pick)
    };
    best(&lows, f64::min).zip(best(&highs, f64::max))
}
