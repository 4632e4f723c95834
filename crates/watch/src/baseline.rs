//! What is usual for one column. It turns values into scores that are about independent and
//! standard normal, which is what the detectors are calibrated for.

use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_1_SQRT_2;

/// No score is larger, so that it takes a run of rows to show a drift.
pub(crate) const MOST_SCORE: f64 = 3.5;
/// Quantiles are kept at normal scores this far apart.
const KNOT_STEP: f64 = 0.25;
/// The limit of usual values, in multiples of the tail's distance from the median. It makes 5.5
/// standard deviations of a normal column.
const LIMIT: f64 = 2.5;
/// How much further than the 85th percentile a normal column's tail lies.
const NORMAL_TAIL: f64 = 2.11;
/// A heavier tail moves the limit out by this power of the excess, up to `MOST_WIDENING` times.
const TAIL_POWER: f64 = 4.5;
const MOST_WIDENING: f64 = 30.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The values that it was learnt from.
    pub count: usize,
    pub centre: f64,
    /// The share of a value's distance from the centre that stays in the next one.
    pub memory: f64,
    /// The median of what `memory` leaves unexplained. A surprise is measured from it.
    pub offset: f64,
    /// The most that its score counts beside other columns'. It is less where most values are
    /// equal, since a rare flag would always seem to misfit.
    pub reach: f64,
    /// Distinct surprises in rising order, each with its normal score.
    knots: Vec<(f64, f64)>,
    /// The sizes past which a negative and a positive surprise are odd.
    limits: [f64; 2],
    level: Scale,
    spread: Scale,
}

impl Baseline {
    /// `values` are finite, in the stream's order, and at least 8.
    pub(crate) fn learn(values: &[f64]) -> Self {
        let (centre, memory) = centre_and_memory(values);
        let unexplained = |pair: &[f64]| pair[1] - centre - memory * (pair[0] - centre);
        let mut surprises: Vec<_> = values.windows(2).map(unexplained).collect();
        surprises.sort_unstable_by(f64::total_cmp);
        let offset = quantile(&surprises, 0.5);
        surprises.iter_mut().for_each(|surprise| *surprise -= offset);

        // Rounding in the last digits is no change.
        let least = (1e-12 * centre.abs()).max(1e-150);
        let [low, high] = [-1.0, 1.0].map(|side| limit(&surprises, side));
        let ties = surprises.iter().filter(|&&surprise| surprise == 0.0).count() as f64
            / surprises.len() as f64;
        let mut baseline = Self {
            count: values.len(),
            centre,
            memory,
            offset,
            reach: MOST_SCORE * (1.0 - (ties - 0.5) / 0.375).clamp(0.2, 1.0),
            knots: knots(&surprises),
            limits: [low.max(0.3 * high).max(least), high.max(0.3 * low).max(least)],
            level: Scale::default(),
            spread: Scale::default(),
        };
        let points = surprises.len().min(256);
        let normals: Vec<_> = (0..points)
            .map(|point| {
                baseline.normal(surprises[(2 * point + 1) * surprises.len() / (2 * points)])
            })
            .collect();
        // The floors keep a rare value among ties from counting for more than its rank.
        baseline.level = Scale::of(normals.iter().copied(), 0.7);
        baseline.spread = Scale::of(normals.iter().map(|normal| normal.abs().sqrt()), 0.33);
        baseline
    }

    /// A surprise as a score of the level, and as one of the spread.
    #[inline]
    pub(crate) fn scores(&self, surprise: f64) -> (f64, f64) {
        let normal = self.normal(surprise);
        // The root of a normal score's size is all but symmetric.
        (self.level.score(normal), self.spread.score(normal.abs().sqrt()))
    }

    /// The size of a surprise, where 1 is the limit of the usual.
    #[inline]
    pub(crate) fn oddness(&self, surprise: f64) -> f64 {
        surprise.abs() / self.limits[usize::from(surprise > 0.0)]
    }

    /// The normal score of the same rank.
    #[inline]
    fn normal(&self, surprise: f64) -> f64 {
        if self.knots.len() < 2 {
            return if self.oddness(surprise) > 1.0 { MOST_SCORE.copysign(surprise) } else { 0.0 };
        }
        let inner = &self.knots[1..self.knots.len() - 1];
        // Counting is quicker than a binary search, whose steps wait for each other.
        let at = inner.iter().filter(|&&(knot, _)| knot <= surprise).count();
        let ((low, low_score), (high, high_score)) = (self.knots[at], self.knots[at + 1]);
        let score = low_score + (high_score - low_score) * ((surprise - low) / (high - low));
        score.clamp(-MOST_SCORE, MOST_SCORE)
    }
}

/// The median, and the correlation of neighbours if it is clearly above zero.
fn centre_and_memory(values: &[f64]) -> (f64, f64) {
    let mut copy = values.to_vec();
    let mut rank = |at: usize| *copy.select_nth_unstable_by(at, f64::total_cmp).1;
    let (count, cut) = (values.len(), values.len().div_ceil(100));
    let (centre, low, high) = (rank(count / 2), rank(cut), rank(count - 1 - cut));
    // Clipping keeps a few spikes from hiding the correlation.
    for (clipped, value) in copy.iter_mut().zip(values) {
        *clipped = (value.max(low).min(high) - centre) / (high - low).max(f64::MIN_POSITIVE);
    }
    let mean = copy.iter().sum::<f64>() / count as f64;
    let (scatter, steps) = copy.windows(2).fold((0.0, 0.0), |(scatter, steps), pair| {
        (scatter + (pair[1] - mean).powi(2), steps + (pair[1] - pair[0]).powi(2))
    });
    let correlation: f64 = 1.0 - 0.5 * steps / scatter;
    // A short series always seems less correlated than it is.
    let unbiased = correlation + (1.0 + 3.0 * correlation) / count as f64;
    let is_clear = unbiased > (2.0 / (count as f64).sqrt()).max(0.1);
    // Until the series has shown that it comes back, it may be a random walk.
    let may_roam = unbiased > 0.5 && (1.0 - unbiased) * (count as f64) < 20.0;
    (
        centre,
        if may_roam {
            1.0
        } else if is_clear {
            unbiased
        } else {
            0.0
        },
    )
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((share * sorted.len() as f64) as usize).min(sorted.len() - 1)]
}

fn knots(sorted: &[f64]) -> Vec<(f64, f64)> {
    let share = |score: f64| 0.5 * libm::erfc(-score * FRAC_1_SQRT_2);
    let scores = (-10..=10).map(|step| f64::from(step) * KNOT_STEP);
    // The outermost value may be a spike, so it makes no knot.
    let seen = scores.filter(|score| share(-score.abs()) * sorted.len() as f64 >= 1.0);
    let points: Vec<_> = seen.map(|score| (quantile(sorted, share(score)), score)).collect();
    // Tied values get the mean score of the ranks that they fill.
    let merge = |tied: &[(f64, f64)]| {
        let weight = |&(_, score): &(f64, f64)| (-0.5 * score * score).exp();
        let total: f64 = tied.iter().map(|point| weight(point) * point.1).sum();
        (tied[0].0, total / tied.iter().map(weight).sum::<f64>())
    };
    points.chunk_by(|a, b| a.0 == b.0).map(merge).collect()
}

/// The size past which a surprise on this side, -1 or 1, is odd. It is extrapolated from the tail's
/// shape, and leaves out the outermost half percent so that spikes do not hide later ones.
fn limit(sorted: &[f64], side: f64) -> f64 {
    let count = sorted.len();
    let outermost = |rank: usize| sorted[if side < 0.0 { rank } else { count - 1 - rank }].abs();
    let ranks = count.div_ceil(200)..=count.div_ceil(40);
    let tail = ranks.clone().map(outermost).sum::<f64>() / ranks.count() as f64;
    if tail == 0.0 {
        // Nearly constant: what has come twice is not odd.
        return 1.5 * outermost(1);
    }
    let doubt = 2.0 / (count as f64).sqrt();
    let excess = (tail / outermost(count * 15 / 100) / NORMAL_TAIL).ln() - doubt;
    let widening = (TAIL_POWER * excess.max(0.0)).exp().min(MOST_WIDENING);
    LIMIT * tail * widening * (doubt + 16.0 / count as f64).exp()
}

/// Gives scores a mean of 0 and a variance of at most 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Scale {
    mean: f64,
    gain: f64,
}

impl Scale {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone, least_deviation: f64) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        Self { mean, gain: variance.sqrt().max(least_deviation).recip() }
    }

    #[inline]
    fn score(self, value: f64) -> f64 {
        (value - self.mean) * self.gain
    }
}
