//! Encoding on all threads. Bands of rows are encoded apart, and joined by restart markers.

use super::{END, RESTART, SCAN, START, split};
use crate::image::Page;
use crate::{Problem, Shape};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use rayon::prelude::*;

const QUALITY: u8 = 95;
const BLOCK_SIDE: usize = 8;
/// A band has about this many blocks, or one row of them.
const BAND_BLOCKS: usize = 1024;
const BASELINE: u8 = 0xC0;

/// A whole file, without the metadata that it was read with.
pub(super) fn encode(page: &Page) -> Result<Vec<u8>, Problem> {
    let Shape { channels, height, width } = page.shape();
    let colours = match channels {
        1 => ColorType::Luma,
        3 => ColorType::Rgb,
        _ => ColorType::Cmyk,
    };
    let across = width.div_ceil(BLOCK_SIDE);
    let (down, row) = (BAND_BLOCKS.div_ceil(across), width * channels);
    let band = |samples: &[u8]| {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, QUALITY);
        encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
        encoder.set_restart_interval((down * across) as u16);
        encoder
            .encode(samples, width as u16, (samples.len() / row) as u16, colours)
            .map_err(|error| Problem::Format(error.to_string()))?;
        Ok(file)
    };
    let bands = page.bytes().par_chunks(down * BLOCK_SIDE * row).map(band);
    join(&bands.collect::<Result<Vec<_>, Problem>>()?, height as u16)
}

/// The files of `bands` differ only in their heights and their coded blocks.
fn join(bands: &[Vec<u8>], height: u16) -> Result<Vec<u8>, Problem> {
    let (segments, scan) = split(&bands[0])?;
    let mut file = START.to_vec();
    for segment in segments {
        let start = file.len();
        file.extend_from_slice(segment.0);
        if segment.marker() == BASELINE {
            // The marker, the length and the depth come before it.
            file[start + 5..][..2].copy_from_slice(&height.to_be_bytes());
        }
    }
    let &[_, SCAN, high, low, ..] = scan else { return Err(Problem::Cut) };
    file.extend_from_slice(&scan[..2 + usize::from(u16::from_be_bytes([high, low]))]);
    let head = file.len();
    for (index, band) in bands.iter().enumerate() {
        file.extend_from_slice(&band[head..band.len() - END.len()]);
        let restart = [RESTART[0], RESTART[1] + (index % 8) as u8];
        file.extend(if index + 1 < bands.len() { restart } else { END });
    }
    Ok(file)
}
