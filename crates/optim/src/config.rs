//! The family of optimizers, each a choice of parts.

use crate::error::{below_one, not_negative, positive};
use crate::{Error, Momentum, Scaling};

/// An optimizer that needs only gradients.
///
/// A step clips the gradient, turns it into the `rotation`'s basis, smooths it by `momentum`,
/// divides it by `scaling`, turns it back, and subtracts `rate` times the result. Start from a
/// named rule, and change what you like:
///
/// ```
/// use limpid_optim::Config;
/// let config = Config { clip: Some(1.0), ..Config::adam(0.001) };
/// ```
///
/// The named rules have PyTorch's defaults and formulas, except where they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// The learning rate.
    pub rate: f32,
    /// How gradients are smoothed.
    pub momentum: Momentum,
    /// What each is divided by.
    pub scaling: Scaling,
    /// What keeps that divisor above zero.
    pub epsilon: f32,
    /// Whether the two work in the eigenbases of each block's gradients.
    pub rotation: Option<Rotation>,
    /// Each step first shrinks the parameters by this times the rate, as in AdamW.
    pub weight_decay: f32,
    /// A gradient whose norm, over all blocks, is above this is scaled down to it.
    pub clip: Option<f32>,
}

/// The eigenbases of the running means of `G Gᵀ` and `Gᵀ G`, for each block's gradient `G`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rotation {
    /// The share of the running means that a step keeps.
    pub beta: f32,
    /// A side longer than this is left alone, since its basis costs the cube of its length.
    /// So is any side over 16,384.
    pub longest_side: usize,
}

impl Config {
    /// Plain gradient descent.
    pub fn sgd(rate: f32) -> Self {
        Self {
            rate,
            momentum: Momentum::None,
            scaling: Scaling::None,
            epsilon: 1e-8,
            rotation: None,
            weight_decay: 0.0,
            clip: None,
        }
    }

    /// Gradient descent with momentum 0.9.
    pub fn momentum(rate: f32) -> Self {
        Self { momentum: Momentum::Sum(0.9), ..Self::sgd(rate) }
    }

    /// Nesterov's accelerated gradient (NAG), with momentum 0.9.
    pub fn nesterov(rate: f32) -> Self {
        Self { momentum: Momentum::NesterovSum(0.9), ..Self::sgd(rate) }
    }

    /// Adagrad.
    pub fn adagrad(rate: f32) -> Self {
        Self { scaling: Scaling::Total, epsilon: 1e-10, ..Self::sgd(rate) }
    }

    /// Adadelta. A rate of 1 is the rule as first published.
    pub fn adadelta(rate: f32) -> Self {
        Self { scaling: Scaling::Ratio(0.9), epsilon: 1e-6, ..Self::sgd(rate) }
    }

    /// RMSprop.
    pub fn rmsprop(rate: f32) -> Self {
        Self { scaling: Scaling::Recent(0.99), ..Self::sgd(rate) }
    }

    /// Adam.
    pub fn adam(rate: f32) -> Self {
        Self { momentum: Momentum::Mean(0.9), scaling: Scaling::Mean(0.999), ..Self::sgd(rate) }
    }

    /// Adam with a weight decay of 0.01.
    pub fn adamw(rate: f32) -> Self {
        Self { weight_decay: 0.01, ..Self::adam(rate) }
    }

    /// Nadam as in optax. PyTorch's also warms the momentum up.
    pub fn nadam(rate: f32) -> Self {
        Self { momentum: Momentum::NesterovMean(0.9), ..Self::adam(rate) }
    }

    /// AMSGrad.
    pub fn amsgrad(rate: f32) -> Self {
        Self { scaling: Scaling::Peak(0.999), ..Self::adam(rate) }
    }

    /// SOAP (Vyas and others, 2024): Adam in rotated bases, here with betas 0.9 and 0.99.
    /// The bases have 0.95, and serve sides of up to 512.
    pub fn soap(rate: f32) -> Self {
        let rotation = Some(Rotation { beta: 0.95, longest_side: 512 });
        Self { scaling: Scaling::Mean(0.99), rotation, ..Self::adam(rate) }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        not_negative("the learning rate", self.rate)?;
        positive("epsilon", self.epsilon)?;
        not_negative("the weight decay", self.weight_decay)?;
        self.clip.map_or(Ok(()), |norm| positive("the clipping norm", norm))?;
        let betas = [
            self.momentum.beta(),
            self.scaling.beta(),
            self.rotation.map_or(0.0, |rotation| rotation.beta),
        ];
        betas.into_iter().try_for_each(|beta| below_one("a beta", beta))
    }
}
