//! Tells a stream that is stuck from one that repeats itself by nature.
//!
//! A stuck stretch would shrink the learnt scale, and the noise that follows would then alarm. In
//! a stream of counts or bits, though, long runs are part of the noise.

use crate::Error;
use crate::check::Check;

/// A longer run is stuck, unless runs are common.
const MAX_RUN: u64 = 8;
/// Runs are common when more than this share of new values begin one.
const COMMON: f64 = 1.0 / 16.0;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Repeats {
    previous: f64,
    /// How often `previous` has been repeated.
    run: u64,
    runs: u64,
    /// Repeats that counted as noise.
    learnt: u64,
}

impl Repeats {
    #[inline]
    pub(crate) fn is_new(&self, value: f64) -> bool {
        value != self.previous
    }

    #[inline]
    pub(crate) fn add_new(&mut self, value: f64) {
        (self.previous, self.run) = (value, 0);
    }

    /// Whether to learn from `value`, after learning from `count` others.
    pub(crate) fn add(&mut self, value: f64, count: f64) -> bool {
        if count == 0.0 || self.is_new(value) {
            self.add_new(value);
            return true;
        }
        self.runs = self.runs.saturating_add(u64::from(self.run == 0));
        self.run = self.run.saturating_add(1);
        let common = (self.runs as f64 - 1.0) > COMMON * (count - self.learnt as f64);
        let learn = self.run <= MAX_RUN || common;
        self.learnt = self.learnt.saturating_add(u64::from(learn));
        learn
    }
}

impl Check for Repeats {
    fn check(&self) -> Result<(), Error> {
        self.previous.check()
    }
}
