//! Choosing a model's scaling, and putting the excerpts on it.

use super::corpus::Excerpt;
use crate::apply::filter::tame;
use crate::noise::{Levels, Profile, median};
use crate::raster::scattered;
use crate::scaling::{NEAR_MEASURED, SMALL, by_noise, settle};
use crate::{Lesson, Scaling};
use limpid_data::Noise;
use limpid_data::image::Scale;
use limpid_models::Loss;
use limpid_runner::Generator;
use rand::SeedableRng;

/// Scales `excerpts` for training. With known noise they run from 0 to 1, and each patch is
/// scaled once the noise is on it.
pub(super) fn normalise(excerpts: &mut [Excerpt], lesson: Lesson, loss: Loss) -> Scaling {
    let scaling = match lesson {
        Lesson::Alone => Scaling::MeasuredNoise { typical: by_measured_noise(excerpts) },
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
    for Excerpt { raster, target, .. } in excerpts {
        for value in [raster].into_iter().chain(target).flat_map(|raster| &mut raster.values) {
            // A target may pass its input's range, which a sigmoid cannot.
            *value =
                if loss == Loss::Squared { tame(*value) } else { tame(*value).clamp(0.0, 1.0) };
        }
    }
    scaling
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
            sum += f64::from(value);
            squares += f64::from(value - other).powi(2);
        }
    }
    let count = f64::max(count, 1.0);
    (sum / count, (Scaling::UNIT * (squares / count).sqrt()).max(0.01))
}

/// Scales each excerpt by its noise, and returns the typical deviation. Small excerpts near that
/// deviation are measured again, together.
fn by_measured_noise(excerpts: &mut [Excerpt]) -> f64 {
    let own =
        |excerpt: &Excerpt| excerpt.noise.as_ref().map(|(measurement, _)| measurement.clone());
    let any_sure = excerpts.iter().filter_map(own).any(|own| !own.doubtful);
    let sure = excerpts.iter().filter_map(own).filter(|own| !(own.doubtful && any_sure));
    // In logarithms, since floats may be on any scale.
    let logarithms = sure.flat_map(|own| own.deviations).map(|own| own.ln() as f32);
    let middle = f64::from(median(logarithms)).exp();
    let settled = |excerpt: &Excerpt, typical| {
        settle(&excerpt.picture, own(excerpt), &[typical], NEAR_MEASURED)
    };
    let pooled = |excerpt: &Excerpt| {
        excerpt.picture.pixels() < SMALL
            && settled(excerpt, middle).is_some_and(|all| all[0] == middle)
    };
    let pools = [1, 3].map(|channels| {
        pool(
            excerpts.iter().filter(|excerpt| excerpt.scales.len() == channels && pooled(excerpt)),
            middle,
        )
    });
    let mostly_small =
        2 * excerpts.iter().filter(|excerpt| pooled(excerpt)).count() > excerpts.len();
    let typical =
        pools.iter().flatten().find(|_| mostly_small).map_or(middle, |pool| pool.deviation);
    for excerpt in excerpts {
        let (Some(deviations), Some((measured, profile))) =
            (settled(excerpt, typical), &excerpt.noise)
        else {
            continue;
        };
        let scales = by_noise(&excerpt.picture.means, &deviations);
        let profile = match &pools[deviations.len() / 3] {
            Some(pool) if pooled(excerpt) => pool.profile.rescaled(&pool.scales, &scales),
            _ if measured.doubtful => {
                let gain = deviations.iter().sum::<f64>() / measured.deviations.iter().sum::<f64>();
                profile.rescaled(&excerpt.scales, &scales).amplified(gain)
            }
            _ => profile.rescaled(&excerpt.scales, &scales),
        };
        excerpt.noise = Some((measured.clone(), profile));
        excerpt.rescale(scales);
    }
    typical
}

struct Pool {
    scales: Vec<Scale>,
    profile: Profile,
    deviation: f64,
}

fn pool<'a>(excerpts: impl Iterator<Item = &'a Excerpt>, unit: f64) -> Option<Pool> {
    let mut excerpts = excerpts.take(256).cloned().peekable();
    let first = excerpts.peek()?;
    let scales = vec![Scale { offset: first.picture.means[0], unit }; first.scales.len()];
    let raster = |mut excerpt: Excerpt| {
        excerpt.rescale(scales.clone());
        excerpt.raster
    };
    let rasters: Vec<_> = excerpts.map(raster).collect();
    let levels = Levels::measure(&rasters)?;
    let deviation = levels.measurement(unit).deviations.iter().sum::<f64>() / scales.len() as f64;
    Some(Pool { profile: Profile::new(&levels, &rasters), scales, deviation })
}
