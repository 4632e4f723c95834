//! Neighbouring columns whose relations are watched: by an auto-encoder's error, and pair by pair.

use crate::Error;
use crate::encoder::Encoder;
use crate::gauge::Gauge;
use crate::pairs::Pairs;
use crate::series::Series;
use serde::{Deserialize, Serialize};

/// The most columns in a group. Its cost grows as their square.
pub(crate) const MOST_COLUMNS: usize = 64;
/// A column with no score for this many rows has left, and is no longer a gap.
const ABSENCE: u8 = 24;
/// A row is odd only if its scores are this far from what the auto-encoder makes of them.
const LEAST_ODD_RESIDUAL: f32 = 0.8;
/// It takes this many errors to know how large one may be.
const LEAST_ERRORS: usize = 128;
/// A drift must raise the squared error by this factor, and some column's by this much. Less may
/// come of learning alone.
const LEAST_GROWTH: f32 = 1.5;
const LEAST_EXCESS: f32 = 0.05;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    encoder: Encoder,
    /// The auto-encoder's error, watched like a column.
    error: Series,
    pairs: Pairs,
    members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Member {
    /// Rows since it had a score, up to `ABSENCE`.
    silence: u8,
    /// Its squared residual, over the last few rows and over many.
    recent: f32,
    usual: f32,
}

/// A row whose scores do not fit each other.
pub(crate) struct Misfit {
    pub columns: Vec<usize>,
    pub oddness: f64,
}

impl Group {
    pub(crate) fn new(width: usize, gauge: &Gauge, pair_interval: u64) -> Result<Self, Error> {
        Ok(Self {
            encoder: Encoder::new(width)?,
            error: Series::new(&gauge.patient()),
            pairs: Pairs::new(width, pair_interval)?,
            members: vec![Member { silence: ABSENCE, recent: 0.0, usual: 0.0 }; width],
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.encoder.width() == self.width() && self.pairs.fits(self.width())
    }

    /// Scores a row, and then learns from it if each of its values `is_usual`.
    pub(crate) fn push(
        &mut self,
        scores: &[Option<f32>],
        is_usual: bool,
    ) -> Result<Option<Misfit>, Error> {
        self.pairs.push(scores);
        let has_gaps = self.call_the_roll(scores);
        if scores.iter().flatten().nth(1).is_none() {
            return Ok(None);
        }
        let mut row: Vec<_> = scores.iter().map(|score| score.unwrap_or(0.0)).collect();
        let mut denoised = self.encoder.denoise(&row)?;
        let mut misfit = None;
        if has_gaps {
            // A zero would teach it that columns part when they do not.
            for ((value, score), guess) in row.iter_mut().zip(scores).zip(&denoised) {
                *value = score.unwrap_or(guess.clamp(-3.0, 3.0));
            }
        } else if self.encoder.is_ready() {
            for (residual, score) in denoised.iter_mut().zip(scores) {
                *residual = score.map_or(0.0, |score| (score - *residual).powi(2));
            }
            misfit = self.judge(&denoised);
        }
        if is_usual && !self.error.level.is_stirred(0.4) {
            self.encoder.learn(row)?;
        }
        Ok(misfit)
    }

    /// Notes which columns come and go, and says whether any that is present has a gap.
    fn call_the_roll(&mut self, scores: &[Option<f32>]) -> bool {
        let (mut has_gaps, mut has_changed) = (false, false);
        for (member, score) in self.members.iter_mut().zip(scores) {
            let silence = if score.is_some() { 0 } else { member.silence.min(ABSENCE - 1) + 1 };
            has_changed |= (silence == ABSENCE) != (member.silence == ABSENCE);
            has_gaps |= (1..ABSENCE).contains(&silence);
            member.silence = silence;
        }
        if has_changed {
            self.error.restart(0);
        }
        has_gaps
    }

    /// Watches the error, given each column's squared residual.
    fn judge(&mut self, squares: &[f32]) -> Option<Misfit> {
        let total: f32 = squares.iter().sum();
        // The cube root of a sum of squares is close to normal.
        let reading = self.error.push(total.cbrt().into());
        self.error.spread.alarm = None;
        if self.error.level.alarm.is_some_and(|sign| sign < 0.0) {
            // It has learnt more, which is no drift.
            self.error.restart(2 * LEAST_ERRORS);
        }
        let share = match reading {
            None => 1.0 / 8.0,
            Some(reading) if reading.oddness > 1.0 || self.error.level.is_stirred(0.3) => 0.0,
            Some(_) => 1.0 / 256.0,
        };
        for (member, square) in self.members.iter_mut().zip(squares) {
            member.recent += (square - member.recent) / 24.0;
            member.usual += (square - member.usual) * share;
        }
        let odd = reading
            .filter(|reading| reading.oddness > 1.0 && reading.score > 0.0 && reading.was_calm)?;
        let sizes: Vec<_> = squares.iter().map(|&square| square.into()).collect();
        let is_large = total > LEAST_ODD_RESIDUAL.powi(2);
        (is_large && self.error.learnt() >= LEAST_ERRORS)
            .then(|| Misfit { columns: largest(&sizes, 0.3), oddness: odd.oddness })
    }

    /// If there is an alarm, the rows since the change.
    pub(crate) fn alarm_age(&self) -> Option<usize> {
        self.error.level.alarm.map(|_| self.error.level.age()).or(self.pairs.alarm)
    }

    /// The columns whose relations have changed, if an alarm has held through `fresh` of `rows`.
    pub(crate) fn moved(&self, rows: usize, fresh: usize) -> Vec<usize> {
        let total = |of: fn(&Member) -> f32| self.members.iter().map(of).sum::<f32>();
        let excess: Vec<_> =
            self.members.iter().map(|member| f64::from(member.recent - member.usual)).collect();
        let has_grown = total(|member| member.recent) > LEAST_GROWTH * total(|member| member.usual)
            && excess.iter().any(|&excess| excess > LEAST_EXCESS.into());
        if has_grown && self.error.level.is_confirmed(rows, fresh) {
            largest(&excess, 0.25)
        } else if self.pairs.is_confirmed() {
            largest(&self.pairs.strain(self.width()), 0.5)
        } else {
            Vec::new()
        }
    }

    /// Ends an alarm that came to nothing.
    pub(crate) fn dismiss(&mut self) {
        self.pairs.dismiss();
        if self.error.level.alarm.is_some() {
            self.error.restart(LEAST_ERRORS);
        }
    }

    /// Learns afresh how the columns that have `changed` go with the others.
    pub(crate) fn restart(&mut self, changed: &[bool]) -> Result<(), Error> {
        let was_alarmed = self.alarm_age().is_some();
        if was_alarmed {
            self.encoder.restart()?;
        }
        if was_alarmed || changed.contains(&true) {
            self.error.restart(0);
            let all = vec![true; changed.len()];
            self.pairs.restart(if was_alarmed { &all } else { changed });
        }
        Ok(())
    }
}

/// The places of the positive `sizes` that are at least `share` of the largest.
fn largest(sizes: &[f64], share: f64) -> Vec<usize> {
    let least = share * sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    (0..sizes.len()).filter(|&at| sizes[at] >= least).collect()
}
