//! ADWIN: looks for a cut of the window whose two sides differ in mean.

use crate::check::{self, Check, require};
use crate::histogram::Histogram;
use crate::moments::Moments;
use crate::{Alarm, Change, Detector, Direction, Error};

/// The fewest values on each side of a cut.
const MIN_SIDE: f64 = 5.0;

/// Adaptive windowing (Bifet and Gavaldà, 2007), which needs no shift to be named.
///
/// Every `clock` values it tries each bucket boundary as a cut of the `n` values since the last
/// restart, into `n0` older and `n1` newer ones, and alarms when their means differ by more than
///
/// ```text
/// sqrt(2 m variance d) + 2 m d / 3,    m = 1/(n0 - 4) + 1/(n1 - 4),    d = ln(2 ln(n) / delta)
/// ```
///
/// The change is dated to the cut that passes its bound by the largest factor. The second term
/// assumes values that span about 1, so ADWIN is slow on a stream with a much smaller scale.
///
/// The default alarms on the same values as river's `ADWIN()`, and like it drops the whole window
/// after an alarm. Memory is O(clock + log n) and a check takes as long; an update between checks
/// takes constant time.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct Adwin(#[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))] State);

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct State {
    delta: f64,
    clock: u32,
    direction: Direction,
    since_check: u32,
    moments: Moments,
    /// Holds offsets from the moments' origin.
    histogram: Histogram,
}

impl Adwin {
    /// A smaller `delta` gives fewer false alarms. A smaller `clock`, the number of values between
    /// checks, gives earlier alarms for more work.
    ///
    /// # Errors
    ///
    /// [`Error::Significance`] or [`Error::Clock`].
    pub fn new(delta: f64, clock: u32, direction: Direction) -> Result<Self, Error> {
        State { delta, clock, direction, ..Self::default().0 }.checked().map(Self)
    }
}

impl Default for Adwin {
    /// Delta 0.002, a check every 32 values, and both directions.
    fn default() -> Self {
        Self(State {
            delta: 0.002,
            clock: 32,
            direction: Direction::Both,
            since_check: 0,
            moments: Moments::default(),
            histogram: Histogram::default(),
        })
    }
}

impl Detector for Adwin {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        let state = &mut self.0;
        state.histogram.push(state.moments.add(check::value(value)?));
        state.since_check += 1;
        if state.since_check < state.clock {
            return Ok(None);
        }
        // A change that is not watched for restarts the window too: it no longer has one mean.
        let direction = state.direction;
        let alarm = state.look().inspect(|_| self.reset());
        Ok(alarm.filter(|alarm| direction.includes(alarm.change)))
    }

    fn reset(&mut self) {
        self.0.since_check = 0;
        self.0.moments = Moments::default();
        self.0.histogram.clear();
    }
}

impl State {
    fn look(&mut self) -> Option<Alarm> {
        self.since_check = 0;
        self.histogram.merge();
        let count = self.moments.count();
        if count <= 2.0 * MIN_SIDE {
            return None;
        }
        let mean = self.moments.mean_offset();
        let rarity = libm::log(2.0 * libm::log(count) / self.delta);
        let spread = 2.0 * rarity * self.moments.scatter() / count;

        let (mut best, mut alarm) = (1.0, None);
        self.histogram.for_each_cut(|newer, sum| {
            let older = count - newer;
            let excess = sum - mean * newer;
            // The bound's first term alone, with m rounded down, rules out nearly every cut
            // without a division or a root.
            if excess * excess * count > spread * older * newer && older.min(newer) >= MIN_SIDE {
                let m = 1.0 / (older - MIN_SIDE + 1.0) + 1.0 / (newer - MIN_SIDE + 1.0);
                let bound = libm::sqrt(m * spread) + 2.0 / 3.0 * m * rarity;
                let factor = excess.abs() * count / (older * newer * bound);
                if factor > best {
                    best = factor;
                    alarm = Some(Alarm { change: Change::of(excess), age: Some(newer as u64) });
                }
            }
        });
        alarm
    }
}

impl Check for State {
    fn check(&self) -> Result<(), Error> {
        check::significance(self.delta)?;
        require(self.clock > 0, Error::Clock)?;
        require(self.since_check < self.clock, Error::State)?;
        self.moments.check()?;
        self.histogram.check(self.moments.count())
    }
}
