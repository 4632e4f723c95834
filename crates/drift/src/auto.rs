//! CUSUM and Page-Hinkley that work out their own threshold, level and scale.

use crate::baseline::{Baseline, Level, Margins, Reading, WARM_UP};
use crate::check;
use crate::sums::Sums;
use crate::{Alarm, Detector, Direction, Error, run_length};

/// A CUSUM that learns the stream's level and scale, and gives false alarms at the rate asked for.
///
/// The rate holds for independent Gaussian values at any level, and any scale above 1e-140. Heavy
/// tails or correlation between values raise it.
///
/// - After each restart, 8 values are only learnt from. A change is found sooner the more values
///   came before it.
/// - A change in the direction that is not watched restarts the detector without an alarm, so that
///   the next one is measured from the new level.
/// - A constant stream never alarms. A stretch of one repeated value does not shrink the scale,
///   and is a change only if it lies away from the level.
///
/// As in Page's CUSUM, values are compared with a level that stands still: it is renewed, with the
/// scale, each time the stream has grown by a sixteenth. That makes this the quicker of the two
/// self-calibrating detectors. An update takes constant time and allocates nothing.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct AutoCusum(Auto);

/// A Page-Hinkley test that learns the scale, and gives false alarms at the rate asked for.
///
/// It is [`AutoCusum`] with a level that follows every value, for one more division a value.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct AutoPageHinkley(Auto);

macro_rules! self_calibrating {
    ($name:ident, $level:expr) => {
        impl $name {
            /// Allows one false alarm in `interval` values on average, and is quickest to find a
            /// change of `shift` standard deviations. Other shifts are found too.
            ///
            /// For a shift above 1 the threshold is found by integration, in up to some
            /// milliseconds: clone one detector to watch many streams.
            ///
            /// # Errors
            ///
            /// [`Error::Interval`] outside 50 to 10¹², and [`Error::Shift`] outside 0.01 to 100.
            pub fn new(interval: u64, shift: f64, direction: Direction) -> Result<Self, Error> {
                Auto::new(interval, shift, direction).map(Self)
            }

            /// The level learnt since the last restart, if there was a value.
            pub fn level(&self) -> Option<f64> {
                self.0.baseline.level()
            }

            /// The standard deviation learnt since the last restart, once there is one.
            pub fn scale(&self) -> Option<f64> {
                self.0.baseline.scale()
            }
        }

        impl Detector for $name {
            #[inline(always)]
            fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
                Ok(self.0.update(check::value(value)?, $level))
            }

            fn reset(&mut self) {
                self.0.reset();
            }
        }
    };
}

self_calibrating!(AutoCusum, Level::Held);
self_calibrating!(AutoPageHinkley, Level::Running);

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Auto {
    direction: Direction,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    baseline: Baseline,
    /// Watches both ways, whatever is reported.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    sums: Sums,
}

impl Auto {
    fn new(interval: u64, shift: f64, direction: Direction) -> Result<Self, Error> {
        run_length::check(interval, shift)?;
        let reported = if direction == Direction::Both { 1.0 } else { 0.5 };
        let run_length = reported * interval as f64 - WARM_UP;
        let (slack, threshold) = run_length::design(run_length, shift);
        Ok(Self {
            direction,
            baseline: Baseline::new(Margins::new(slack, threshold, run_length)),
            sums: Sums::new(slack, threshold, Direction::Both)?,
        })
    }

    #[inline(always)]
    fn update(&mut self, value: f64, level: Level) -> Option<Alarm> {
        let alarm = match self.baseline.read_quickly(value, level) {
            Some(score) => self.sums.add(score),
            None => {
                // Lending out a copy lets the compiler keep the original in registers.
                let mut copy = self.clone();
                let alarm = copy.update_slowly(value, level);
                *self = copy;
                alarm
            }
        }?;
        self.reset();
        self.direction.includes(alarm.change).then_some(alarm)
    }

    #[cold]
    fn update_slowly(&mut self, value: f64, level: Level) -> Option<Alarm> {
        match self.baseline.read(value, level) {
            Reading::Learning => None,
            Reading::Score(score) => self.sums.add(score),
            Reading::Step(alarm) => Some(alarm),
        }
    }

    #[inline]
    fn reset(&mut self) {
        self.baseline.reset();
        self.sums.reset();
    }
}
