//! The rules for values, settings and saved states.
//!
//! Each rule tests for the good case, because NaN fails every comparison.

use crate::Error;

/// Squares of differences of such values can be summed for ever without overflow.
const MAX_VALUE: f64 = 1e100;

#[inline]
pub(crate) fn value(value: f64) -> Result<f64, Error> {
    if value.abs() <= MAX_VALUE {
        Ok(value)
    } else {
        core::hint::cold_path();
        Err(if value.is_finite() { Error::TooLarge } else { Error::NotFinite })
    }
}

pub(crate) fn significance(level: f64) -> Result<(), Error> {
    require(level > 0.0 && level < 1.0, Error::Significance)
}

#[inline]
pub(crate) fn require(holds: bool, otherwise: Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub(crate) fn is_non_negative(number: f64) -> bool {
    (0.0..f64::INFINITY).contains(&number)
}

/// A part of a detector with rules of its own, which hold whether it was built or loaded.
pub(crate) trait Check: Sized {
    fn check(&self) -> Result<(), Error>;

    fn checked(self) -> Result<Self, Error> {
        self.check().map(|()| self)
    }
}

impl Check for f64 {
    fn check(&self) -> Result<(), Error> {
        value(*self).map(drop)
    }
}

impl<T: Check> Check for Option<T> {
    fn check(&self) -> Result<(), Error> {
        self.as_ref().map_or(Ok(()), T::check)
    }
}

/// For `#[serde(deserialize_with)]`.
#[cfg(feature = "serde")]
pub(crate) fn load<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Check,
{
    T::deserialize(deserializer)?.checked().map_err(serde::de::Error::custom)
}
