//! DDM: watches a classifier's error rate climb from the best it has been.

use crate::check::{self, Check, is_non_negative, require};
use crate::{Alarm, Change, Detector, Error};

/// Values that are only counted, after each restart.
const WARM_UP: u64 = 30;

/// The Drift Detection Method (Gama et al., 2004), for a stream of 0 (right) and 1 (wrong).
///
/// With `p` the error rate of the `n` values since the last restart and `s = sqrt(p (1 - p) / n)`,
/// it remembers both from when `p + s` was least. After 30 values, it warns while
/// `p + s > p_min + warning * s_min` and alarms when `p + s > p_min + threshold * s_min`. It sees
/// only rises, dated to the start of the warning. If the first 31 values are all right, `s_min` is
/// zero and the first error alarms: that is the method's own weakness.
///
/// The default alarms on the same values as river's `DDM()`. An update takes constant time and
/// nothing is allocated. Any value but 0 or 1 is [`Error::NotBinary`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct Ddm(#[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))] State);

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct State {
    warning: f64,
    threshold: f64,
    count: u64,
    rate: f64,
    /// `p_min` and `s_min`.
    best: Option<(f64, f64)>,
    /// Values in the present run of warnings.
    warned: u64,
}

impl State {
    fn new(warning: f64, threshold: f64) -> Self {
        Self { warning, threshold, count: 0, rate: 0.0, best: None, warned: 0 }
    }
}

impl Ddm {
    /// Both levels are in standard errors.
    ///
    /// # Errors
    ///
    /// [`Error::Threshold`] or [`Error::Warning`].
    pub fn new(warning: f64, threshold: f64) -> Result<Self, Error> {
        State::new(warning, threshold).checked().map(Self)
    }

    /// Whether the last value left the error rate above the warning level, short of an alarm.
    pub fn is_warning(&self) -> bool {
        self.0.warned > 0
    }
}

impl Default for Ddm {
    /// Warns at 2 standard errors and alarms at 3.
    fn default() -> Self {
        Self(State::new(2.0, 3.0))
    }
}

impl Detector for Ddm {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        // One product, where two comparisons would branch on the unpredictable bit.
        require(check::value(value)? * (1.0 - value) == 0.0, Error::NotBinary)?;
        let state = &mut self.0;
        state.count = state.count.saturating_add(1);
        let share = 1.0 / state.count as f64;
        state.rate += (value - state.rate) * share;
        if state.count <= WARM_UP {
            return Ok(None);
        }

        let error = libm::sqrt(state.rate * (1.0 - state.rate) * share);
        let now = state.rate + error;
        let (p_min, s_min) = state.best.filter(|(p, s)| p + s < now).unwrap_or((state.rate, error));
        state.best = Some((p_min, s_min));
        let warns = now > p_min + state.warning * s_min;
        state.warned = if warns { state.warned.saturating_add(1) } else { 0 };
        let alarm = Alarm { change: Change::Rise, age: Some(state.warned) };
        Ok((now > p_min + state.threshold * s_min).then_some(alarm).inspect(|_| self.reset()))
    }

    fn reset(&mut self) {
        self.0 = State::new(self.0.warning, self.0.threshold);
    }
}

impl Check for State {
    fn check(&self) -> Result<(), Error> {
        require(is_non_negative(self.threshold), Error::Threshold)?;
        require((0.0..=self.threshold).contains(&self.warning), Error::Warning)?;
        let (p_min, s_min) = self.best.unwrap_or_default();
        let shares = [self.rate, p_min, s_min].iter().all(|share| (0.0..=1.0).contains(share));
        require(shares && self.warned <= self.count, Error::State)
    }
}
