//! Page's CUSUM about a known level.

use crate::check;
use crate::sums::Sums;
use crate::{Alarm, Detector, Direction, Error, run_length};

/// Page's CUSUM (1954), for a stream whose proper level is known.
///
/// ```text
/// rise = max(0, rise + (x - level) - slack)
/// fall = max(0, fall - (x - level) - slack)
/// ```
///
/// It alarms when a watched sum exceeds the threshold, and dates the change to when that sum left
/// zero. The level stays, so a lasting shift alarms again and again. An update takes constant time
/// and nothing is allocated.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Cusum {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    level: f64,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    sums: Sums,
}

impl Cusum {
    /// All settings are in the stream's units. The best slack is half the shift of interest.
    ///
    /// # Errors
    ///
    /// [`Error::Slack`], [`Error::Threshold`], or that of a bad value for `level`.
    pub fn new(
        level: f64,
        slack: f64,
        threshold: f64,
        direction: Direction,
    ) -> Result<Self, Error> {
        Ok(Self { level: check::value(level)?, sums: Sums::new(slack, threshold, direction)? })
    }

    /// Watches standard normal scores both ways, with one false alarm in `interval` values on
    /// average. It is quickest to find a change of `shift`.
    ///
    /// # Errors
    ///
    /// [`Error::Interval`] outside 50 to 10¹², and [`Error::Shift`] outside 0.01 to 100.
    pub fn for_scores(interval: u64, shift: f64) -> Result<Self, Error> {
        run_length::check(interval, shift)?;
        let (slack, threshold) = run_length::design(interval as f64, shift);
        Self::new(0.0, slack, threshold, Direction::Both)
    }

    /// How near an alarm is: the larger sum as a share of the threshold, from 0 to 1.
    #[inline]
    pub fn progress(&self) -> f64 {
        self.sums.progress()
    }
}

impl Detector for Cusum {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        Ok(self.sums.add(check::value(value)? - self.level).inspect(|_| self.reset()))
    }

    #[inline]
    fn reset(&mut self) {
        self.sums.reset();
    }
}
