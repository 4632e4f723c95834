//! The interface that all detectors share.

use alloc::boxed::Box;

use crate::Error;

/// Watches a stream, one value at a time, for a change in its level.
pub trait Detector {
    /// Takes the next value, and gives an alarm if the stream has changed.
    ///
    /// After an alarm the detector starts afresh, as after [`reset`](Self::reset).
    ///
    /// # Errors
    ///
    /// [`Error::NotFinite`] for NaN or an infinity; [`Error::TooLarge`] past ±1e100. A rejected
    /// value leaves the detector as it was, so the stream can carry on.
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error>;

    /// Forgets every value seen, and keeps the settings.
    fn reset(&mut self);
}

impl<D: Detector + ?Sized> Detector for Box<D> {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        (**self).update(value)
    }

    fn reset(&mut self) {
        (**self).reset();
    }
}

/// The changes that a detector reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Direction {
    /// Only rises.
    Rise,
    /// Only falls.
    Fall,
    /// Rises and falls.
    Both,
}

impl Direction {
    pub(crate) fn includes(self, change: Change) -> bool {
        !matches!((self, change), (Self::Rise, Change::Fall) | (Self::Fall, Change::Rise))
    }
}

/// The way that a stream went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Change {
    /// Its level went up.
    Rise,
    /// Its level went down.
    Fall,
}

impl Change {
    /// The change that a difference, new minus old, stands for.
    pub(crate) fn of(difference: f64) -> Self {
        if difference > 0.0 { Self::Rise } else { Self::Fall }
    }
}

/// A detector's report of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Alarm {
    /// Which way the stream went.
    pub change: Change,
    /// How many accepted values came after the change, counting the one that raised the alarm.
    /// It is an estimate, and `None` from a method that makes none.
    pub age: Option<u64>,
}

impl Alarm {
    /// The index of the first changed value, given the index of the one that raised the alarm.
    ///
    /// Rejected values are not counted, so leave them out of `index` too.
    pub fn onset(&self, index: u64) -> Option<u64> {
        index.checked_sub(self.age?.checked_sub(1)?)
    }
}
