//! Telling noise from texture.
//!
//! Blocks are binned by brightness, and the flattest of each bin show its noise. Even those hold
//! some texture. Noise is the same everywhere and texture is not, so the energy's growth from the
//! flattest blocks to the next tells how much of it to discount.

use super::blocks::{Block, Blocks, SIDE, Spectrum, band, frequency};
use crate::rank::median;
use std::ops::Range;

/// Bright bins are narrow, since microscope images are mostly dark.
const BIN_EDGES: [f32; 11] = [0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.95, 0.98, 1.0];
const FEWEST_IN_BIN: usize = 48;
const BANDS: [Range<usize>; 4] = [1..3, 3..5, 5..8, 8..15];

/// One plane's noise.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    pub variance: Line,
    /// The variance's mean over the plane.
    pub mean_variance: f32,
    /// Even the flattest blocks are textured, so the variance may be far too high.
    pub doubtful: bool,
    /// The power at each frequency, with a mean of 1. `None` for white noise.
    pub(super) spectrum: Option<Spectrum>,
}

/// Variance against brightness: read noise, plus shot noise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub at_zero: f32,
    pub slope: f32,
    pub floor: f32,
}

impl Line {
    #[inline(always)]
    pub(crate) fn at(self, brightness: f32) -> f32 {
        (self.at_zero + self.slope * brightness).max(self.floor)
    }
}

/// The mean of some blocks.
struct Group {
    count: usize,
    brightness: f32,
    energies: Spectrum,
    /// The variance of its blocks' energies in the middle band, over that of Gaussian noise.
    dispersion: f32,
}

/// What the spectrum of the flattest blocks looks like.
enum Verdict {
    White,
    Coloured(Box<Spectrum>),
    Texture,
}

impl Estimate {
    /// `None` if next to no block shows noise.
    pub(crate) fn of(planes: &[Blocks]) -> Option<Self> {
        let live: Vec<_> = planes.iter().flat_map(|blocks| &blocks.live).collect();
        if live.is_empty() || live.len() * 32 < planes.iter().map(|blocks| blocks.seen).sum() {
            return None;
        }
        let mut bins = bins(&live);
        let mut groups = |key: fn(&Block) -> f32| -> Vec<[Group; 2]> {
            let pairs = bins.iter_mut().map(|bin| flattest(bin, key));
            pairs.filter(|[flat, _]| band(&flat.energies, 3..15) > 0.0).collect()
        };
        let by_ring = groups(|block| block.ring);
        let (spectrum, doubtful) = match judge(&by_ring) {
            Verdict::White => (None, false),
            Verdict::Coloured(spectrum) => (Some(*spectrum), false),
            Verdict::Texture => (None, true),
        };
        let levels: Vec<_> = match &spectrum {
            Some(spectrum) => {
                let kept = noise_share(&by_ring, 3..8);
                let level = |flat: &Group| {
                    band(&std::array::from_fn(|at| flat.energies[at] / spectrum[at]), 3..8)
                };
                by_ring
                    .iter()
                    .map(|[flat, _]| (flat.count, flat.brightness, kept * level(flat)))
                    .collect()
            }
            None => {
                // White noise at high frequencies is independent of the block's own at low ones.
                let groups = groups(|block| block.ring + block.texture);
                let kept = noise_share(&groups, 8..15);
                groups
                    .iter()
                    .map(|[flat, _]| {
                        (flat.count, flat.brightness, kept * band(&flat.energies, 8..15))
                    })
                    .collect()
            }
        };
        let variance = fit(&levels)?;
        let total: f64 = live.iter().map(|block| f64::from(variance.at(block.mean))).sum();
        let mean_variance = (total / live.len() as f64) as f32;
        mean_variance.is_normal().then_some(Self { variance, mean_variance, doubtful, spectrum })
    }
}

fn bins<'a>(blocks: &[&'a Block]) -> Vec<Vec<&'a Block>> {
    let mut sorted: Vec<_> = blocks.iter().map(|&block| (block.mean, block)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut bins, mut start) = (Vec::new(), 0);
    for edge in BIN_EDGES {
        let end = (edge * blocks.len() as f32) as usize;
        if end == blocks.len() || (end - start).min(blocks.len() - end) >= FEWEST_IN_BIN {
            bins.push(sorted[start..end].iter().map(|entry| entry.1).collect());
            start = end;
        }
    }
    bins
}

/// The flattest quarter of `bin`, and the third after it.
fn flattest(bin: &mut [&Block], key: fn(&Block) -> f32) -> [Group; 2] {
    bin.sort_by_cached_key(|block| key(block).to_bits());
    let (first, second) = (bin.len().div_ceil(4), (bin.len() * 3).div_ceil(5));
    [&bin[..first], &bin[first.min(second - 1)..second]].map(|blocks| {
        let mut group = Group {
            count: blocks.len(),
            brightness: 0.0,
            energies: [0.0; SIDE * SIDE],
            dispersion: 0.0,
        };
        let share = 1.0 / blocks.len() as f32;
        for block in blocks {
            group.brightness += share * block.mean;
            group
                .energies
                .iter_mut()
                .zip(&block.energies)
                .for_each(|(mean, energy)| *mean += share * energy);
        }
        let middle: Vec<_> =
            (0..SIDE * SIDE).filter(|&at| BANDS[2].contains(&frequency(at))).collect();
        for block in blocks {
            let relative: f32 =
                middle.iter().map(|&at| block.energies[at] / group.energies[at] - 1.0).sum();
            group.dispersion += share * relative * relative / (2 * middle.len()) as f32;
        }
        group
    })
}

/// How much more energy the second group of a bin has than the flattest.
fn growth(groups: &[[Group; 2]], frequencies: Range<usize>) -> f32 {
    let energy = |group: &Group| band(&group.energies, frequencies.clone());
    median(groups.iter().map(|[flat, next]| energy(next) / energy(flat))) - 1.0
}

/// The share of the flattest blocks' energy that is noise. A little growth is chance.
fn noise_share(groups: &[[Group; 2]], frequencies: Range<usize>) -> f32 {
    1.0 / (1.0 + 2.0 * (growth(groups, frequencies) - 0.1).max(0.0))
}

fn judge(groups: &[[Group; 2]]) -> Verdict {
    let relative = |[flat, _]: &[Group; 2]| {
        let level = band(&flat.energies, 3..15);
        flat.energies.map(|energy| energy / level)
    };
    let spectra: Vec<_> = groups.iter().map(relative).collect();
    let mut spectrum: Spectrum =
        std::array::from_fn(|at| median(spectra.iter().map(|spectrum| spectrum[at])));
    let measured = BANDS.map(|frequencies| band(&spectrum, frequencies));
    let mut noise: [f32; 4] =
        std::array::from_fn(|at| measured[at] * noise_share(groups, BANDS[at].clone()));
    // A picture's spectrum falls too, but less steeply at the top, and its energy is uneven.
    let (fall, steep) = (noise[2] / noise[3], measured[2] > 5.5 * measured[3]);
    let (most_growth, most_dispersion) = if steep { (0.5, 2.8) } else { (0.35, 1.45) };
    let even = median(groups.iter().map(|[flat, _]| flat.dispersion)) < most_dispersion;
    if growth(groups, BANDS[2].clone()) > most_growth || (fall > 1.4 && !even) {
        return Verdict::Texture;
    }
    // At the bottom the picture drowns the noise, which rises no faster than blurred noise does.
    noise[1] = noise[1].min(noise[2] * fall.powf(0.62)).max(noise[2].min(measured[1]));
    noise[0] = noise[0].min(noise[1] * fall.powf(0.4)).max(noise[1].min(measured[0]));
    for (at, power) in spectrum.iter_mut().enumerate() {
        let band = BANDS.iter().position(|band| band.contains(&frequency(at))).unwrap_or(0);
        *power = (*power * noise[band] / measured[band]).max(1e-4 * noise[0]);
    }
    spectrum[0] = (spectrum[1] + spectrum[SIDE]) / 2.0;
    let mean = band(&spectrum, 0..15);
    if fall > 1.4 && mean.is_normal() {
        Verdict::Coloured(Box::new(spectrum.map(|power| power / mean)))
    } else {
        Verdict::White
    }
}

/// A line through points of weight, brightness and variance, robust in relative error.
fn fit(points: &[(usize, f32, f32)]) -> Option<Line> {
    let least =
        points.iter().map(|point| point.2).reduce(f32::min).filter(|least| least.is_normal())?;
    let mut line = Line { at_zero: least, slope: 0.0, floor: 0.5 * least };
    for pass in 0..12 {
        let weighted = points.iter().map(|&(count, x, y)| {
            let fitted = if pass == 0 { y } else { line.at(x) };
            let weight = (count as f32).sqrt() / (1.0 + ((y / fitted - 1.0) / 0.05).powi(2));
            [f64::from(weight) * f64::from(least / fitted).powi(2), x.into(), y.into()]
        });
        let total: f64 = weighted.clone().map(|[weight, ..]| weight).sum();
        let mean = |f: &dyn Fn(f64, f64) -> f64| {
            weighted.clone().map(|[weight, x, y]| weight * f(x, y)).sum::<f64>() / total
        };
        let (x0, y0) = (mean(&|x, _| x), mean(&|_, y| y));
        let slope = mean(&|x, y| (x - x0) * (y - y0)) / mean(&|x, _| (x - x0).powi(2));
        // Bins that differ only by their noise say nothing of the slope.
        let spread = mean(&|x, _| (x - x0).powi(2)) > 0.05 * y0;
        let slope = if points.len() > 2 && spread { slope } else { 0.0 };
        line = Line { at_zero: (y0 - slope * x0) as f32, slope: slope as f32, ..line };
    }
    Some(Line { floor: if line.slope > 0.0 { 0.05 * least } else { least }, ..line })
}
