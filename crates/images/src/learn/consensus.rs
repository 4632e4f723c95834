//! The noise that a corpus has in common. It stands in where one picture is too small or too
//! textured to measure.

use super::corpus::Excerpt;
use crate::Scaling;
use crate::noise::{Levels, Measurement, Profile};
use crate::rank::median;
use crate::scaling::{SMALL, Tolerance, by_noise, settle};
use limpid_data::image::Scale;

/// Excerpts that are measured together.
const POOLED: usize = 256;

/// Scales each excerpt by its noise, and gives it the profile to learn from.
pub(super) fn by_measured_noise(excerpts: &mut [Excerpt]) -> Scaling {
    let own = |excerpt: &Excerpt| excerpt.noise.as_ref().map(|(measured, _)| measured.clone());
    let mut witnesses: Vec<Measurement> = excerpts.iter().filter_map(own).collect();
    if witnesses.iter().any(|witness| !witness.doubtful) {
        witnesses.retain(|witness| !witness.doubtful);
    }
    // In logarithms, since floats may be on any scale.
    let logarithms =
        witnesses.iter().flat_map(|witness| &witness.deviations).map(|own| own.ln() as f32);
    let middle = f64::from(median(logarithms)).exp();
    let correlated =
        2 * witnesses.iter().filter(|witness| witness.correlated).count() > witnesses.len();
    let settled = |excerpt: &Excerpt, typical| {
        settle(&excerpt.picture, own(excerpt), &[typical], Tolerance::measured(correlated))
    };
    let usual = |excerpt: &Excerpt| settled(excerpt, middle).is_some_and(|all| all[0] == middle);
    let small = |excerpt: &Excerpt| excerpt.picture.pixels() < SMALL;
    let doubtful = |excerpt: &Excerpt| own(excerpt).is_some_and(|own| own.doubtful);
    let defers = |excerpt: &Excerpt| usual(excerpt) && (small(excerpt) || doubtful(excerpt));

    let pools = [1, 3].map(|channels| {
        let alike =
            || excerpts.iter().filter(|excerpt| excerpt.scales.len() == channels && usual(excerpt));
        let members = alike().filter(|excerpt| small(excerpt) || !doubtful(excerpt));
        alike().any(defers).then(|| pool(members, middle))?
    });
    let mostly_small =
        2 * excerpts.iter().filter(|excerpt| small(excerpt)).count() > excerpts.len();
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
            Some(pool) if defers(excerpt) => pool.profile.rescaled(&pool.scales, &scales),
            _ => profile.rescaled(&excerpt.scales, &scales),
        };
        excerpt.noise = Some((measured.clone(), profile));
        excerpt.rescale(scales);
    }
    Scaling::MeasuredNoise { typical, correlated }
}

struct Pool {
    scales: Vec<Scale>,
    profile: Profile,
    deviation: f64,
}

fn pool<'a>(excerpts: impl Iterator<Item = &'a Excerpt>, unit: f64) -> Option<Pool> {
    let mut excerpts = excerpts.take(POOLED).cloned().peekable();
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
