//! One example's loss and its derivatives, from the last layer's sums (its logits).

use crate::lanes::{LANES, V, exp_neg_abs, ln, map_pairs, relu, sigmoid, sigmoid_from};
use crate::{Activation, Isa};
use fearless_simd::{dispatch, prelude::*};

/// A network's output function, and how its output is compared with the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Sigmoid outputs and their mean binary cross-entropy. Targets lie in `[0, 1]`.
    CrossEntropy,
    /// Sigmoid outputs and their mean squared error.
    SigmoidSquared,
    /// Linear outputs and their mean squared error.
    Squared,
    /// Class probabilities and their cross-entropy. The targets sum to 1.
    Softmax,
}

impl Loss {
    /// The activation that makes each output of its own logit, where there is one.
    pub fn activation(self) -> Option<Activation> {
        match self {
            Self::CrossEntropy | Self::SigmoidSquared => Some(Activation::Sigmoid),
            Self::Squared => Some(Activation::Identity),
            Self::Softmax => None,
        }
    }

    /// Turns rows of `width` logits into outputs.
    pub fn activate(self, isa: Isa, logits: &mut [f32], width: usize) {
        match self.activation() {
            Some(activation) => activation.apply(isa, logits, &vec![0.0; width]),
            None => logits.chunks_mut(width).for_each(|row| _ = softmax(row)),
        }
    }

    /// Returns the loss, and replaces `logits` by `weight` times its gradient.
    pub fn differentiate(self, isa: Isa, logits: &mut [f32], targets: &[f32], weight: f32) -> f32 {
        let count = logits.len() as f32;
        let scale = weight / count;
        match self {
            Self::CrossEntropy => {
                dispatch!(isa.0, simd => cross_entropy(simd, logits, targets, scale)) / count
            }
            Self::SigmoidSquared => {
                dispatch!(isa.0, simd => squared::<_, true>(simd, logits, targets, scale)) / count
            }
            Self::Squared => {
                dispatch!(isa.0, simd => squared::<_, false>(simd, logits, targets, scale)) / count
            }
            Self::Softmax => {
                let matched = crate::vector::dot(isa, logits, targets);
                let (log_total, mass) = (softmax(logits), targets.iter().sum::<f32>());
                logits
                    .iter_mut()
                    .zip(targets)
                    .for_each(|(p, target)| *p = weight * (mass * *p - target));
                // Rounding must not make the loss of a sure, right answer negative.
                (mass * log_total - matched).clamp(0.0, f32::INFINITY)
            }
        }
    }

    /// Replaces `logits` by a vector whose outer product, averaged over random `signs` of ±1, is
    /// the loss's Gauss-Newton matrix.
    pub fn sample_curvature(self, isa: Isa, logits: &mut [f32], signs: &[f32]) {
        self.activate(isa, logits, signs.len());
        let count = logits.len() as f32;
        let pull: f32 = match self {
            Self::Softmax => logits.iter().zip(signs).map(|(p, sign)| p.sqrt() * sign).sum(),
            _ => 0.0,
        };
        for (output, sign) in logits.iter_mut().zip(signs) {
            let p = *output;
            *output = match self {
                Self::CrossEntropy => sign * (p * (1.0 - p) / count).sqrt(),
                Self::SigmoidSquared => sign * p * (1.0 - p) * (2.0 / count).sqrt(),
                Self::Squared => sign * (2.0 / count).sqrt(),
                Self::Softmax => sign * p.sqrt() - p * pull,
            };
        }
    }
}

/// Turns logits into probabilities, and returns the logarithm of what it divided by.
pub(crate) fn softmax(logits: &mut [f32]) -> f32 {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|z| *z = (*z - top).clamp(-40.0, 0.0).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|p| *p /= total);
    top + total.ln()
}

#[inline(always)]
fn cross_entropy<S: Simd>(simd: S, logits: &mut [f32], targets: &[f32], scale: f32) -> f32 {
    // Each factor is at most 2, so one logarithm serves this many without overflow.
    const RUN: usize = 120 * LANES;
    let mut sum = V::splat(simd, 0.0);
    for (logits, targets) in logits.chunks_mut(RUN).zip(targets.chunks(RUN)) {
        let mut product = V::splat(simd, 1.0);
        map_pairs(
            simd,
            logits,
            targets,
            [-100.0, 0.0],
            #[inline(always)]
            |z, target| {
                let tail = exp_neg_abs(z);
                product *= tail + 1.0;
                sum += relu(z) - z * target;
                (sigmoid_from(z, tail) - target) * scale
            },
        );
        sum += ln(product);
    }
    sum.reduce_sum()
}

#[inline(always)]
fn squared<S: Simd, const SIGMOID: bool>(
    simd: S,
    logits: &mut [f32],
    targets: &[f32],
    scale: f32,
) -> f32 {
    let mut sum = V::splat(simd, 0.0);
    let filler = [0.0, if SIGMOID { 0.5 } else { 0.0 }];
    map_pairs(
        simd,
        logits,
        targets,
        filler,
        #[inline(always)]
        |z, target| {
            let output = if SIGMOID { sigmoid(z) } else { z };
            let error = output - target;
            sum = error.mul_add(error, sum);
            let gradient = error * (2.0 * scale);
            if SIGMOID { gradient * (output - output * output) } else { gradient }
        },
    );
    sum.reduce_sum()
}
