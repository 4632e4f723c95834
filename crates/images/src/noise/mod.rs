//! Measuring a picture's noise, and drawing more of the same.

mod blocks;
mod estimate;
mod grain;

use crate::picture::Picture;
use crate::raster::{Area, Raster, fill_gaps};
use blocks::Blocks;
use estimate::{Estimate, Line};
use grain::Grain;
use limpid_data::image::{Page, Scale};
use rand::Rng;
use rayon::prelude::*;

/// A large picture is measured on this many windows of this side.
const WINDOWS: usize = 16;
const WINDOW_SIDE: usize = 256;

/// A line is not trusted past this, which is 16 times the mean deviation.
const MOST_VARIANCE: f32 = 64.0;

/// Brightness and two colour differences: an orthonormal basis in which a camera's noise, or a
/// JPEG's, is nearly independent. Noise that is independent in the channels stays so.
const OPPONENTS: [[f32; 3]; 3] = [
    [0.577_350_3; 3],
    [std::f32::consts::FRAC_1_SQRT_2, 0.0, -std::f32::consts::FRAC_1_SQRT_2],
    [0.408_248_3, -0.816_496_6, 0.408_248_3],
];

/// The windows of `picture` that its noise is measured on, at its centred scales.
pub(crate) fn windows(picture: &Picture, page: &Page) -> Vec<Raster> {
    // A thin picture needs longer windows to hold as many blocks.
    let side =
        WINDOW_SIDE * WINDOW_SIDE / picture.shape.height.min(picture.shape.width).min(WINDOW_SIDE);
    let areas = Area::spread(picture.shape, side, WINDOWS);
    let window = |area| {
        let mut raster = picture.read(page, area, &picture.centred());
        fill_gaps(&mut raster.values);
        raster
    };
    areas.into_iter().map(window).collect()
}

/// The strength of each channel's noise, in the units of the rasters that were measured.
#[derive(Clone, Debug)]
pub(crate) struct Levels(Vec<Estimate>);

impl Levels {
    /// `None` unless every channel shows noise.
    pub(crate) fn measure(rasters: &[Raster]) -> Option<Self> {
        let channel = |channel: usize| {
            estimate(rasters, |raster| raster.planes().nth(channel).unwrap_or_default().to_vec())
        };
        (0..rasters.first()?.shape.channels)
            .into_par_iter()
            .map(channel)
            .collect::<Option<_>>()
            .map(Self)
    }

    /// What was found, in the units of a picture whose rasters had this `unit`.
    pub(crate) fn measurement(&self, unit: f64) -> Measurement {
        let deviation = |estimate: &Estimate| unit * f64::from(estimate.mean_variance).sqrt();
        Measurement {
            deviations: self.0.iter().map(deviation).collect(),
            doubtful: self.0.iter().any(|estimate| estimate.doubtful),
            correlated: self.0.iter().any(|estimate| estimate.spectrum.is_some()),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    /// Each channel's, over all brightnesses.
    pub deviations: Vec<f64>,
    /// Texture may have put them far off.
    pub doubtful: bool,
    pub correlated: bool,
}

fn estimate(rasters: &[Raster], plane: impl Fn(&Raster) -> Vec<f32> + Sync) -> Option<Estimate> {
    let blocks = rasters.par_iter().map(|raster| Blocks::of(&plane(raster), raster.shape.width));
    Estimate::of(&blocks.collect::<Vec<_>>())
}

/// All that is needed to draw noise like a picture's.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    variances: Vec<Line>,
    /// For the one channel, or for each of [`OPPONENTS`], in deviations of the channels.
    grains: Vec<Grain>,
}

impl Profile {
    /// Adds the spectra to `levels`, which were measured on the same `rasters`.
    pub(crate) fn new(levels: &Levels, rasters: &[Raster]) -> Self {
        let deviations = levels.measurement(1.0).deviations;
        let opponent = |weights: &[f32; 3]| {
            let found = estimate(rasters, |raster| {
                let mut sums = vec![0.0; raster.values.len() / 3];
                for ((plane, weight), deviation) in raster.planes().zip(weights).zip(&deviations) {
                    let weight = weight / *deviation as f32;
                    sums.iter_mut().zip(plane).for_each(|(sum, value)| *sum += weight * value);
                }
                sums
            });
            found.map_or(Grain::new(0.0, None), |found| {
                Grain::new(found.mean_variance.sqrt(), found.spectrum.as_ref())
            })
        };
        let grains = match &levels.0[..] {
            [grey] => vec![Grain::new(1.0, grey.spectrum.as_ref())],
            _ => OPPONENTS.par_iter().map(opponent).collect(),
        };
        Self { variances: levels.0.iter().map(|estimate| estimate.variance).collect(), grains }
    }

    /// The noise's deviation in brightness, over that in a channel: from 1 if the channels' noises
    /// are independent, to the root of 3 if they are one.
    pub(crate) fn in_brightness(&self) -> f32 {
        self.grains[0].deviation
    }

    /// The same noise, for values read at the scales `to` instead of `from`.
    pub(crate) fn rescaled(&self, from: &[Scale], to: &[Scale]) -> Self {
        let line = |((line, from), to): ((&Line, &Scale), &Scale)| {
            let (gain, zero) = (from.unit / to.unit, (to.offset - from.offset) / from.unit);
            let (at_zero, slope) = (f64::from(line.at_zero), f64::from(line.slope));
            Line {
                at_zero: ((at_zero + slope * zero) * gain * gain) as f32,
                slope: (slope * gain) as f32,
                floor: (f64::from(line.floor) * gain * gain) as f32,
            }
        };
        Self {
            variances: self.variances.iter().zip(from).zip(to).map(line).collect(),
            grains: self.grains.clone(),
        }
    }

    /// Writes `clean` plus fresh noise to `noisy`.
    pub(crate) fn corrupt(
        &self,
        rng: &mut impl Rng,
        width: usize,
        clean: &[f32],
        noisy: &mut [f32],
    ) {
        let len = clean.len() / self.grains.len();
        for (grain, plane) in self.grains.iter().zip(noisy.chunks_exact_mut(len)) {
            grain.draw(rng, width, plane);
        }
        if self.grains.len() == 3 {
            for at in 0..len {
                let parts = [0, 1, 2].map(|part| noisy[part * len + at]);
                for channel in 0..3 {
                    noisy[channel * len + at] =
                        (0..3).map(|part| OPPONENTS[part][channel] * parts[part]).sum();
                }
            }
        }
        for ((line, clean), noisy) in
            self.variances.iter().zip(clean.chunks_exact(len)).zip(noisy.chunks_exact_mut(len))
        {
            for (noisy, &clean) in noisy.iter_mut().zip(clean) {
                *noisy = clean + *noisy * line.at(clean).min(MOST_VARIANCE).sqrt();
            }
        }
    }
}
