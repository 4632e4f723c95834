//! The range of a page's values, without its hot pixels and no-data marks.

use crate::rank::ranked;
use crate::raster::scattered;
use limpid_data::image::{Page, Scale};

/// The rows that are sampled, and the share of the sample that may be wild at each end.
const ROWS: usize = 48;
const TAIL: f32 = 0.002;
/// An extreme is an outlier this many spans past the rest.
const REACH: f64 = 3.0;
/// Programs mark missing floats by about the largest `f32`, or its negative.
const NO_DATA: f64 = 1e38;

/// The least and the greatest sample, or the end of the bulk in place of an outlier. `None` for a
/// constant page.
pub(crate) fn usual_range(page: &Page) -> Option<[f64; 2]> {
    let (least, most) = page.value_range()?.into_inner();
    let size = least.abs().max(most.abs());
    if !(most - least).is_normal() {
        return None;
    }
    // 8 bits have no room for an outlier, and floats would blur so narrow a range.
    if page.depth_range().is_some_and(|depth| depth.end() - depth.start() <= 255.0)
        || most - least < 1e-4 * size
    {
        return Some([least, most]);
    }
    let (shape, scale) = (page.shape(), Scale { offset: 0.0, unit: size });
    let (mut sample, mut row) = (Vec::new(), vec![0.0; shape.width]);
    let mark = if size <= f64::from(f32::MAX) { (NO_DATA / size) as f32 } else { f32::INFINITY };
    for y in scattered(shape.channels * shape.height, ROWS) {
        page.read(y / shape.height, y % shape.height, 0, scale, &mut row);
        sample.extend(
            row.iter().step_by(shape.width.div_ceil(512)).filter(|value| value.abs() < mark),
        );
    }
    let tail = (TAIL * sample.len() as f32).ceil() as usize;
    if sample.len() < 64 {
        return Some([least, most]);
    }
    let [low, high] =
        [tail, sample.len() - 1 - tail].map(|at| size * f64::from(ranked(&mut sample, at)));
    let reach = if (high - low).is_normal() { REACH * (high - low) } else { f64::INFINITY };
    Some([
        if low - least > reach { low } else { least },
        if most - high > reach { high } else { most },
    ])
}
