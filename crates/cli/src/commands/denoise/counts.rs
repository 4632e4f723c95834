//! Noticing when whole numbers cannot hold a result, as with less than a photon in each pixel.

use limpid_data::image::{Page, Scale};
use limpid_images::Treatment;

/// The share of the light whose loss is worth a warning.
const NOTABLE: f64 = 0.05;
/// A page is judged by about this many of its rows.
const ROWS: usize = 256;

/// The sum of each page's samples, if they are whole numbers.
pub(super) struct Counts(Vec<Option<f64>>);

impl Counts {
    pub(super) fn of(pages: &[Page]) -> Self {
        Self(pages.iter().map(|page| page.depth_range().map(|_| sum(page))).collect())
    }

    /// What to tell the user, if rounding has taken much of the light from the `denoised` pages.
    pub(super) fn loss(&self, denoised: &[Page], treatments: &[Treatment]) -> Option<String> {
        let lost = |((before, page), treatment): ((&Option<f64>, &Page), &Treatment)| {
            let is_faint = matches!(treatment, Treatment::Denoised { noise: Some(..2.0) });
            before.filter(|&before| is_faint && before > 0.0).map(|before| 1.0 - sum(page) / before)
        };
        let worst =
            self.0.iter().zip(denoised).zip(treatments).filter_map(lost).reduce(f64::max)?;
        (worst > NOTABLE).then(|| {
            format!(
                "the result is too faint for whole numbers, and rounding took up to {:.0}% of a page's sum; save the input as floats to keep it",
                100.0 * worst
            )
        })
    }
}

fn sum(page: &Page) -> f64 {
    let shape = page.shape();
    let (mut row, mut sum) = (vec![0.0; shape.width], 0.0);
    for y in (0..shape.height).step_by(shape.height.div_ceil(ROWS)) {
        for channel in 0..shape.channels {
            page.read(channel, y, 0, Scale { offset: 0.0, unit: 1.0 }, &mut row);
            sum += row.iter().map(|&value| f64::from(value)).sum::<f64>();
        }
    }
    sum
}
