//! The loss of a table's row: numbers and categories, any of which may be unknown.

use crate::Isa;
use crate::lanes::{V, keep, map_pairs};
use crate::loss::softmax;
use fearless_simd::{dispatch, prelude::*};

/// A loss for outputs that are some numbers, and then a run of logits for each category.
///
/// A number costs half its squared error, and linearly more past [`Self::KNEE`] (Huber's loss).
/// A category costs the cross-entropy of its softmax, against targets that sum to 1. A number or
/// category whose targets are NaN costs nothing. The loss is the sum, over the count of both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MixedLoss {
    /// How many numbers come first.
    pub numbers: usize,
    /// How many logits each category has.
    pub categories: Vec<usize>,
}

impl MixedLoss {
    /// The error past which a number's gradient grows no more.
    pub const KNEE: f32 = 4.0;

    /// The number of outputs. `None` if a category has none, or the count overflows.
    pub fn outputs(&self) -> Option<usize> {
        let add = |sum: usize, &size: &usize| sum.checked_add(size).filter(|_| size > 0);
        self.categories.iter().try_fold(self.numbers, add)
    }

    /// The count of numbers and categories.
    pub fn fields(&self) -> usize {
        self.numbers + self.categories.len()
    }

    /// Where each category lies among the outputs.
    pub fn runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.categories.iter().scan(self.numbers, |end, size| {
            *end += size;
            Some(*end - size..*end)
        })
    }

    /// Turns each category's logits, in one row of outputs, into probabilities.
    pub fn activate(&self, logits: &mut [f32]) {
        self.runs().for_each(|run| _ = softmax(&mut logits[run]));
    }

    /// Returns the loss, and replaces `logits` by `weight` times its gradient.
    pub fn differentiate(&self, isa: Isa, logits: &mut [f32], targets: &[f32], weight: f32) -> f32 {
        let (count, numbers) = (self.fields() as f32, ..self.numbers);
        let scale = weight / count;
        let mut sum =
            dispatch!(isa.0, simd => huber(simd, &mut logits[numbers], &targets[numbers], scale));
        for run in self.runs() {
            let (logits, targets) = (&mut logits[run.clone()], &targets[run]);
            if targets[0].is_nan() {
                logits.fill(0.0);
            } else {
                sum += crate::Loss::Softmax.differentiate(isa, logits, targets, scale);
            }
        }
        sum / count
    }

    /// As [`Loss::sample_curvature`](crate::Loss::sample_curvature). A sign of NaN marks an
    /// unknown target.
    pub fn sample_curvature(&self, isa: Isa, logits: &mut [f32], signs: &[f32]) {
        logits[..self.numbers].copy_from_slice(&signs[..self.numbers]);
        for run in self.runs() {
            crate::Loss::Softmax.sample_curvature(isa, &mut logits[run.clone()], &signs[run]);
        }
        let scale = (self.fields() as f32).sqrt().recip();
        for (value, sign) in logits.iter_mut().zip(signs) {
            *value = if sign.is_nan() { 0.0 } else { *value * scale };
        }
    }
}

#[inline(always)]
fn huber<S: Simd>(simd: S, outputs: &mut [f32], targets: &[f32], scale: f32) -> f32 {
    let (mut sum, knee) = (V::splat(simd, 0.0), V::splat(simd, MixedLoss::KNEE));
    map_pairs(
        simd,
        outputs,
        targets,
        [0.0; 2],
        #[inline(always)]
        |output, target| {
            let error = keep(target.simd_eq(target), output - target);
            let slope = knee.min((-knee).max(error));
            sum = slope.mul_add(error - slope * 0.5, sum);
            slope * scale
        },
    );
    sum.reduce_sum()
}
