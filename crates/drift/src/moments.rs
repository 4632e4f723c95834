//! The running mean and variance of a stream.

use crate::Error;
use crate::check::{self, Check, is_non_negative, require};

/// Sums taken about the first value.
///
/// That keeps a small spread on a large level precise and a constant stream exact, as Welford's
/// method does, but no update has to wait for the previous one's division.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moments {
    origin: f64,
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    /// Gives the value's offset from the origin.
    #[inline]
    pub(crate) fn add(&mut self, value: f64) -> f64 {
        if self.count == 0.0 {
            core::hint::cold_path();
            self.origin = value;
        }
        self.add_another(value)
    }

    /// As [`Self::add`], when there is a value already.
    #[inline]
    pub(crate) fn add_another(&mut self, value: f64) -> f64 {
        let offset = self.offset(value);
        self.count += 1.0;
        self.sum += offset;
        self.squares += offset * offset;
        offset
    }

    #[inline]
    pub(crate) fn count(&self) -> f64 {
        self.count
    }

    #[inline]
    pub(crate) fn offset(&self, value: f64) -> f64 {
        value - self.origin
    }

    /// The mean's offset from the origin. There must be a value.
    #[inline]
    pub(crate) fn mean_offset(&self) -> f64 {
        self.sum / self.count
    }

    pub(crate) fn mean(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.origin + self.mean_offset())
    }

    /// The sum of squared deviations from the mean. There must be a value.
    pub(crate) fn scatter(&self) -> f64 {
        (self.squares - self.sum * self.mean_offset()).max(0.0)
    }
}

impl Check for Moments {
    fn check(&self) -> Result<(), Error> {
        let whole = is_non_negative(self.count) && libm::trunc(self.count) == self.count;
        // No offset exceeds twice the largest value; the rest is room for rounding.
        let bounded = check::value(self.sum / (4.0 * self.count.max(1.0))).is_ok();
        let empty = self.sum == 0.0 && self.squares == 0.0;
        require(whole && bounded && is_non_negative(self.squares), Error::State)?;
        require(self.count > 0.0 || empty, Error::State)?;
        self.origin.check()
    }
}
