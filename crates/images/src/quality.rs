//! How close an image is to a reference.

use crate::Error;
use crate::scaling::fixed_range;
use limpid_data::image::{Page, Scale};
use rayon::prelude::*;

/// SSIM's window, and the rows that one thread takes.
const WINDOW: usize = 7;
const BAND: usize = 64;

/// Two measures of likeness, over the reference's full range: 0 to 255 for 8 bits, 0 to 1 for
/// floats that lie within it, and otherwise the range of its values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quality {
    /// The peak signal-to-noise ratio in dB. It is infinite for equal images.
    pub psnr: f64,
    /// The structural similarity on 7x7 windows, as scikit-image has it. NaN if none fits.
    pub ssim: f64,
}

impl Quality {
    /// Compares `image` with `reference`, sample for sample. Those that are not finite are left
    /// out. Whole numbers of 8 bits and of 16 are matched by their full depths.
    pub fn of(image: &Page, reference: &Page) -> Result<Self, Error> {
        let shape = image.shape();
        if shape != reference.shape() {
            return Err(Error::OtherShape { image: shape, partner: reference.shape() });
        }
        let own =
            reference.value_range().map_or([0.0, 1.0], |range| [*range.start(), *range.end()]);
        let [low, high] = fixed_range(reference, own).unwrap_or(own);
        let scale = Scale { offset: low, unit: if high > low { high - low } else { 1.0 } };
        let gain = match (image.depth_range(), reference.depth_range()) {
            (Some(ours), Some(theirs)) if ours.end().min(*theirs.end()) <= 255.0 => {
                ours.end() / theirs.end()
            }
            _ => 1.0,
        };
        let scales = [Scale { offset: gain * scale.offset, unit: gain * scale.unit }, scale];
        let bands = shape.height.div_ceil(BAND);
        let band =
            |index: usize| band([image, reference], scales, index / bands, index % bands * BAND);
        let sums: Vec<_> = (0..shape.channels * bands).into_par_iter().map(band).collect();
        let mean = |which: usize| {
            sums.iter().map(|sum| sum[which].total).sum::<f64>()
                / sums.iter().map(|sum| sum[which].count).sum::<f64>()
        };
        Ok(Self { psnr: -10.0 * mean(0).log10(), ssim: mean(1) })
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    count: f64,
}

impl Sum {
    fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.total += value;
            self.count += 1.0;
        }
    }
}

/// The squared errors of a band of rows, and the similarities of the windows that start in it.
fn band(pages: [&Page; 2], scales: [Scale; 2], channel: usize, top: usize) -> [Sum; 2] {
    let shape = pages[0].shape();
    let row = |y: usize| {
        [0, 1].map(|which| {
            let mut values = vec![0.0; shape.width];
            pages[which].read(channel, y, 0, scales[which], &mut values);
            values
        })
    };
    let rows: Vec<_> = (top..shape.height.min(top + BAND + WINDOW - 1)).map(row).collect();
    let [mut errors, mut similarities] = [Sum::default(); 2];
    for [ours, theirs] in rows.iter().take(BAND) {
        ours.iter().zip(theirs).for_each(|(&a, &b)| errors.add(f64::from(a - b).powi(2)));
    }
    let add = |sums: [f64; 5], terms: [f64; 5]| std::array::from_fn(|at| sums[at] + terms[at]);
    for window in rows.windows(WINDOW) {
        let column = |x: usize| {
            let pairs =
                window.iter().map(|[ours, theirs]| (f64::from(ours[x]), f64::from(theirs[x])));
            pairs.map(|(a, b)| [a, b, a * a, b * b, a * b]).fold([0.0; 5], add)
        };
        for columns in (0..shape.width).map(column).collect::<Vec<_>>().windows(WINDOW) {
            let count = (WINDOW * WINDOW) as f64;
            let [a, b, aa, bb, ab] =
                columns.iter().copied().fold([0.0; 5], add).map(|sum| sum / count);
            let (unbiased, c1, c2) = (count / (count - 1.0), 1e-4, 9e-4);
            let brightness = (2.0 * a * b + c1) / (a * a + b * b + c1);
            let structure =
                (2.0 * unbiased * (ab - a * b) + c2) / (unbiased * (aa - a * a + bb - b * b) + c2);
            similarities.add(brightness * structure);
        }
    }
    [errors, similarities]
}
