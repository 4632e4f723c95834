//! What can go wrong, and the input checks that the samplers share.

use alloc::{collections::TryReserveError, vec::Vec};
use core::fmt;

/// Why a call was refused. A refused call leaves its sampler as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// There are no items.
    Empty,
    /// Every weight is zero.
    AllZero,
    /// A weight is NaN, infinite or negative.
    InvalidWeight {
        /// The item that it was meant for.
        index: usize,
    },
    /// A loss is NaN, infinite or negative.
    InvalidLoss {
        /// Its place in the batch.
        position: usize,
    },
    /// A [`Rule`](crate::Rule) gave a score that is not between 0 and 1e100.
    InvalidScore {
        /// Its place in the batch.
        position: usize,
    },
    /// A setting is outside its range.
    InvalidSetting {
        /// The argument's name.
        name: &'static str,
        /// What it must be.
        expected: &'static str,
    },
    /// The weights would add up to more than 1e308.
    Overflow,
    /// No item has this index.
    OutOfRange {
        /// The index given.
        index: usize,
        /// The number of items.
        len: usize,
    },
    /// Two slices that go together differ in length.
    LengthMismatch {
        /// The length of the first.
        expected: usize,
        /// The length of the second.
        found: usize,
    },
    /// The memory for this many items could not be allocated.
    OutOfMemory,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("there are no items to draw from"),
            Self::AllZero => f.write_str("every weight is zero; at least one must be positive"),
            Self::InvalidWeight { index } => {
                write!(f, "the weight of item {index} is NaN, infinite or negative")
            }
            Self::InvalidLoss { position } => {
                write!(f, "loss {position} of the batch is NaN, infinite or negative")
            }
            Self::InvalidScore { position } => {
                write!(f, "the score for loss {position} of the batch is not between 0 and 1e100")
            }
            Self::InvalidSetting { name, expected } => write!(f, "{name} must be {expected}"),
            Self::Overflow => f.write_str("the weights add up to more than 1e308; scale them down"),
            Self::OutOfRange { index, len } => {
                write!(f, "index {index} is out of range for {len} items")
            }
            Self::LengthMismatch { expected, found } => {
                write!(f, "expected {expected} values, one for each item, but found {found}")
            }
            Self::OutOfMemory => f.write_str("there is not enough memory for this many items"),
        }
    }
}

impl core::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// Whether `value` is finite and not negative. It tests for the good case, so NaN fails.
#[inline]
pub(crate) fn is_magnitude(value: f64) -> bool {
    (0.0..=f64::MAX).contains(&value)
}

/// Returns the weight with -0 turned into 0, so that weights order as their bits do.
#[inline]
pub(crate) fn check_weight(index: usize, weight: f64) -> Result<f64, Error> {
    if is_magnitude(weight) { Ok(weight.abs()) } else { Err(Error::InvalidWeight { index }) }
}

#[inline]
pub(crate) fn check_index(index: usize, len: usize) -> Result<(), Error> {
    if index < len { Ok(()) } else { Err(Error::OutOfRange { index, len }) }
}

#[inline]
pub(crate) fn check_lengths(expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}

pub(crate) fn check_setting(name: &'static str, value: f64) -> Result<(), Error> {
    let expected = "finite and not negative";
    if is_magnitude(value) { Ok(()) } else { Err(Error::InvalidSetting { name, expected }) }
}

/// Makes room for `len` elements in all, with an error where `Vec` would panic or abort.
pub(crate) fn make_room<T>(vec: &mut Vec<T>, len: usize) -> Result<(), Error> {
    Ok(vec.try_reserve(len.saturating_sub(vec.len()))?)
}
