//! How close an image is to a reference.

use crate::Error;
use crate::scaling::fixed_range;
use limpid_data::image::{Page, Scale};
use limpid_kernels::Isa;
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
    /// Adds the finite `values`, in eight sums so that the loop is not one chain of additions.
    #[inline(always)]
    fn add(&mut self, values: &[f64]) {
        let mut totals = [0.0; 8];
        let (whole, rest) = values.as_chunks::<8>();
        let finite = |value: &f64| if value.is_finite() { *value } else { 0.0 };
        for values in whole {
            totals.iter_mut().zip(values).for_each(|(total, value)| *total += finite(value));
        }
        self.total += totals.into_iter().chain(rest.iter().map(finite)).sum::<f64>();
        self.count += values.iter().filter(|value| value.is_finite()).count() as f64;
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
    let mut line = vec![0.0; shape.width];
    let mut columns = [(); 5].map(|()| line.clone());
    Isa::best().vectorize(
        #[inline(always)]
        || {
            for [ours, theirs] in rows.iter().take(BAND) {
                for (error, (a, b)) in line.iter_mut().zip(ours.iter().zip(theirs)) {
                    *error = f64::from(a - b).powi(2);
                }
                errors.add(&line);
            }
            line.truncate(shape.width.saturating_sub(WINDOW - 1));
            for window in rows.array_windows::<WINDOW>() {
                let [a, b, aa, bb, ab] = &mut columns;
                sum_columns(window, a, |a, _| a);
                sum_columns(window, b, |_, b| b);
                sum_columns(window, aa, |a, _| a * a);
                sum_columns(window, bb, |_, b| b * b);
                sum_columns(window, ab, |a, b| a * b);
                compare_windows(&columns, &mut line);
                similarities.add(&line);
            }
        },
    );
    [errors, similarities]
}

/// Sums a `term` of the two images' values down each column of `rows`.
#[inline(always)]
fn sum_columns(rows: &[[Vec<f32>; 2]; WINDOW], sums: &mut [f64], term: impl Fn(f64, f64) -> f64) {
    sums.fill(0.0);
    for [ours, theirs] in rows {
        for (sum, (&a, &b)) in sums.iter_mut().zip(ours.iter().zip(theirs)) {
            *sum += term(a.into(), b.into());
        }
    }
}

/// The similarity of each window, from its columns' sums of `a`, `b`, `a a`, `b b` and `a b`.
#[inline(always)]
fn compare_windows(columns: &[Vec<f64>; 5], similarities: &mut [f64]) {
    const COUNT: f64 = (WINDOW * WINDOW) as f64;
    let (unbiased, c1, c2) = (COUNT / (COUNT - 1.0), 1e-4, 9e-4);
    let [a, b, aa, bb, ab] = columns.each_ref().map(|sums| sums.array_windows::<WINDOW>());
    let mean = |sums: &[f64; WINDOW]| sums.iter().sum::<f64>() * COUNT.recip();
    for (similarity, ((a, b), (aa, (bb, ab)))) in
        similarities.iter_mut().zip(a.zip(b).zip(aa.zip(bb.zip(ab))))
    {
        let (a, b, aa, bb, ab) = (mean(a), mean(b), mean(aa), mean(bb), mean(ab));
        let brightness = (2.0 * a * b + c1) / (a * a + b * b + c1);
        let structure =
            (2.0 * unbiased * (ab - a * b) + c2) / (unbiased * (aa - a * a + bb - b * b) + c2);
        *similarity = brightness * structure;
    }
}
