//! Seeded streams, with and without a change.

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Values before the change, in a trial.
pub(super) const BEFORE: usize = 1000;
/// Values after it.
pub(super) const AFTER: usize = 300;
const ERROR_RATE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Noise {
    Normal,
    /// Student's t with three degrees of freedom, scaled to a variance of 1.
    Heavy,
    /// A classifier's errors, 0 or 1.
    Errors,
}

impl Noise {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Heavy => "Student's t(3)",
            Self::Errors => "errors at 10%",
        }
    }

    pub(super) fn level(self) -> f64 {
        if self == Self::Errors { ERROR_RATE } else { 0.0 }
    }

    pub(super) fn scale(self) -> f64 {
        if self == Self::Errors { (ERROR_RATE * (1.0 - ERROR_RATE)).sqrt() } else { 1.0 }
    }

    /// A stream that never changes.
    pub(super) fn quiet(self, seed: u64, length: usize) -> Result<Vec<f64>> {
        self.draw(seed, std::iter::repeat_n(0.0, length))
    }

    /// Trials end to end, each rising by `shift` standard deviations after [`BEFORE`] values.
    pub(super) fn trials(self, seed: u64, count: usize, shift: f64) -> Result<Vec<f64>> {
        let shifts = (0..BEFORE + AFTER).map(|index| if index < BEFORE { 0.0 } else { shift });
        self.draw(seed, shifts.cycle().take(count * (BEFORE + AFTER)))
    }

    fn draw(self, seed: u64, shifts: impl Iterator<Item = f64>) -> Result<Vec<f64>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let student = StudentT::new(3.0)?;
        let values = shifts.map(|shift| match self {
            Self::Normal => shift + rng.sample::<f64, _>(StandardNormal),
            Self::Heavy => shift + rng.sample(student) / 3f64.sqrt(),
            Self::Errors => f64::from(rng.random::<f64>() < ERROR_RATE + shift * self.scale()),
        });
        Ok(values.collect())
    }
}
