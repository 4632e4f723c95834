//! Learns a stream's level and scale, and turns its values into standard normal scores.
//!
//! While the stream is young, each value is compared with the mean and spread of those before it,
//! and Student's t is mapped to a normal score (Hawkins's self-starting CUSUM). For a Gaussian
//! stream these scores are independent and standard normal from the start, which is why one
//! threshold holds whatever the level and scale. Later, t is all but normal and the estimates
//! hardly move, so they are held for a stretch and the logarithm and root leave the hot path.

use crate::check::{Check, is_non_negative, require};
use crate::moments::Moments;
use crate::repeats::Repeats;
use crate::{Alarm, Change, Error, normal};

/// Values that are only learnt from, after each restart.
pub(crate) const WARM_UP: f64 = 8.0;
/// Values after which estimates are held.
const YOUTH: f64 = 64.0;
/// Estimates are held until the stream has grown by this share.
const STRETCH: f64 = 1.0 / 16.0;
/// Stands in for a scatter of zero, so that no score is 0 / 0.
const MIN_SCATTER: f64 = 1e-280;

/// What a value is compared with, once the stream is no longer young.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    /// The mean at the start of the stretch.
    Held,
    /// The mean of all the values before it.
    Running,
}

/// What the baseline makes of a value.
pub(crate) enum Reading {
    /// There is no scale to measure it by yet.
    Learning,
    /// Its deviation from the level, in standard deviations.
    Score(f64),
    /// The stream began constant and has moved to another level.
    Step(Alarm),
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Baseline {
    margins: Margins,
    moments: Moments,
    /// The held mean, as an offset from the moments' origin.
    mean: f64,
    /// One over the held scale.
    gain: f64,
    /// Values until the held estimates run out.
    left: u32,
    repeats: Repeats,
    /// The value of a constant opening. It gives a level but no scale, so it stays out of the
    /// moments, and what follows is tested against it.
    constant: Option<f64>,
}

/// What the baseline must know of the CUSUM that it feeds, to add no false alarms of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Margins {
    /// The typical number of values on the way to a false alarm.
    climb: f64,
    /// Minus the log-likelihood that each of those values adds.
    surprise: f64,
    /// The score past which a constant opening and what follows differ.
    step: f64,
}

impl Margins {
    pub(crate) fn new(slack: f64, threshold: f64, run_length: f64) -> Self {
        let climb = (threshold / slack).max(1.0);
        let score = slack + threshold / climb;
        Self { climb, surprise: 0.5 * score * score, step: libm::sqrt(2.0 * libm::log(run_length)) }
    }
}

impl Baseline {
    #[inline]
    pub(crate) fn new(margins: Margins) -> Self {
        Self {
            margins,
            moments: Moments::default(),
            mean: 0.0,
            gain: 0.0,
            left: 0,
            repeats: Repeats::default(),
            constant: None,
        }
    }

    #[inline]
    pub(crate) fn reset(&mut self) {
        *self = Self::new(self.margins);
    }

    pub(crate) fn level(&self) -> Option<f64> {
        self.moments.mean().or(self.constant)
    }

    pub(crate) fn scale(&self) -> Option<f64> {
        let count = self.moments.count();
        (count >= WARM_UP).then(|| libm::sqrt(self.moments.scatter() / (count - 1.0)))
    }

    /// The score of an ordinary value within a stretch. Any other value is left for [`Self::read`].
    #[inline]
    pub(crate) fn read_quickly(&mut self, value: f64, level: Level) -> Option<f64> {
        (self.left > 0 && self.repeats.is_new(value)).then(|| {
            let score = self.held_score(value, level);
            self.repeats.add_new(value);
            self.moments.add_another(value);
            self.left -= 1;
            score
        })
    }

    pub(crate) fn read(&mut self, value: f64, level: Level) -> Reading {
        let count = self.moments.count();
        if self.constant == Some(value) {
            if count == 0.0 {
                return Reading::Learning;
            }
            // The stream came back, so the opening was one of its usual values, not a level.
            self.constant = None;
        }
        let reading = if count < WARM_UP {
            Reading::Learning
        } else if count < YOUTH {
            let deviation = self.moments.offset(value) - self.moments.mean_offset();
            Reading::Score(self.student(deviation, 1.0 + 1.0 / count))
        } else {
            if self.left == 0 {
                self.hold(level);
            }
            self.left -= 1;
            Reading::Score(self.held_score(value, level))
        };
        if self.repeats.add(value, count) || count < WARM_UP {
            self.moments.add(value);
        }
        self.follow_constant(value).map_or(reading, Reading::Step)
    }

    /// Notices a constant opening, and later a move away from it.
    fn follow_constant(&mut self, value: f64) -> Option<Alarm> {
        let count = self.moments.count();
        if !(WARM_UP..YOUTH).contains(&count) {
            return None;
        }
        if let Some(constant) = self.constant {
            let gap = self.moments.mean_offset() - self.moments.offset(constant);
            if self.student(gap, 1.0 / count).abs() > self.margins.step {
                return Some(Alarm { change: Change::of(gap), age: Some(count as u64) });
            }
        }
        if count == WARM_UP && self.moments.scatter() == 0.0 {
            *self = Self { constant: Some(value), ..Self::new(self.margins) };
        }
        None
    }

    /// The normal score of a deviation whose variance is `share` times the stream's.
    fn student(&self, deviation: f64, share: f64) -> f64 {
        let scatter = self.moments.scatter().max(MIN_SCATTER);
        normal::from_student(deviation, share * scatter, self.moments.count() - 1.0)
    }

    #[inline]
    fn held_score(&self, value: f64, level: Level) -> f64 {
        let mean = match level {
            Level::Held => self.mean,
            Level::Running => self.moments.mean_offset(),
        };
        (self.moments.offset(value) - mean) * self.gain
    }

    fn hold(&mut self, level: Level) {
        let count = self.moments.count();
        let stretch = count * STRETCH;
        // A held estimate's error is shared by all the values of a climb that fall in its stretch,
        // which makes false alarms likelier. Widening the scale cancels that to first order.
        let (short, long) = (stretch.min(self.margins.climb), stretch.max(self.margins.climb));
        let shared = short * (1.0 - short / (3.0 * long));
        let from_level = match level {
            Level::Held => shared,
            Level::Running => 1.0,
        };
        let widening = 1.0 + (from_level + shared * self.margins.surprise) / count;
        self.mean = self.moments.mean_offset();
        self.gain =
            libm::sqrt((count - 1.0) / (widening * self.moments.scatter().max(MIN_SCATTER)));
        self.left = stretch as u32;
    }
}

impl Check for Baseline {
    fn check(&self) -> Result<(), Error> {
        self.moments.check()?;
        self.repeats.check()?;
        self.constant.check()?;
        let Margins { climb, surprise, step } = self.margins;
        let sizes = [climb, surprise, step, self.gain, self.mean.abs()];
        let count = self.moments.count();
        let held = self.left == 0 || (count >= YOUTH && f64::from(self.left) <= count * STRETCH);
        require(sizes.into_iter().all(is_non_negative) && held, Error::State)
    }
}
