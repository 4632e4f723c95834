//! Scoring rules: from an example's loss to how much it should be drawn.

use crate::error::{Error, check_setting};

/// Turns an example's latest loss into its score. Examples are drawn in proportion to their scores.
///
/// An example that has no loss yet scores 1.
///
/// ```
/// struct Capped(f32);
///
/// impl limpid_sampling::Rule for Capped {
///     fn score(&self, loss: f32, _draws: u64) -> f64 {
///         loss.min(self.0).into()
///     }
/// }
/// ```
pub trait Rule {
    /// The score, from 0 to 1e100. `loss` is finite and not negative; `draws` counts the example's
    /// losses since the last reset, this one included.
    fn score(&self, loss: f32, draws: u64) -> f64;
}

/// `tanh(loss) / draws`: eq. 7 of Duda and Wang (ICAISC 2020). It favours examples that are hard
/// and have been seen little.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TanhOverDraws;

impl Rule for TanhOverDraws {
    #[inline]
    fn score(&self, loss: f32, draws: u64) -> f64 {
        libm::tanh(loss.into()) / draws as f64
    }
}

/// The loss itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Loss;

impl Rule for Loss {
    #[inline]
    fn score(&self, loss: f32, _draws: u64) -> f64 {
        loss.into()
    }
}

/// `(loss + epsilon)^alpha`, as in prioritised experience replay.
///
/// [`Pods::fill_importance`](crate::Pods::fill_importance) gives the weights that undo its bias.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "SavedPower"))]
pub struct PowerOfLoss {
    alpha: f64,
    epsilon: f64,
}

impl PowerOfLoss {
    /// An `alpha` of 0 draws evenly and 1 in proportion to the loss; 0.6 is usual. `epsilon` keeps
    /// an example of no loss in play.
    ///
    /// # Errors
    /// [`Error::InvalidSetting`] if either is NaN, infinite or negative.
    pub fn new(alpha: f64, epsilon: f64) -> Result<Self, Error> {
        check_setting("alpha", alpha)?;
        check_setting("epsilon", epsilon)?;
        Ok(Self { alpha, epsilon })
    }
}

impl Rule for PowerOfLoss {
    #[inline]
    fn score(&self, loss: f32, _draws: u64) -> f64 {
        libm::pow(f64::from(loss) + self.epsilon, self.alpha)
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(rename = "PowerOfLoss")]
struct SavedPower {
    alpha: f64,
    epsilon: f64,
}

#[cfg(feature = "serde")]
impl TryFrom<SavedPower> for PowerOfLoss {
    type Error = Error;

    fn try_from(saved: SavedPower) -> Result<Self, Error> {
        Self::new(saved.alpha, saved.epsilon)
    }
}
