//! The Page-Hinkley test: a CUSUM about the running mean.

use crate::check;
use crate::moments::Moments;
use crate::sums::Sums;
use crate::{Alarm, Detector, Direction, Error};

/// The Page-Hinkley test, for a stream whose scale is known and whose level is not.
///
/// ```text
/// mean = the mean of the values since the last restart, x included
/// rise = max(0, rise + (x - mean) - slack)
/// fall = max(0, fall - (x - mean) - slack)
/// ```
///
/// It alarms when a watched sum exceeds the threshold, and dates the change to when that sum left
/// zero. Libraries differ over this test. Ours has no warm-up and no forgetting, and alarms on the
/// same values as river's `PageHinkley(min_instances=1, delta=slack, threshold=threshold,
/// alpha=1)`. An update takes constant time and nothing is allocated.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PageHinkley {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    moments: Moments,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    sums: Sums,
}

impl PageHinkley {
    /// Both settings are in the stream's units. The best slack is half the shift of interest.
    ///
    /// # Errors
    ///
    /// [`Error::Slack`] or [`Error::Threshold`].
    pub fn new(slack: f64, threshold: f64, direction: Direction) -> Result<Self, Error> {
        Ok(Self { moments: Moments::default(), sums: Sums::new(slack, threshold, direction)? })
    }

    /// The mean of the values since the last restart, if there are any.
    pub fn mean(&self) -> Option<f64> {
        self.moments.mean()
    }
}

impl Detector for PageHinkley {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        let offset = self.moments.add(check::value(value)?);
        Ok(self.sums.add(offset - self.moments.mean_offset()).inspect(|_| self.reset()))
    }

    #[inline]
    fn reset(&mut self) {
        self.moments = Moments::default();
        self.sums.reset();
    }
}
