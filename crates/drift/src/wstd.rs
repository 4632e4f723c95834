//! WSTD: a rank-sum test of the latest values against those before them.

use crate::check::{self, require};
use crate::ranked::RankedQueue;
use crate::{Alarm, Change, Detector, Direction, Error, normal};

/// The Wilcoxon rank sum test drift detector (de Barros, Hidalgo and de Lima Cabral, 2018).
///
/// At each value it ranks a recent window against an older one, once the older is at least as
/// long. With `r` and `o` their lengths and `R` the recent window's sum of mid-ranks, it alarms if
///
/// ```text
/// z = (R - r (r + o + 1) / 2) / sqrt(r o (r + o + 1) / 12)
/// ```
///
/// is in a watched direction and has a two-sided p-value below `significance`. It gives no onset.
///
/// The method was published for a classifier's errors, 0 or 1. This one takes any values, and since
/// it sees only their order, neither units nor heavy tails affect its false alarms. The variance is
/// not corrected for ties, as in the authors' code, which makes it cautious on bits. A stream
/// without ties needs a smaller `significance` than the default for the same false alarms.
///
/// It holds 16 bytes for each value in its windows. An update is a few binary searches and one move
/// of part of each window.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "saved::Saved", try_from = "saved::Saved"))]
pub struct Wstd {
    settings: Settings,
    /// The square of the least `z` that alarms.
    critical: f64,
    recent: RankedQueue,
    older: RankedQueue,
    /// Pairs of a recent and an older value in which the recent is larger, less those in which it
    /// is smaller. It is twice the numerator of `z`, and an integer, so it does not drift.
    balance: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Settings {
    significance: f64,
    recent: usize,
    older: usize,
    direction: Direction,
}

impl Wstd {
    /// `recent` and `older` are the most values that each window holds.
    ///
    /// # Errors
    ///
    /// [`Error::Significance`] or [`Error::Window`].
    pub fn new(
        significance: f64,
        recent: usize,
        older: usize,
        direction: Direction,
    ) -> Result<Self, Error> {
        check::significance(significance)?;
        require((1..=older).contains(&recent), Error::Window)?;
        Ok(Self::with(Settings { significance, recent, older, direction }))
    }

    fn with(settings: Settings) -> Self {
        let z = normal::inverse_tail(0.5 * settings.significance);
        let (recent, older) = Default::default();
        Self { settings, critical: z * z, recent, older, balance: 0 }
    }

    fn push(&mut self, value: f64) {
        self.balance += self.older.balance(value);
        let Some(aged) = self.recent.push(value, self.settings.recent) else { return };
        self.balance -= self.older.balance(aged) + self.recent.balance(aged);
        if let Some(dropped) = self.older.push(aged, self.settings.older) {
            self.balance += self.recent.balance(dropped);
        }
    }
}

impl Default for Wstd {
    /// For a classifier's errors: significance 0.003, windows of 30 and 4,000, both directions.
    fn default() -> Self {
        Self::with(Settings {
            significance: 0.003,
            recent: 30,
            older: 4000,
            direction: Direction::Both,
        })
    }
}

impl Detector for Wstd {
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        self.push(check::value(value)?);
        let (recent, older) = (self.recent.len() as f64, self.older.len() as f64);
        let balance = self.balance as f64;
        let variance = recent * older * (recent + older + 1.0) / 3.0;
        let change = Change::of(balance);
        let alarms = older >= recent
            && balance * balance > self.critical * variance
            && self.settings.direction.includes(change);
        Ok(alarms.then_some(Alarm { change, age: None }).inspect(|_| self.reset()))
    }

    fn reset(&mut self) {
        self.recent.clear();
        self.older.clear();
        self.balance = 0;
    }
}

/// Only the values are saved. Their order and balance are rebuilt, so they cannot disagree.
#[cfg(feature = "serde")]
mod saved {
    use alloc::vec::Vec;

    use super::{Error, Settings, Wstd, check, require};

    #[derive(serde::Serialize, serde::Deserialize)]
    pub(super) struct Saved {
        settings: Settings,
        values: Vec<f64>,
    }

    impl From<Wstd> for Saved {
        fn from(wstd: Wstd) -> Self {
            Self {
                settings: wstd.settings,
                values: wstd.older.iter().chain(wstd.recent.iter()).collect(),
            }
        }
    }

    impl TryFrom<Saved> for Wstd {
        type Error = Error;

        fn try_from(saved: Saved) -> Result<Self, Error> {
            let Settings { significance, recent, older, direction } = saved.settings;
            let mut wstd = Self::new(significance, recent, older, direction)?;
            require(saved.values.len() <= recent.saturating_add(older), Error::State)?;
            for value in saved.values {
                wstd.push(check::value(value)?);
            }
            Ok(wstd)
        }
    }
}
