//! Putting a target on its input's scale.

use crate::picture::Picture;
use crate::raster::Area;
use limpid_data::image::{Page, Scale};

/// Pixels are averaged in runs of this many, so that the target's own noise does not bias the fit.
const RUN: usize = 32;

/// The scales at which `target` matches `page` at its centred ones.
///
/// A target of another bit depth or a longer exposure gets a fitted gain and offset, since a result
/// keeps its input's scale. A small difference is part of the damage, and is left to be learnt.
pub(super) fn target_scales(picture: &Picture, page: &Page, target: &Page) -> Vec<Scale> {
    let scales = picture.centred();
    let means = |page: &Page| -> Vec<f64> {
        let rasters = Area::spread(picture.shape, 256, 16)
            .into_iter()
            .map(|area| picture.read(page, area, &scales));
        let mean = |run: &[f32]| run.iter().copied().map(f64::from).sum::<f64>() / run.len() as f64;
        rasters.flat_map(|raster| raster.values.chunks(RUN).map(mean).collect::<Vec<_>>()).collect()
    };
    let pairs: Vec<_> =
        means(page).into_iter().zip(means(target)).filter(|(x, t)| (x + t).is_finite()).collect();
    let mean = |f: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(x, t)| f(x, t)).sum::<f64>() / pairs.len() as f64
    };
    let (x0, t0) = (mean(&|x, _| x), mean(&|_, t| t));
    let gain = mean(&|_, t| (t - t0).powi(2)) / mean(&|x, t| (x - x0) * (t - t0));
    let alike = (1.0 / 3.0..=3.0).contains(&gain) && (t0 - x0).abs() < 1.0;
    if alike || pairs.len() < 16 || !(gain.is_normal() && gain > 0.0) {
        return scales;
    }
    let fitted = |scale: &Scale| {
        // Each channel was read about its own mean, and the fit is one for all.
        Scale { offset: scale.offset + (t0 - gain * x0) * scale.unit, unit: gain * scale.unit }
    };
    scales.iter().map(fitted).collect()
}
