//! What a directory says of its samples.

use super::directory::{Directory, SHORT};
use super::tag::{self, compression, photometric};
use super::{damaged, unsupported};
use crate::image::limits::DEFLATE_RATIO;
use crate::image::page::{Arrangement, Layout, Page};
use crate::image::palette::Palette;
use crate::image::view::View;
use crate::scalar::Kind;
use crate::{Problem, Shape};

impl Directory {
    pub(super) fn compression(&self) -> u64 {
        self.number(tag::COMPRESSION).unwrap_or(compression::NONE)
    }

    fn photometric(&self) -> u64 {
        self.number(tag::PHOTOMETRIC).unwrap_or(photometric::BLACK_IS_ZERO)
    }

    /// The most that the compression can shrink samples by.
    pub(super) fn best_ratio(&self) -> Result<u64, Problem> {
        let name = match self.compression() {
            compression::NONE => return Ok(1),
            compression::PACKBITS => return Ok(64),
            compression::DEFLATE | compression::OLD_DEFLATE => return Ok(DEFLATE_RATIO),
            compression::LZW | compression::JPEG => return Ok(4096),
            2..=4 => "fax".into(),
            6 => "old-style JPEG".into(),
            33003 | 33005 | 34712 => "JPEG 2000".into(),
            34925 => "LZMA".into(),
            50000 => "Zstandard".into(),
            50001 => "WebP".into(),
            code => format!("type {code}"),
        };
        Err(unsupported(format!("{name} compression")))
    }

    pub(super) fn layout(&self) -> Result<Layout, Problem> {
        let side = |tag| self.number(tag).and_then(|side| u32::try_from(side).ok());
        let (Some(height), Some(width)) = (side(tag::HEIGHT), side(tag::WIDTH)) else {
            return Err(damaged("a page has no size"));
        };
        if self.number(tag::IMAGE_DEPTH).is_some_and(|depth| depth > 1) {
            return Err(unsupported("a volume in one page"));
        }
        let samples = self.number(tag::SAMPLES).unwrap_or(1).min(u16::MAX.into()) as usize;
        let channels = match self.photometric() {
            photometric::PALETTE if samples > 1 => return Err(unsupported("a palette and alpha")),
            photometric::YCBCR if self.is_subsampled() => {
                return Err(unsupported("subsampled YCbCr"));
            }
            photometric::RGB | photometric::YCBCR => 3,
            photometric::WHITE_IS_ZERO
            | photometric::BLACK_IS_ZERO
            | photometric::PALETTE
            | photometric::MASK
            | photometric::INKS => samples.saturating_sub(self.numbers(tag::EXTRA_SAMPLES).len()),
            8..=10 => return Err(unsupported("Lab colours")),
            32803 => return Err(unsupported("a camera's raw mosaic")),
            code => return Err(unsupported(format!("colours of type {code}"))),
        };
        if !(1..=samples).contains(&channels) {
            return Err(damaged("a pixel has too few samples for its colours"));
        }
        let (kind, bits) = self.sample_type()?;
        let is_planar = samples > 1 && self.number(tag::PLANAR) == Some(2);
        Ok(Layout {
            shape: Shape { channels, height: height as usize, width: width as usize },
            extras: samples - channels,
            kind,
            bits,
            arrangement: if is_planar { Arrangement::Planar } else { Arrangement::Interleaved },
        })
    }

    /// JPEG data is subsampled too, but its decoder sees to that.
    fn is_subsampled(&self) -> bool {
        self.compression() != compression::JPEG && !self.numbers(tag::SUBSAMPLING).eq([1, 1])
    }

    fn sample_type(&self) -> Result<(Kind, u8), Problem> {
        let common = |tag| {
            let first = self.number(tag).unwrap_or(1);
            let is_common = self.numbers(tag).all(|number| number == first);
            is_common.then_some(first).ok_or_else(|| unsupported("channels of different types"))
        };
        let bits = common(tag::BITS)?;
        let (kind, name) = match common(tag::SAMPLE_FORMAT)? {
            1 | 4 => (Kind::unsigned(bits).filter(|_| bits != 24), "unsigned"),
            2 => (Kind::signed(bits), "signed"),
            3 => (Kind::float(bits), "floating-point"),
            _ => (None, "complex"),
        };
        Ok((kind.ok_or_else(|| unsupported(format!("{bits}-bit {name} samples")))?, bits as u8))
    }

    pub(super) fn view(&self) -> View {
        let mut view = View::oriented(self.number(tag::ORIENTATION).unwrap_or(1));
        // Floats have no white to count down from.
        view.negative = self.photometric() == photometric::WHITE_IS_ZERO
            && self.number(tag::SAMPLE_FORMAT) != Some(3);
        view
    }

    /// Turns palette indices and JPEG's YCbCr into plain colours, and changes the tags to match.
    pub(super) fn resolve_colours(&mut self, mut page: Page) -> Result<Page, Problem> {
        match self.photometric() {
            photometric::PALETTE => {
                let palette = self.palette();
                if palette.is_ramp() {
                    return Ok(page);
                }
                page = palette.expand(&page)?;
            }
            photometric::YCBCR if self.compression() == compression::JPEG => {
                if page.layout() != Layout::new(page.shape(), Kind::U8) {
                    return Err(unsupported("this form of YCbCr"));
                }
                page.bytes_mut().chunks_mut(3).for_each(ycbcr_to_rgb);
            }
            _ => return Ok(page),
        }
        let channels = page.shape().channels;
        // The colour map, the samples' format and bounds, and the YCbCr settings.
        self.retain(&|tag| !matches!(tag, tag::COLOUR_MAP | 280 | 281 | 339..=341 | 529..=532));
        self.set(
            tag::PHOTOMETRIC,
            SHORT,
            &[if channels == 1 { photometric::BLACK_IS_ZERO } else { photometric::RGB }],
        );
        self.set(tag::SAMPLES, SHORT, &[channels as u64]);
        self.set(tag::BITS, SHORT, &vec![8; channels]);
        self.set(tag::PLANAR, SHORT, &[1]);
        Ok(page)
    }

    fn palette(&self) -> Palette {
        let map: Vec<_> = self.numbers(tag::COLOUR_MAP).collect();
        // A map should have 16 bits, but some programs give it 8.
        let shift = if map.iter().all(|&value| value < 256) { 0 } else { 8 };
        let len = map.len() / 3;
        let colours = (0..len).map(|at| [0, 1, 2].map(|c| (map[c * len + at] >> shift) as u8));
        Palette {
            colours: colours.collect(),
            alphas: Vec::new(),
            has_profile: self.has(tag::ICC_PROFILE),
        }
    }

    /// How many frames of `samples` samples lie end to end behind this directory, if it is its
    /// file's only one. ImageJ stores stacks so beyond 4 GB, MetaMorph always, and tifffile if asked.
    pub(super) fn frames(&self, samples: usize) -> u64 {
        let text = String::from_utf8_lossy(self.bytes(tag::DESCRIPTION));
        let number = |text: &str| text.trim_matches([' ', '\0']).parse::<u64>().ok();
        let frames = if text.starts_with("ImageJ=") {
            text.lines().find_map(|line| number(line.strip_prefix("images=")?))
        } else if text.contains("\"truncated\": true") {
            text.split_once("\"shape\": [").and_then(|(_, rest)| {
                let mut sides = rest.split(']').next()?.split(',').map(number);
                sides
                    .try_fold(1_u64, |all, side| all.checked_mul(side?))?
                    .checked_div(samples as u64)
            })
        } else {
            Some(self.numbers(tag::METAMORPH_FRAMES).len() as u64)
        };
        frames.unwrap_or(1).max(1)
    }
}

fn ycbcr_to_rgb(pixel: &mut [u8]) {
    let (y, cb, cr) =
        (f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
    let rgb = [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb];
    pixel.copy_from_slice(&rgb.map(|value| (value + 0.5) as u8));
}
