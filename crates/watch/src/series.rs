//! One column: its latest values, the baseline learnt from them, and its two gauges.

use crate::Change;
use crate::baseline::Baseline;
use crate::gauge::Gauge;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Values that are only learnt from, at the start and after a drift.
const WARM_UP: usize = 32;
/// The most values that a baseline is learnt from.
const HISTORY: usize = 2048;
/// The newest values stay out of a baseline, since they may be of a change that is not yet found.
const MOST_HELD_BACK: usize = 128;
/// Larger values are clipped, which keeps their differences finite.
const MOST_VALUE: f64 = 1e150;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    /// Values since the last drift, without gaps.
    history: VecDeque<f64>,
    baseline: Option<Baseline>,
    /// Values until the baseline is learnt again.
    due: usize,
    /// The last value or, if that was odd, what was expected in its place.
    previous: f64,
    /// The variance of the next surprise over the usual, which grows while values are passed over.
    doubt: f64,
    /// Whether it has not yet come back from an odd value.
    is_unsettled: bool,
    /// Recent steps down and up.
    steps: [u16; 2],
    /// How it changed at its last drift.
    last_change: Option<Change>,
    pub level: Gauge,
    pub spread: Gauge,
}

/// What a series makes of a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    /// About standard normal.
    pub score: f64,
    /// Above 1 the value is odd.
    pub oddness: f64,
    /// Whether an odd value would be news, and not part of what began before it.
    pub was_calm: bool,
}

impl Series {
    pub(crate) fn new(gauge: &Gauge) -> Self {
        Self {
            history: VecDeque::new(),
            baseline: None,
            due: WARM_UP,
            previous: 0.0,
            doubt: 1.0,
            is_unsettled: false,
            steps: [0; 2],
            last_change: None,
            level: gauge.clone(),
            // Real streams often have a few restless rows.
            spread: gauge.patient(),
        }
    }

    /// Scores a value, and then learns from it. A gap, a counter and the warm-up give no reading.
    #[inline]
    pub(crate) fn push(&mut self, value: f64) -> Option<Reading> {
        let value = value.is_finite().then(|| value.clamp(-MOST_VALUE, MOST_VALUE));
        let read = value.and_then(|value| self.read(value));
        let count = self.learnt();
        self.level.push(read.map(|(_, [level, _])| level), count);
        self.spread.push(read.map(|(_, [_, spread])| spread), count);
        self.learn(value?);
        read.map(|(reading, _)| reading)
    }

    /// The number of values that its baseline was learnt from.
    #[inline]
    pub(crate) fn learnt(&self) -> usize {
        self.baseline.as_ref().map_or(0, |baseline| baseline.count)
    }

    /// The reading, and the scores of the level and the spread.
    #[inline]
    fn read(&mut self, value: f64) -> Option<(Reading, [f64; 2])> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| !self.is_counter()) else {
            self.previous = value;
            return None;
        };
        let &Baseline { centre, memory, offset, .. } = baseline;
        let carried = memory * (self.previous - centre);
        let surprise = value - centre - carried - offset;
        let surprise = if self.doubt > 1.0 { surprise / self.doubt.sqrt() } else { surprise };
        let ((score, spread), oddness) = (baseline.scores(surprise), baseline.oddness(surprise));
        let is_stirred = |share| self.level.is_stirred(share) || self.spread.is_stirred(share);
        let was_calm = !self.is_unsettled && (oddness <= 1.0 || !is_stirred(0.6));
        self.is_unsettled =
            oddness > 1.0 || self.is_unsettled && (score.abs() > 2.0 || is_stirred(0.25));
        // Expecting more of an odd value would make the return from a spike odd too, and would
        // hide a jump in a smooth series after one row.
        (self.previous, self.doubt) = match oddness > 1.0 {
            true => (centre + carried + offset, 1.0 + memory * memory * self.doubt),
            false => (value, 1.0),
        };
        let damped = score.max(-baseline.reach).min(baseline.reach);
        Some((Reading { score: damped, oddness, was_calm }, [score, spread]))
    }

    #[inline]
    fn learn(&mut self, value: f64) {
        if let Some(&last) = self.history.back().filter(|&&last| last != value) {
            let steps = &mut self.steps[usize::from(value > last)];
            *steps = steps.saturating_add(1);
            if *steps >= 1024 {
                self.steps = self.steps.map(|steps| steps / 2);
            }
        }
        if self.history.len() >= HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(value);
        self.due = self.due.saturating_sub(1);
        let count = self.history.len();
        if self.due == 0 && count >= WARM_UP && !self.is_alarmed() {
            let held_back = (count / 3).min(MOST_HELD_BACK).min(count - WARM_UP);
            self.baseline =
                Some(Baseline::learn(&self.history.make_contiguous()[..count - held_back]));
            self.due = if count < HISTORY { count / 6 } else { HISTORY };
        }
    }

    /// Whether it nearly always steps the same way, as clocks and totals do.
    #[inline]
    fn is_counter(&self) -> bool {
        let [down, up] = self.steps;
        up.max(down) >= 6 && up.max(down) / 20 >= up.min(down)
    }

    pub(crate) fn is_alarmed(&self) -> bool {
        self.level.alarm.is_some() || self.spread.alarm.is_some()
    }

    /// Notes a `change` that took `rows` to find, and says whether it is news. A slow one that
    /// follows closely on its like is the same ramp going on.
    pub(crate) fn note(&mut self, change: Change, rows: usize) -> bool {
        let is_again = self.last_change.replace(change) == Some(change);
        !(is_again && rows >= 128 && self.history.len() <= 3 * rows)
    }

    /// Starts afresh, from no more than the latest `kept` values.
    pub(crate) fn restart(&mut self, kept: usize) {
        self.history.drain(..self.history.len().saturating_sub(kept));
        (self.baseline, self.due, self.doubt, self.is_unsettled) = (None, 0, 1.0, false);
        self.level.restart();
        self.spread.restart();
    }
}
