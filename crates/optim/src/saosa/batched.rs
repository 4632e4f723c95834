//! Our extension of SAOSA to batches and to any layer.

use crate::block::split;
use crate::elementwise::{correction, flush};
use crate::error::{expect_len, not_negative};
use crate::{Block, Error};
use limpid_kernels::Isa;
use limpid_kernels::matrix::{Matrix, blend_product, product, ridge_inverse};
use limpid_kernels::vector::{add_scaled, dot};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

// One setting serves every model. It was chosen on the validation sets of four data sets.

/// Nesterov momentum.
const BETA: f32 = 0.8;
/// A step may promise to remove at most this share of the loss.
pub(super) const MOST_PROMISE: f32 = 0.3;
/// A step may move a hidden layer's sums by at most this, as a root mean square. Without it,
/// neurons that saturate look insensitive, take longer steps, and saturate further.
pub(super) const MOST_SHIFT: f32 = 0.02;
/// Added to each neuron's sensitivity, as a share of the layer's mean.
pub(super) const SENSITIVITY_FLOOR: f32 = 0.3;
/// The least `c`, and the range of its ceiling. The hypergradient looks one step ahead, so left
/// alone it grows timid. But a layer that is large for its samples overfits unless `c` is high.
const LEAST_C: f32 = 0.1;
const CEILING_RANGE: RangeInclusive<f32> = 1.0..=30.0;
/// The ceiling is this times the layer's inputs and neurons, over the rows in a sample.
const CEILING_FACTOR: f32 = 3.0;
/// The agreement between successive steps at which `c` rests.
const RESTING_AGREEMENT: f32 = 0.2;
/// Steps between samples, and between inversions, once the first few are past.
const SAMPLE_GAP: u64 = 8;
const INVERSION_GAP: u64 = 32;
/// The least weight of a new sample in the running means of inputs and of sensitivities.
const INPUT_SHARE: f32 = 0.1;
const SENSITIVITY_SHARE: f32 = 0.3;
/// The fewest parameters worth sharing between threads.
const PARALLEL_FROM: usize = 2048;

/// SAOSA for batches and for any layer that multiplies by a matrix. It needs no learning rate.
///
/// Neuron `j` steps along `(A + c a I)⁻¹ G_j / (s_j + 0.3 s)`. `A` is the running mean outer
/// product of the layer's inputs, and `a` its mean eigenvalue. `s_j` is the loss's curvature along
/// the neuron's sum, and `s` the layer's mean of those. `G_j` is the neuron's gradient, with
/// momentum. As in the paper, `c` follows the loss's derivative with respect to its previous value.
///
/// On a first single example, an output neuron's step has the form of the paper's eq. 48,
/// `e_j g'_j h / (g'_j² |h|² + c_j)`. That `c_j` is not `c`: it is a positive number that follows
/// from `c`, from the `0.3 s` and from the bound on the step.
///
/// Each block is a layer, in order from the input, with a row for each of the layer's inputs. Call
/// [`observe`](Self::observe) whenever [`wants_samples`](Self::wants_samples) says so, and
/// [`step`](Self::step) for every batch.
#[derive(Clone, Debug)]
pub struct Saosa {
    blocks: Vec<Block>,
    pub(super) state: SaosaState,
    scratch: Vec<Vec<f32>>,
}

/// What a batch shows of one layer.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// One or more rows that the layer multiplied by its matrix, with a 1 for the bias if the
    /// matrix holds one. For a convolution, they are patches.
    pub inputs: &'a [f32],
    /// For each neuron, the Gauss-Newton curvature of an example's loss along the neuron's sum,
    /// averaged over the examples and added up over a convolution's positions.
    pub sensitivity: &'a [f32],
}

/// All that [`Saosa`] remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SaosaState {
    /// Steps taken.
    pub steps: u64,
    /// Samples observed.
    pub samples: u64,
    /// The recent loss.
    pub loss: f32,
    /// An entry for each layer.
    pub layers: Vec<LayerState>,
}

/// What [`Saosa`] remembers of one layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerState {
    /// `c`.
    pub c: f32,
    /// The most that `c` may be.
    pub ceiling: f32,
    /// The share of `direction` that the latest step took.
    pub rate: f32,
    /// `A`.
    pub inputs: Vec<f32>,
    /// `(A + c a I)⁻¹`, as of the latest inversion.
    pub inverse: Vec<f32>,
    /// Each `s_j`.
    pub sensitivity: Vec<f32>,
    /// The running mean of the gradient.
    pub momentum: Vec<f32>,
    /// The latest full step.
    pub direction: Vec<f32>,
}

/// What a layer's full step would do.
struct Forecast {
    /// The fall of the loss, to first order.
    promise: f32,
    /// The root mean square change of the layer's sums.
    shift: f32,
}

impl Saosa {
    /// An optimizer that has taken no step. A block may have up to 16,384 rows.
    pub fn new(blocks: &[Block]) -> Result<Self, Error> {
        for &block in blocks {
            block.check()?;
            if block.rows > Block::LONGEST_SQUARED {
                return Err(Error::Block(block));
            }
        }
        let zeros = |len| vec![0.0; len];
        let fresh = |block: &Block| LayerState {
            c: 1.0,
            ceiling: 1.0,
            rate: 0.0,
            inputs: zeros(block.rows * block.rows),
            inverse: zeros(block.rows * block.rows),
            sensitivity: zeros(block.columns),
            momentum: zeros(block.values()),
            direction: zeros(block.values()),
        };
        let state = SaosaState {
            steps: 0,
            samples: 0,
            loss: 0.0,
            layers: blocks.iter().map(fresh).collect(),
        };
        Ok(Self {
            blocks: blocks.to_vec(),
            state,
            scratch: blocks.iter().map(|block| zeros(block.values())).collect(),
        })
    }

    /// Whether to call [`observe`](Self::observe) before the next step.
    pub fn wants_samples(&self) -> bool {
        self.state.steps < 2 * SAMPLE_GAP || self.state.steps.is_multiple_of(SAMPLE_GAP)
    }

    /// Takes in a sample of each layer.
    pub fn observe(&mut self, samples: &[Sample]) -> Result<(), Error> {
        expect_len("layers' samples", self.blocks.len(), samples.len())?;
        for (block, sample) in self.blocks.iter().zip(samples) {
            expect_len(
                "sampled inputs",
                sample.inputs.len().max(1).next_multiple_of(block.rows),
                sample.inputs.len(),
            )?;
            expect_len("sensitivities", block.columns, sample.sensitivity.len())?;
            if !sample.inputs.iter().chain(sample.sensitivity).all(|value| value.is_finite()) {
                return Err(Error::NotFinite);
            }
        }
        let rows = |(block, sample): (&Block, &Sample)| sample.inputs.len() / block.rows;
        let counts: Vec<_> = self.blocks.iter().zip(samples).map(rows).collect();
        let [share, sensitivity_share] = self.count_sample(counts.iter().copied());
        for ((layer, count), sample) in self.state.layers.iter_mut().zip(counts).zip(samples) {
            let inputs = Matrix::new(sample.inputs, layer.rows());
            blend_product(&mut layer.inputs, 1.0 - share, share / count as f32, inputs.t(), inputs);
            for (mean, new) in layer.sensitivity.iter_mut().zip(sample.sensitivity) {
                *mean += sensitivity_share * (new - *mean);
            }
        }
        Ok(())
    }

    /// Counts a sample with so many rows of each layer. Returns its weight in the running means of
    /// inputs and of sensitivities.
    pub(super) fn count_sample(&mut self, counts: impl Iterator<Item = usize>) -> [f32; 2] {
        self.state.samples = self.state.samples.saturating_add(1);
        for ((layer, block), count) in self.state.layers.iter_mut().zip(&self.blocks).zip(counts) {
            let ceiling = CEILING_FACTOR * (block.rows + block.columns) as f32 / count as f32;
            layer.ceiling = ceiling.clamp(*CEILING_RANGE.start(), *CEILING_RANGE.end());
        }
        [INPUT_SHARE, SENSITIVITY_SHARE].map(|least| least.max(1.0 / self.state.samples as f32))
    }

    /// Takes a step, given a batch's mean `loss` and its `gradient`.
    ///
    /// The least loss that is possible should be near zero. `factor` scales the step: pass 1, or
    /// better a [`Schedule`](crate::Schedule)'s that decays.
    pub fn step(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        loss: f32,
        factor: f32,
    ) -> Result<(), Error> {
        not_negative("the rate's factor", factor)?;
        if !loss.is_finite() {
            return Err(Error::NotFinite);
        }
        not_negative("the loss", loss)?;
        let parts = split(&self.blocks, parameters, gradient)?;
        let SaosaState { steps, samples, loss: recent_loss, layers } = &mut self.state;
        if *samples == 0 {
            return Err(Error::NothingObserved);
        }
        *steps = steps.saturating_add(1);
        *recent_loss += (loss - *recent_loss) * loss_share(*steps);
        // A few tiny layers are done before another thread could wake.
        let together = if gradient.len() < PARALLEL_FROM { usize::MAX } else { 1 };

        let forecasts: Vec<_> = (&parts, &mut *layers, &mut self.scratch)
            .into_par_iter()
            .with_min_len(together)
            .map(|((_, gradient), layer, scratch)| {
                if inversion_due(*steps) {
                    if *steps >= INVERSION_GAP {
                        layer.adapt_c(gradient, scratch);
                    }
                    layer.invert();
                }
                layer.plan(*steps, gradient, scratch)
            })
            .collect();

        // Neurons plan as if each were alone, so together they can promise more than there is.
        let promise: f32 = forecasts.iter().map(|forecast| forecast.promise).sum();
        let shared = (MOST_PROMISE * *recent_loss / promise.max(f32::MIN_POSITIVE)).min(1.0);
        let hidden = forecasts.len().saturating_sub(1);
        for (i, (((parameters, _), layer), forecast)) in
            parts.into_iter().zip(layers).zip(forecasts).enumerate()
        {
            layer.rate =
                factor * if i < hidden { shared.min(MOST_SHIFT / forecast.shift) } else { shared };
            add_scaled(Isa::best(), parameters, -layer.rate, &layer.direction);
        }
        Ok(())
    }

    /// What to save in order to go on later.
    pub fn state(&self) -> &SaosaState {
        &self.state
    }

    /// Goes on from the state of an optimizer with the same blocks.
    pub fn restore(&mut self, state: SaosaState) -> Result<(), Error> {
        let lens = |layer: &LayerState| {
            [&layer.inputs, &layer.inverse, &layer.sensitivity, &layer.momentum, &layer.direction]
                .map(Vec::len)
        };
        if !state.layers.iter().map(lens).eq(self.state.layers.iter().map(lens)) {
            return Err(Error::OtherState);
        }
        self.state = state;
        Ok(())
    }
}

pub(super) fn inversion_due(step: u64) -> bool {
    step.is_power_of_two() || step.is_multiple_of(INVERSION_GAP)
}

/// The weight of a step's loss in the recent one.
pub(super) fn loss_share(step: u64) -> f32 {
    (1.0 / step as f32).max(1.0 - BETA)
}

/// `[a, b, c, d]` such that the momentum is `m = a m + b g`, and Nesterov's gradient `c m + d g`.
pub(super) fn mixture(step: u64) -> [f32; 4] {
    [BETA, 1.0 - BETA, BETA * correction(BETA, step), 1.0 - BETA]
}

impl LayerState {
    fn rows(&self) -> usize {
        self.momentum.len() / self.sensitivity.len()
    }

    /// A larger `c` would have taken a multiple of `inverse * direction` off the previous step. If
    /// the new gradient still points that way, `c` was too large.
    fn adapt_c(&mut self, gradient: &[f32], scratch: &mut [f32]) {
        let (inverse, isa) = (Matrix::new(&self.inverse, self.rows()), Isa::best());
        product(scratch, inverse, Matrix::new(&self.direction, self.sensitivity.len()));
        let agreement = dot(isa, scratch, gradient) / dot(isa, scratch, &self.momentum).abs();
        if agreement.is_finite() {
            let change = (RESTING_AGREEMENT - agreement).clamp(-1.0, 1.0).exp();
            self.c = (self.c * change).min(self.ceiling).max(LEAST_C);
        }
    }

    /// If the inputs have all been zero, or their products overflow, the old inverse stays.
    fn invert(&mut self) {
        let rows = self.rows();
        let mean_eigenvalue = self.inputs.iter().step_by(rows + 1).sum::<f32>() / rows as f32;
        if let Some(inverse) =
            ridge_inverse(Matrix::new(&self.inputs, rows), self.c * mean_eigenvalue)
        {
            self.inverse = inverse;
        }
    }

    /// Sets `direction` to the full step.
    fn plan(&mut self, step: u64, gradient: &[f32], smoothed: &mut [f32]) -> Forecast {
        let (isa, rows, neurons) = (Isa::best(), self.rows(), self.sensitivity.len());
        let [a, b, c, d] = mixture(step);
        for ((mean, g), smoothed) in self.momentum.iter_mut().zip(gradient).zip(&mut *smoothed) {
            *mean = flush(a * *mean + b * g);
            *smoothed = c * *mean + d * g;
        }
        product(
            &mut self.direction,
            Matrix::new(&self.inverse, rows),
            Matrix::new(smoothed, neurons),
        );

        let floor =
            (SENSITIVITY_FLOOR * self.sensitivity.iter().sum::<f32>() / neurons as f32).max(1e-20);
        let scales: Vec<_> = self.sensitivity.iter().map(|s| 1.0 / (s + floor)).collect();
        let mut promises = vec![0.0; neurons];
        for (directions, smoothed) in
            self.direction.chunks_mut(neurons).zip(smoothed.chunks(neurons))
        {
            for (((direction, g), scale), promise) in
                directions.iter_mut().zip(smoothed).zip(&scales).zip(&mut promises)
            {
                *direction *= scale;
                *promise += *direction * g;
            }
        }
        Forecast {
            promise: promises.iter().sum(),
            shift: (dot(isa, &promises, &scales) / neurons as f32).sqrt(),
        }
    }
}
