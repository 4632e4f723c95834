//! Page's pair of cumulative sums, which every CUSUM and Page-Hinkley detector here feeds.

use crate::check::{Check, is_non_negative, require};
use crate::{Alarm, Change, Direction, Error};

const SIDES: [Change; 2] = [Change::Rise, Change::Fall];

/// `S = max(0, S ± deviation - slack)`, with an alarm when `S > threshold`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
// Aligned so that each pair is one vector that never straddles two cache lines.
#[repr(C, align(16))]
pub(crate) struct Sums {
    /// In the order of [`SIDES`].
    sums: [f64; 2],
    /// Values since each sum was last zero. Floats share the sums' vector lanes, so the onset
    /// costs no branch.
    ages: [f64; 2],
    slack: f64,
    threshold: f64,
    direction: Direction,
}

impl Sums {
    pub(crate) fn new(slack: f64, threshold: f64, direction: Direction) -> Result<Self, Error> {
        Self { slack, threshold, direction, sums: [0.0; 2], ages: [0.0; 2] }.checked()
    }

    /// After an alarm, the caller resets the sums along with its own state.
    #[inline]
    pub(crate) fn add(&mut self, deviation: f64) -> Option<Alarm> {
        let steps = [deviation - self.slack, -deviation - self.slack];
        for (side, step) in steps.into_iter().enumerate() {
            let sum = self.sums[side] + step;
            self.sums[side] = if sum > 0.0 { sum } else { 0.0 };
            self.ages[side] = if sum > 0.0 { self.ages[side] + 1.0 } else { 0.0 };
        }
        let [rise, fall] = self.sums;
        let larger = if rise > fall { rise } else { fall };
        if larger > self.threshold {
            core::hint::cold_path();
            return self.cross(0).or_else(|| self.cross(1));
        }
        None
    }

    #[inline]
    fn cross(&mut self, side: usize) -> Option<Alarm> {
        if self.sums[side] <= self.threshold {
            return None;
        }
        // Clearing an unwatched sum keeps the direction out of the hot path.
        self.sums[side] = 0.0;
        let alarm = Alarm { change: SIDES[side], age: Some(self.ages[side] as u64) };
        self.direction.includes(alarm.change).then_some(alarm)
    }

    #[inline]
    pub(crate) fn progress(&self) -> f64 {
        self.sums[0].max(self.sums[1]) / self.threshold.max(f64::MIN_POSITIVE)
    }

    #[inline]
    pub(crate) fn reset(&mut self) {
        self.sums = [0.0; 2];
        self.ages = [0.0; 2];
    }
}

impl Check for Sums {
    fn check(&self) -> Result<(), Error> {
        require(is_non_negative(self.slack), Error::Slack)?;
        require(is_non_negative(self.threshold), Error::Threshold)?;
        let below = self.sums.iter().all(|sum| (0.0..=self.threshold).contains(sum));
        require(below && self.ages.into_iter().all(is_non_negative), Error::State)
    }
}
