//! The loops that take samples to and from the network's floats.

use crate::scalar::Sample;
use limpid_kernels::Isa;

/// How samples map to the values that a network sees: `(sample - offset) / unit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The sample that becomes 0.
    pub offset: f64,
    /// The difference of samples that becomes 1.
    pub unit: f64,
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
