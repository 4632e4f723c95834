//! What a detector refuses, and why.

use core::fmt;

/// A value, a setting or a saved state that a detector cannot take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Error {
    /// A value or a level is NaN or infinite.
    NotFinite,
    /// A value or a level lies past ±1e100. The bound keeps sums of squares finite.
    TooLarge,
    /// A detector of error rates was given something other than 0 or 1.
    NotBinary,
    /// The slack (alpha, in the paper's CuSum) is negative or not finite.
    Slack,
    /// A threshold (lambda, in the paper's CuSum) is negative or not finite.
    Threshold,
    /// The warning level is negative, or above the alarm level.
    Warning,
    /// The interval between false alarms is outside 50 to 10¹².
    Interval,
    /// The shift is outside 0.01 to 100 standard deviations.
    Shift,
    /// The significance level is not strictly between 0 and 1.
    Significance,
    /// The number of values between checks is zero.
    Clock,
    /// The recent window is empty, or longer than the older one.
    Window,
    /// A saved detector holds a state that no stream leads to.
    State,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFinite => "the value is NaN or infinite",
            Self::TooLarge => "the value must lie between -1e100 and 1e100",
            Self::NotBinary => "the value must be 0 (right) or 1 (wrong)",
            Self::Slack => "the slack (alpha) must be finite and at least 0",
            Self::Threshold => "the threshold (lambda) must be finite and at least 0",
            Self::Warning => "the warning level must lie between 0 and the alarm level",
            Self::Interval => "the interval between false alarms must be from 50 to 1e12 values",
            Self::Shift => "the shift must be from 0.01 to 100 standard deviations",
            Self::Significance => "the significance level must be above 0 and below 1",
            Self::Clock => "the number of values between checks must be at least 1",
            Self::Window => "the recent window must hold from 1 value to as many as the older one",
            Self::State => "the saved detector's state is damaged",
        })
    }
}

impl core::error::Error for Error {}
