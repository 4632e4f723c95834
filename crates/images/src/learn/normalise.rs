//! Choosing a model's scaling, and putting the excerpts on it.

use super::corpus::Excerpt;

use crate::rank::{median, ranked};
use crate::raster::scattered;
use crate::{ImageModel, Lesson, Scaling, Taming};
use limpid_data::Noise;
use limpid_data::image::Scale;
use limpid_models::Loss;
use limpid_runner::Generator;
use rand::SeedableRng;

/// In a network's units, which are two deviations of the noise.
const SPIKE: f32 = 6.0;
const MOST_AMPLITUDE: f32 = 24.0;

/// Scales `excerpts` for training. With known noise they run from 0 to 1, and each patch is
/// scaled once the noise is on it.
pub(super) fn normalise(excerpts: &mut [Excerpt], lesson: Lesson, loss: Loss) -> (Scaling, Taming) {
    let scaling = match lesson {
        Lesson::Alone => super::consensus::by_measured_noise(excerpts),
        Lesson::Noise(Noise::Gaussian(sigma)) if loss == Loss::Squared && sigma > 0.0 => {
            Scaling::KnownNoise { sigma: sigma.into(), range: by_full_range(excerpts) }
        }
        _ => {
            let range = by_full_range(excerpts);
            let (centre, unit) =
                if loss == Loss::Squared { centre_and_unit(excerpts, lesson) } else { (0.0, 1.0) };
            Scaling::Range { range, centre, unit }
        }
    };
    let taming = taming(excerpts, scaling);
    for Excerpt { raster, target, .. } in excerpts {
        for raster in [raster].into_iter().chain(target) {
            taming.mend(&mut raster.values, raster.shape);
            if loss != Loss::Squared {
                // A target may pass its input's range, which a sigmoid cannot.
                raster.values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
            }
        }
    }
    (scaling, taming)
}

/// See [`ImageModel::fading`]. `None` also if there will be a grey network.
pub(super) fn fading(excerpts: &[Excerpt], lesson: Lesson) -> Option<f64> {
    let brightness = match lesson {
        _ if excerpts.iter().any(|excerpt| excerpt.scales.len() == 1) => return None,
        Lesson::Pairs => return None,
        // These are known by their values, which must stay.
        Lesson::Noise(Noise::None | Noise::Mask(_) | Noise::SaltPepper(_)) => return Some(1.0),
        Lesson::Noise(_) => 1.0,
        Lesson::Alone => {
            let noises = excerpts.iter().filter_map(|excerpt| excerpt.noise.as_ref());
            median(noises.map(|(_, profile)| profile.in_brightness()))
        }
    };
    let (least, most) = ImageModel::FADINGS.into_inner();
    Some((3_f64.sqrt() / f64::from(brightness)).min(most).max(least))
}

/// An amplitude that nearly all training inputs stay within.
fn taming(excerpts: &[Excerpt], scaling: Scaling) -> Taming {
    let unit = match scaling {
        Scaling::Range { centre, unit, .. } => {
            return Taming {
                spike: None,
                amplitude: (2.0 + 1.25 * centre.abs().max(1.0 - centre) / unit).min(1000.0) as f32,
            };
        }
        Scaling::KnownNoise { sigma, .. } => (Scaling::UNIT * sigma) as f32,
        Scaling::MeasuredNoise { .. } => 1.0,
    };
    let mut sizes = Vec::new();
    for excerpt in scattered(excerpts.len(), 256).map(|at| &excerpts[at]) {
        for ((plane, mean), scale) in
            excerpt.raster.planes().zip(&excerpt.picture.means).zip(&excerpt.scales)
        {
            let centre = ((mean - scale.offset) / scale.unit) as f32;
            sizes.extend(
                plane
                    .iter()
                    .step_by(61)
                    .map(|value| (value - centre).abs() / unit)
                    .filter(|size| size.is_finite()),
            );
        }
    }
    sizes.push(0.0);
    let at = sizes.len() * 9999 / 10_000;
    let usual = ranked(&mut sizes, at);
    Taming { spike: Some(SPIKE), amplitude: (2.0 + 1.5 * usual).min(MOST_AMPLITUDE) }
}

/// Returns the full range of the middle excerpt. Pages that do not settle their own share one,
/// that of all their values.
fn by_full_range(excerpts: &mut [Excerpt]) -> [f64; 2] {
    let loose = excerpts.iter().filter(|excerpt| excerpt.fixed_range.is_none());
    let join = |[low, high]: [f64; 2], [least, most]: [f64; 2]| [low.min(least), high.max(most)];
    let shared = loose.map(|excerpt| excerpt.picture.range).reduce(join).unwrap_or([0.0, 1.0]);
    let mut ranges = Vec::new();
    for excerpt in excerpts {
        let [low, high] = excerpt.fixed_range.unwrap_or(shared);
        excerpt.rescale(vec![Scale { offset: low, unit: high - low }; excerpt.scales.len()]);
        ranges.push([low, high]);
    }
    ranges.sort_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])));
    ranges[ranges.len() / 2]
}

/// The excerpts' mean, and a unit that suits the damage done to them.
fn centre_and_unit(excerpts: &[Excerpt], lesson: Lesson) -> (f64, f64) {
    let (mut rng, [mut count, mut sum, mut squares]) = (Generator::seed_from_u64(0), [0.0; 3]);
    for Excerpt { raster, target, .. } in scattered(excerpts.len(), 64).map(|at| &excerpts[at]) {
        let mut other = target.as_ref().unwrap_or(raster).values.clone();
        if let Lesson::Noise(noise) = lesson {
            noise.apply(&mut rng, &raster.values, &mut other);
        }
        for (&value, other) in raster.values.iter().zip(other).filter(|&(a, b)| (a - b).is_finite())
        {
            count += 1.0;
            sum += f64::from(value.clamp(0.0, 1.0));
            // A hot pixel must not set the unit.
            squares += f64::from(value - other).powi(2).min(1.0);
        }
    }
    let count = f64::max(count, 1.0);
    (sum / count, (Scaling::UNIT * (squares / count).sqrt()).max(0.01))
}
