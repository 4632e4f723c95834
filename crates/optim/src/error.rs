//! What can go wrong with an optimizer.

/// A setting or an input that an optimizer refuses. The refused call changes nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{name} must be {range}, not {value}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it may be.
        range: &'static str,
        /// What it was.
        value: f32,
    },
    /// A slice has the wrong length.
    #[error("expected {expected} {what}, but got {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// The length that fits.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// A block has no values, or more than the stated limit.
    #[error("a block of {0:?} is empty, or too large for this optimizer")]
    Block(crate::Block),
    /// The state was saved by an optimizer with another rule or other blocks.
    #[error("the saved state belongs to another rule or another model")]
    OtherState,
    /// SAOSA was shown a NaN or an infinity.
    #[error("a sample or a loss is not finite")]
    NotFinite,
    /// SAOSA was asked to step before it had seen the layers' inputs.
    #[error("SAOSA needs `observe` before its first step")]
    NothingObserved,
}

pub(crate) fn expect_len(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

// Each rule tests for the good case, which NaN never is.

pub(crate) fn positive(name: &'static str, value: f32) -> Result<(), Error> {
    require(value > 0.0 && value.is_finite(), name, "finite and above 0", value)
}

pub(crate) fn not_negative(name: &'static str, value: f32) -> Result<(), Error> {
    require(value >= 0.0 && value.is_finite(), name, "finite and at least 0", value)
}

pub(crate) fn below_one(name: &'static str, value: f32) -> Result<(), Error> {
    require((0.0..1.0).contains(&value), name, "at least 0 and below 1", value)
}

fn require(holds: bool, name: &'static str, range: &'static str, value: f32) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, range, value }) }
}
