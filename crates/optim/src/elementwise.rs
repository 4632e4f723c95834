//! The parts that treat each parameter by itself. Below, `g` is its gradient and `t` the step,
//! counting from 1.

use crate::Config;
use limpid_kernels::Isa;
use serde::{Deserialize, Serialize};

/// How gradients are smoothed into a direction. Each variant holds its `β`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Momentum {
    /// `g`.
    None,
    /// `m`, where `m = β m + g`.
    Sum(f32),
    /// `g + β m`, with the same `m`.
    NesterovSum(f32),
    /// `m / (1 - β^t)`, where `m = β m + (1 - β) g`.
    Mean(f32),
    /// `β m / (1 - β^(t+1)) + (1 - β) g / (1 - β^t)`, with the same `m`.
    NesterovMean(f32),
}

/// What the direction is divided by. Each variant holds its `β`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scaling {
    /// 1.
    None,
    /// `sqrt(v) + ε`, where `v = v + g²`.
    Total,
    /// `sqrt(v) + ε`, where `v = β v + (1 - β) g²`.
    Recent(f32),
    /// `sqrt(v / (1 - β^t)) + ε`, with the same `v`.
    Mean(f32),
    /// As `Mean`, with the largest `v` so far.
    Peak(f32),
    /// `sqrt((v + ε) / (u + ε))`, where `u` is the like running mean of the squared results.
    Ratio(f32),
}

/// One block's running values. Those that the rule does not use are empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The `m` of [`Momentum`].
    pub first: Vec<f32>,
    /// The `v` of [`Scaling`].
    pub second: Vec<f32>,
    /// The largest `v` of [`Scaling::Peak`], or the `u` of [`Scaling::Ratio`].
    pub third: Vec<f32>,
}

/// One step's work on a parameter `p`: `p = keep * p - rate * direction(gain * g)`.
#[derive(Clone, Copy)]
pub(crate) struct Update<'a> {
    pub config: &'a Config,
    pub step: u64,
    pub gain: f32,
    pub keep: f32,
    pub rate: f32,
}

/// Parameters taken at a time.
const RUN: usize = 1024;
/// The fewest parameters worth sharing between threads.
const PARALLEL_FROM: usize = 1 << 15;

impl Moments {
    pub(crate) fn new(config: &Config, len: usize) -> Self {
        let zeros = |used: bool| vec![0.0; if used { len } else { 0 }];
        Self {
            first: zeros(config.momentum != Momentum::None),
            second: zeros(config.scaling != Scaling::None),
            third: zeros(matches!(config.scaling, Scaling::Peak(_) | Scaling::Ratio(_))),
        }
    }

    pub(crate) fn lens(&self) -> [usize; 3] {
        [self.first.len(), self.second.len(), self.third.len()]
    }
}

impl<'a> Update<'a> {
    /// Step number `step`, at `factor` times the configured rate.
    pub(crate) fn new(config: &'a Config, step: u64, factor: f32, gain: f32) -> Self {
        let rate = config.rate * factor;
        Self { config, step, gain, keep: 1.0 - rate * config.weight_decay, rate }
    }

    pub(crate) fn mixture(self) -> [f32; 4] {
        self.config.momentum.mixture(self.step)
    }

    /// The factor on the root of `v` that undoes its start at zero.
    pub(crate) fn unbias(self) -> f32 {
        correction(self.config.scaling.beta(), self.step).sqrt()
    }

    pub(crate) fn apply(self, parameters: &mut [f32], gradient: &[f32], moments: &mut Moments) {
        self.share(
            parameters,
            gradient,
            [&mut moments.first, &mut moments.second, &mut moments.third],
        );
    }

    fn share(self, parameters: &mut [f32], gradient: &[f32], mut moments: [&mut [f32]; 3]) {
        if parameters.len() >= PARALLEL_FROM {
            let half = (parameters.len() / 2).next_multiple_of(RUN);
            let ((head, tail), front) =
                (parameters.split_at_mut(half), take_front(&mut moments, half));
            rayon::join(
                || self.share(head, &gradient[..half], front),
                || self.share(tail, &gradient[half..], moments),
            );
            return;
        }
        // A loop for each kind of scaling, so that none tests the kind for each parameter.
        macro_rules! for_each_scaling {
            ($($kind:ident)*) => {
                match self.config.scaling {
                    Scaling::None => self.run(parameters, gradient, moments, #[inline(always)] || Scaling::None),
                    Scaling::Total => self.run(parameters, gradient, moments, #[inline(always)] || Scaling::Total),
                    $(Scaling::$kind(beta) => self.run(parameters, gradient, moments, #[inline(always)] move || Scaling::$kind(beta)),)*
                }
            };
        }
        for_each_scaling!(Recent Mean Peak Ratio);
    }

    fn run(
        self,
        parameters: &mut [f32],
        gradient: &[f32],
        mut moments: [&mut [f32]; 3],
        scaling: impl Fn() -> Scaling + Copy,
    ) {
        let Self { gain, keep, rate, .. } = self;
        let ([a, b, c, d], unbias, epsilon) = (self.mixture(), self.unbias(), self.config.epsilon);
        // These stand in for the moments that the rule does not keep.
        let mut unused = [[0.0; RUN]; 3];
        for (parameters, gradient) in parameters.chunks_mut(RUN).zip(gradient.chunks(RUN)) {
            let mut run = take_front(&mut moments, RUN);
            for (moment, unused) in
                run.iter_mut().zip(&mut unused).filter(|(moment, _)| moment.is_empty())
            {
                *moment = unused;
            }
            let [first, second, third] = run;
            Isa::best().vectorize(
                #[inline(always)]
                move || {
                    let (len, scaling) = (gradient.len(), scaling());
                    let (parameters, first, second, third) = (
                        &mut parameters[..len],
                        &mut first[..len],
                        &mut second[..len],
                        &mut third[..len],
                    );
                    for (i, g) in gradient.iter().enumerate() {
                        let g = gain * g;
                        let m = flush(a * first[i] + b * g);
                        let direction = scaling.apply(
                            c * m + d * g,
                            g,
                            [&mut second[i], &mut third[i]],
                            unbias,
                            epsilon,
                        );
                        (first[i], parameters[i]) = (m, keep * parameters[i] - rate * direction);
                    }
                },
            );
        }
    }
}

fn take_front<'a>(moments: &mut [&'a mut [f32]; 3], len: usize) -> [&'a mut [f32]; 3] {
    moments.each_mut().map(|rest| rest.split_off_mut(..len.min(rest.len())).unwrap_or_default())
}

/// `1 / (1 - β^t)`, which undoes a running mean's start at zero.
pub(crate) fn correction(beta: f32, step: u64) -> f32 {
    (1.0 - f64::from(beta).powf(step as f64)).recip() as f32
}

/// A dead neuron's moments decay into subnormal numbers, which many processors handle slowly.
#[inline(always)]
pub(crate) fn flush(value: f32) -> f32 {
    if value.abs() < 1e-35 { 0.0 } else { value }
}

impl Momentum {
    pub(crate) fn beta(self) -> f32 {
        match self {
            Self::None => 0.0,
            Self::Sum(beta)
            | Self::NesterovSum(beta)
            | Self::Mean(beta)
            | Self::NesterovMean(beta) => beta,
        }
    }

    /// `[a, b, c, d]` such that `m = a m + b g`, and the direction is `c m + d g`.
    fn mixture(self, step: u64) -> [f32; 4] {
        match self {
            Self::None => [0.0, 0.0, 0.0, 1.0],
            Self::Sum(beta) => [beta, 1.0, 1.0, 0.0],
            Self::NesterovSum(beta) => [beta, 1.0, beta, 1.0],
            Self::Mean(beta) => [beta, 1.0 - beta, correction(beta, step), 0.0],
            Self::NesterovMean(beta) => [
                beta,
                1.0 - beta,
                beta * correction(beta, step.saturating_add(1)),
                (1.0 - beta) * correction(beta, step),
            ],
        }
    }
}

impl Scaling {
    pub(crate) fn beta(self) -> f32 {
        match self {
            Self::None | Self::Total => 0.0,
            Self::Recent(beta) | Self::Mean(beta) | Self::Peak(beta) | Self::Ratio(beta) => beta,
        }
    }

    /// Takes in the gradient `g`, and scales `direction`.
    #[inline(always)]
    fn apply(
        self,
        direction: f32,
        g: f32,
        [v, u]: [&mut f32; 2],
        unbias: f32,
        epsilon: f32,
    ) -> f32 {
        let blend =
            |mean: f32, value: f32| flush(self.beta() * mean + (1.0 - self.beta()) * value * value);
        match self {
            Self::None => return direction,
            Self::Total => *v += g * g,
            _ => *v = blend(*v, g),
        }
        match self {
            Self::Mean(_) => direction / (v.sqrt() * unbias + epsilon),
            Self::Peak(_) => {
                *u = u.max(*v);
                direction / (u.sqrt() * unbias + epsilon)
            }
            Self::Ratio(_) => {
                let scaled = direction * ((*u + epsilon) / (*v + epsilon)).sqrt();
                *u = blend(*u, scaled);
                scaled
            }
            _ => direction / (v.sqrt() + epsilon),
        }
    }
}
