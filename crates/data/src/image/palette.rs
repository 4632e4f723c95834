//! Pages whose samples are indices into a table of colours.
//!
//! A denoised picture has colours that its table lacks, so it is expanded. The exception is a
//! look-up table that only tints intensities, as microscope software writes.

use super::page::{Layout, Page};
use crate::scalar::{Endian, Kind};
use crate::{Problem, Shape};

/// A table of 8-bit colours.
pub(super) struct Palette {
    pub(super) colours: Vec<[u8; 3]>,
    /// The alpha of the first colours. The rest are opaque.
    pub(super) alphas: Vec<u8>,
    /// Whether a colour profile needs the result to be RGB, even if it is all grey.
    pub(super) has_profile: bool,
}

impl Palette {
    /// Whether this is a full, smooth ramp, so that the indices are themselves intensities.
    /// The two ends may stand out, as they do in tables that mark clipped pixels.
    pub(super) fn is_ramp(&self) -> bool {
        if self.colours.len() < 256 || !self.alphas.is_empty() {
            return false;
        }
        let steps = self.colours[1..self.colours.len() - 1]
            .windows(2)
            .map(|pair| (0..3).fold(0, |step, c| pair[0][c].abs_diff(pair[1][c]).max(step)));
        steps.clone().all(|step| step <= 24) && steps.filter(|&step| step > 0).count() >= 128
    }

    /// The page of the colours that `indices` name, which is grey if the table is.
    pub(super) fn expand(&self, indices: &Page) -> Result<Page, Problem> {
        let is_grey = !self.has_profile && self.colours.iter().all(|[r, g, b]| r == g && g == b);
        let shape = Shape { channels: if is_grey { 1 } else { 3 }, ..indices.shape() };
        let extras = usize::from(!self.alphas.is_empty());
        let layout = Layout { extras, ..Layout::new(shape, Kind::U8) };
        let mut page = Page::blank(layout, indices.view())?;
        let indices = indices.bytes().chunks(indices.layout().kind.size());
        for (pixel, index) in page.bytes_mut().chunks_mut(layout.step()).zip(indices) {
            let index = Endian::NATIVE.get(index) as usize;
            let Some(colour) = self.colours.get(index) else {
                return Err(Problem::Format(format!("its palette has no colour {index}")));
            };
            pixel.iter_mut().zip(colour).for_each(|(sample, value)| *sample = *value);
            if let Some(alpha) = pixel.get_mut(shape.channels) {
                *alpha = self.alphas.get(index).copied().unwrap_or(u8::MAX);
            }
        }
        Ok(page)
    }
}
