//! How samples become a network's inputs.

use crate::noise::{Levels, Measurement, windows};
use crate::picture::Picture;

use limpid_data::image::{Page, Scale};
use serde::{Deserialize, Serialize};

/// A picture with fewer pixels is too small to measure well.
pub(crate) const SMALL: usize = 96 * 96;
/// The factors by which a measured deviation may differ from an expected one, and confirm it.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    sure: [f64; 2],
    doubtful: [f64; 2],
}

impl Tolerance {
    const KNOWN: Self = Self { sure: [0.75, 1.3], doubtful: [0.75, 3.0] };
    const SMALL: [f64; 2] = [0.5, 2.0];

    /// A doubtful picture is measured as if its noise were white, which misses most of a
    /// correlated one.
    pub(crate) fn measured(correlated: bool) -> Self {
        Self { sure: [0.9, 1.1], doubtful: [if correlated { 0.2 } else { 0.9 }, 3.0] }
    }
}

/// How a model scales a picture for its network. It is saved with the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Scaling {
    /// To `(sample - mean) / (2 deviation)`, with each channel's own mean and measured noise.
    MeasuredNoise {
        /// The usual deviation of the training images. It stands for measurements close to it.
        typical: f64,
        /// Whether their noise was correlated between neighbours.
        correlated: bool,
    },
    /// The same, with the deviation of training unless the picture's clearly differs.
    KnownNoise {
        /// The deviation, as a share of the full range.
        sigma: f64,
        /// The full range of the training images.
        range: [f64; 2],
    },
    /// To `(share - centre) / unit`, where `share` runs from 0 to 1 over the full range.
    Range {
        /// The full range of the training images.
        range: [f64; 2],
        /// What becomes 0.
        centre: f64,
        /// What becomes a step of 1.
        unit: f64,
    },
}

impl Scaling {
    /// The deviations of the noise that make a network's step of 1.
    pub const UNIT: f64 = 2.0;

    /// Each channel's scale. `None` for a picture that shows no noise.
    pub(crate) fn scales(self, picture: &Picture, page: &Page) -> Option<Vec<Scale>> {
        let span = |[low, high]: [f64; 2]| high - low;
        let measured =
            || Some(Levels::measure(&windows(picture, page))?.measurement(span(picture.range)));
        let deviations = match self {
            Self::MeasuredNoise { typical, correlated } => {
                settle(picture, measured(), &[typical], Tolerance::measured(correlated))
            }
            Self::KnownNoise { sigma, range } => {
                let ranges = [fitting_range(range, picture, page), picture.range];
                settle(
                    picture,
                    measured(),
                    &ranges.map(|range| sigma * span(range)),
                    Tolerance::KNOWN,
                )
            }
            Self::Range { range, centre, unit } => {
                let range = fitting_range(range, picture, page);
                let scale =
                    Scale { offset: range[0] + centre * span(range), unit: unit * span(range) };
                return Some(vec![scale; picture.shape.channels]);
            }
        };
        Some(by_noise(&picture.means, &deviations?))
    }

    pub(crate) fn follows_noise(self) -> bool {
        !matches!(self, Self::Range { .. })
    }

    pub(crate) fn is_valid(self) -> bool {
        let positive = |value: f64| value.is_normal() && value > 0.0;
        match self {
            Self::MeasuredNoise { typical, .. } => positive(typical),
            Self::KnownNoise { sigma, range: [low, high] } => {
                positive(sigma) && positive(high - low)
            }
            Self::Range { range: [low, high], unit, .. } => positive(unit) && positive(high - low),
        }
    }
}

pub(crate) fn by_noise(means: &[f64], deviations: &[f64]) -> Vec<Scale> {
    means
        .iter()
        .zip(deviations)
        .map(|(&offset, deviation)| Scale { offset, unit: Scaling::UNIT * deviation })
        .collect()
}

/// The first `expected` deviation that the `measured` ones confirm, or else those.
pub(crate) fn settle(
    picture: &Picture,
    measured: Option<Measurement>,
    expected: &[f64],
    tolerance: Tolerance,
) -> Option<Vec<f64>> {
    let all = |&deviation: &f64| vec![deviation; picture.shape.channels];
    let Some(Measurement { deviations: measured, doubtful, .. }) = measured else {
        // No block fits in a sliver, so it gets the benefit of the doubt if it varies enough.
        let sliver = picture.shape.height.min(picture.shape.width) < 8;
        let possible =
            |&&deviation: &&f64| sliver && 1.5 * deviation < picture.range[1] - picture.range[0];
        return expected.first().filter(possible).map(all);
    };
    let [mut low, mut high] = if doubtful { tolerance.doubtful } else { tolerance.sure };
    if picture.pixels() < SMALL {
        (low, high) = (low.min(Tolerance::SMALL[0]), high.max(Tolerance::SMALL[1]));
    }
    let confirmed = expected
        .iter()
        .find(|&expected| measured.iter().all(|one| (low..=high).contains(&(one / expected))));
    Some(confirmed.map_or(measured, all))
}

/// The full range, where the samples' type or values settle it: 8 bits or fewer, and floats that
/// lie from 0 to 1.
pub(crate) fn fixed_range(page: &Page, [low, high]: [f64; 2]) -> Option<[f64; 2]> {
    match page.depth_range().map(|range| range.into_inner()) {
        Some((least, most)) => (most - least <= 255.0).then_some([least, most]),
        None => (low >= 0.0 && high <= 1.0).then_some([0.0, 1.0]),
    }
}

/// The full range of a noisy picture, for a model whose training images had the range `trained`.
/// Noise widens a range, and one picture may use little of it, so the picture's own comes last.
fn fitting_range(trained: [f64; 2], picture: &Picture, page: &Page) -> [f64; 2] {
    let [low, high] = picture.range;
    let fits = |&[least, most]: &[f64; 2]| {
        let span = most - least;
        low >= least - 2.0 * span && high <= most + 2.0 * span && high - low >= span / 64.0
    };
    let narrow = page.depth_range().and_then(|_| fixed_range(page, picture.range));
    let usual = page.depth_range().is_none().then_some([[0.0, 1.0], [0.0, 255.0]]);
    let mut candidates = [trained].into_iter().chain(usual.into_iter().flatten());
    narrow.or_else(|| candidates.find(fits)).unwrap_or(picture.range)
}
