//! Has the `tiff` crate decode a page's samples, just as they are stored.
//!
//! Left to itself, the crate inverts white-is-zero, drops extra samples, and refuses palettes and
//! packed 12-bit samples. So it is shown each page under a plain directory, which has the page's
//! strips or tiles but says nothing of what the samples mean.

use super::chain::seek;
use super::directory::{self, Dialect, Directory, LONG, LONG8, SHORT};
use super::{damaged, tag, unsupported};
use crate::Problem;
use crate::image::Source;
use crate::image::page::Page;
use std::io::{self, Read, Seek, SeekFrom};
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};

/// Where the real file starts in the one that the decoder sees.
const BASE: u64 = 1 << 48;

/// Tiles may overhang their image, and the decoder allocates whole rows of them.
const MOST_OVERHANG: u64 = 1 << 14;

/// Fills `page` with the samples that `directory` points to.
pub(super) fn decode(
    source: &mut Source,
    file_len: u64,
    directory: &Directory,
    page: &mut Page,
) -> Result<(), Problem> {
    let plain = plain_directory(directory, page, file_len)?;
    let file = Prefixed {
        head: directory::encode(&[plain], directory.order, Dialect::Big),
        source,
        position: 0,
        has_reversed_bits: directory.number(tag::FILL_ORDER) == Some(2),
    };
    Decoder::new(file)
        .and_then(|decoder| {
            decoder.with_limits(Limits::unlimited()).read_image_bytes(page.bytes_mut())
        })
        .map_err(|error| match error {
            TiffError::IoError(error) if error.raw_os_error().is_some() => error.into(),
            TiffError::UnsupportedError(cause) => Problem::Format(cause.to_string()),
            error => damaged(error),
        })?;
    if page.layout().is_packed() {
        page.unpack();
    }
    Ok(())
}

fn plain_directory(
    directory: &Directory,
    page: &Page,
    file_len: u64,
) -> Result<Directory, Problem> {
    let layout = page.layout();
    let (width, height) = (layout.shape.width as u64, layout.shape.height as u64);
    let mut plain = directory.clone();
    let needed = [tag::WIDTH, tag::HEIGHT, tag::SAMPLES, tag::PLANAR];
    plain.retain(&|tag| tag::STORAGE.contains(&tag) || needed.contains(&tag));
    plain.set(tag::PHOTOMETRIC, SHORT, &[tag::photometric::BLACK_IS_ZERO]);
    plain.set(tag::BITS, SHORT, &[layout.bits.into()]);
    plain.set(tag::SAMPLE_FORMAT, SHORT, &[if layout.kind.is_float() { 3 } else { 1 }]);
    if directory
        .number(tag::COMPRESSION)
        .is_none_or(|code| matches!(code, tag::compression::NONE | tag::compression::JPEG))
    {
        // As in libtiff, where a predictor is part of a compression scheme.
        plain.fields.remove(&tag::PREDICTOR);
    }

    let tile_width = directory.number(tag::TILE_WIDTH);
    let (offsets, lengths) = if let Some(tile_width) = tile_width {
        let tile_height = directory.number(tag::TILE_HEIGHT).unwrap_or(0);
        if tile_width > width + MOST_OVERHANG || tile_height > height + MOST_OVERHANG {
            return Err(damaged("its tiles are far larger than the image"));
        }
        // Some programs list their tiles under the tags for strips.
        for (strip, tile) in
            [(tag::STRIP_OFFSETS, tag::TILE_OFFSETS), (tag::STRIP_BYTES, tag::TILE_BYTES)]
        {
            if let Some(field) = plain.fields.remove(&strip) {
                plain.fields.entry(tile).or_insert(field);
            }
        }
        (tag::TILE_OFFSETS, tag::TILE_BYTES)
    } else {
        let rows = directory.number(tag::STRIP_ROWS).filter(|rows| (1..height).contains(rows));
        plain.set(tag::STRIP_ROWS, LONG, &[rows.unwrap_or(height)]);
        (tag::STRIP_OFFSETS, tag::STRIP_BYTES)
    };
    if plain.numbers(offsets).any(|offset| offset == 0) {
        return Err(unsupported("strips or tiles that are left out"));
    }
    let mut pieces = plain.numbers(offsets).zip(plain.numbers(lengths));
    if pieces.any(|(offset, len)| offset.saturating_add(len) > file_len) {
        return Err(Problem::Cut);
    }
    drop(pieces);
    let moved: Vec<_> = plain.numbers(offsets).map(|offset| offset.saturating_add(BASE)).collect();
    plain.set(offsets, LONG8, &moved);

    if layout.is_packed() {
        // Packed rows go through as rows of bytes.
        let bits_in = |pixels: u64| pixels * layout.step() as u64 * u64::from(layout.bits);
        if plain.number(tag::PREDICTOR).is_some_and(|predictor| predictor != 1)
            || directory.number(tag::COMPRESSION) == Some(tag::compression::JPEG)
            || tile_width.is_some_and(|width| bits_in(width) % 8 != 0)
        {
            return Err(unsupported(format!("this coding of {}-bit samples", layout.bits)));
        }
        plain.set(tag::BITS, SHORT, &[8]);
        plain.set(tag::SAMPLES, SHORT, &[layout.planes() as u64]);
        plain.set(tag::WIDTH, LONG8, &[layout.stored_row_bytes() as u64]);
        if let Some(width) = tile_width {
            plain.set(tag::TILE_WIDTH, LONG8, &[bits_in(width) / 8]);
        }
    }
    Ok(plain)
}

/// A file that has `head` at its start, and `source` from [`BASE`] on.
struct Prefixed<'a> {
    head: Vec<u8>,
    source: &'a mut Source,
    position: u64,
    has_reversed_bits: bool,
}

impl Read for Prefixed<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = if self.position < BASE {
            self.head.get(self.position as usize..).unwrap_or_default().read(out)?
        } else {
            let len = self.source.read(out)?;
            if self.has_reversed_bits {
                out[..len].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            len
        };
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Prefixed<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.wrapping_add_signed(step),
            SeekFrom::End(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        if let Some(offset) = self.position.checked_sub(BASE) {
            seek(self.source, offset)?;
        }
        Ok(self.position)
    }
}
