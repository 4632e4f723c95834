//! A detector of a lasting change in one stream of scores, with the evidence for it.

use crate::Error;
use limpid_drift::{Change, Cusum, Detector};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// The shifts, in standard deviations, that the two detectors find soonest.
const SHIFT: f64 = 0.5;
const LARGE_SHIFT: f64 = 2.5;
/// Rows whose scores are kept as evidence.
const RECENT_ROWS: usize = 384;
/// Scores are summed in blocks of this many, to see how far they wander.
const BLOCK: u32 = 32;
/// The blocks that the wander is a mean over.
const WANDER_BLOCKS: f64 = 64.0;
/// The error in a baseline from `n` values adds this over `n` to the variance of a long sum.
const YOUTH: f64 = 64.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gauge {
    cusum: Cusum,
    /// Alarms within a few rows of a large shift.
    quick: Option<Cusum>,
    wander: Wander,
    /// What scores are multiplied by, so that their long sums vary no more than independent ones'.
    gain: f64,
    /// The latest rows' scores, times the gain.
    recent: VecDeque<Option<f32>>,
    /// 1 for a rise or -1 for a fall, from an alarm until its verdict.
    pub alarm: Option<f64>,
}

impl Gauge {
    /// Allows one false alarm in `interval` scores.
    pub(crate) fn new(interval: u64) -> Result<Self, Error> {
        let cusum = Cusum::for_scores(interval, SHIFT)?;
        let quick = Some(Cusum::for_scores(10 * interval, LARGE_SHIFT)?);
        Ok(Self {
            cusum,
            quick,
            wander: Wander::default(),
            gain: 1.0,
            recent: VecDeque::new(),
            alarm: None,
        })
    }

    /// A copy that lets a short burst pass.
    pub(crate) fn patient(&self) -> Self {
        Self { quick: None, ..self.clone() }
    }

    /// Takes a row's score, if it has one, against a baseline of `count` values.
    #[inline]
    pub(crate) fn push(&mut self, score: Option<f64>, count: usize) {
        if self.recent.len() >= RECENT_ROWS {
            self.recent.pop_front();
        }
        let Some(score) = score else { return self.recent.push_back(None) };
        if self.wander.scores == 0 {
            // A stream that wanders takes all the longer to show its level.
            let wander = self.wander.variance.max(1.0);
            self.gain = wander.max(1.0 + YOUTH * wander * wander / count as f64).sqrt().recip();
        }
        self.wander.push(score);
        let score = score * self.gain;
        self.recent.push_back(Some(score as f32));
        let quick = self.quick.as_mut().and_then(|quick| quick.update(score).ok()?);
        if let Some(alarm) = self.cusum.update(score).ok().flatten().or(quick) {
            self.alarm = Some(if alarm.change == Change::Rise { 1.0 } else { -1.0 });
        }
    }

    /// Whether an alarm has come, or is `share` of the way there.
    #[inline]
    pub(crate) fn is_stirred(&self, share: f64) -> bool {
        self.alarm.is_some() || self.cusum.progress() > share
    }

    /// The number of latest rows that most likely came after the change that it alarmed at.
    pub(crate) fn age(&self) -> usize {
        let (mut sum, mut count, mut best) = (0.0, 0.0, (0.0, 1));
        for (score, age) in self.recent.iter().rev().zip(1..) {
            let Some(score) = score else { continue };
            (sum, count) = (sum + f64::from(*score) * self.alarm.unwrap_or(1.0), count + 1.0);
            if sum * sum.abs() / count > best.0 {
                best = (sum * sum / count, age);
            }
        }
        best.1
    }

    /// The mean of the latest `rows`' scores, in standard errors.
    pub(crate) fn evidence(&self, rows: usize) -> f64 {
        let (count, mean) = self.mean(0, rows);
        let squares: f64 = self.scores(0, rows).map(|score| (score - mean).powi(2)).sum();
        // A wider spread must not pass for a shift.
        mean * (count / (squares / count).max(1.0)).sqrt()
    }

    /// Whether it alarmed, and the `fresh` latest of `rows` go on as those before them did.
    pub(crate) fn is_confirmed(&self, rows: usize, fresh: usize) -> bool {
        self.alarm.is_some_and(|sign| {
            let (before, after) = (sign * self.mean(fresh, rows).1, sign * self.mean(0, fresh).1);
            after >= (0.4 * before).max(0.5 * SHIFT)
        })
    }

    fn scores(&self, newest: usize, oldest: usize) -> impl Iterator<Item = f64> {
        self.recent.iter().rev().take(oldest).skip(newest).flatten().map(|&score| score.into())
    }

    fn mean(&self, newest: usize, oldest: usize) -> (f64, f64) {
        let (count, sum) = (self.scores(newest, oldest))
            .fold((0.0_f64, 0.0), |(count, sum), score| (count + 1.0, sum + score));
        (count, sum / count.max(1.0))
    }

    /// Drops the evidence, and keeps what it has learnt of the wander.
    pub(crate) fn restart(&mut self) {
        self.cusum.reset();
        self.quick.iter_mut().for_each(Cusum::reset);
        self.recent.clear();
        self.alarm = None;
        (self.wander.scores, self.wander.sum) = (0, 0.0);
    }
}

/// The variance of long sums of scores, over that of independent ones. Seasons, trends and long
/// memory raise it, and would otherwise pass for drift.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Wander {
    variance: f64,
    blocks: f64,
    /// The latest blocks' variances. They wait, so that a change does not hide itself.
    waiting: [f64; 2],
    scores: u32,
    sum: f64,
}

impl Default for Wander {
    fn default() -> Self {
        Self { variance: 1.0, blocks: 2.0, waiting: [1.0; 2], scores: 0, sum: 0.0 }
    }
}

impl Wander {
    #[inline]
    fn push(&mut self, score: f64) {
        (self.scores, self.sum) = (self.scores.saturating_add(1), self.sum + score);
        if self.scores >= BLOCK {
            self.blocks = (self.blocks + 1.0).min(WANDER_BLOCKS);
            // One real change must not blind it to the next.
            let oldest = self.waiting[0].min(9.0 * self.variance.max(1.0));
            self.variance += (oldest - self.variance) / self.blocks;
            self.waiting = [self.waiting[1], self.sum * self.sum / f64::from(BLOCK)];
            (self.scores, self.sum) = (0, 0.0);
        }
    }
}
