//! Has the `tiff` crate decode a page's samples, just as they are stored.
//!
//! Left to itself, the crate inverts white-is-zero, drops extra samples, refuses palettes and
//! packed 12-bit samples, and fails on some LZW tiles, which it reads a row at a time. So it is
//! shown each page under a plain directory that says nothing of what the samples mean, and in
//! which tiles are the strips of one tall image.

use super::chain::seek;
use super::directory::{self, Dialect, Directory, LONG8, SHORT};
use super::tag::{self, compression};
use super::{damaged, unsupported};
use crate::image::Source;
use crate::image::limits::Allowance;
use crate::image::page::{Arrangement, Layout, Page};
use crate::image::view::View;
use crate::{Problem, Shape};
use std::io::{self, Read, Seek, SeekFrom};
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};

/// Where the real file starts in the one that the decoder sees.
const BASE: u64 = 1 << 48;

/// The page that `directory` describes, in a file of `file_len` bytes.
pub(super) fn decode(
    source: &mut Source,
    file_len: u64,
    directory: &Directory,
) -> Result<Page, Problem> {
    let layout = directory.layout()?;
    let mut page = Page::blank(layout, directory.view())?;
    if directory.has(tag::TILE_WIDTH) {
        decode_tiles(source, file_len, directory, &mut page)?;
    } else {
        let height = layout.shape.height as u64;
        let rows = directory.number(tag::STRIP_ROWS).filter(|rows| (1..height).contains(rows));
        let mut decoder = open(source, file_len, directory, layout, rows.unwrap_or(height))?;
        decoder.read_image_bytes(page.bytes_mut()).map_err(blame)?;
        page.unpack();
    }
    Ok(page)
}

fn decode_tiles(
    source: &mut Source,
    file_len: u64,
    directory: &Directory,
    page: &mut Page,
) -> Result<(), Problem> {
    let whole = page.layout();
    let side = |tag| directory.number(tag).unwrap_or(0) as usize;
    let (height, width) = (side(tag::TILE_HEIGHT), side(tag::TILE_WIDTH));
    let shape = Shape { channels: whole.step(), height, width };
    let layout = Layout { shape, extras: 0, arrangement: Arrangement::Interleaved, ..whole };
    // A tile may be larger than its image.
    Allowance::new(file_len).claim(layout, 1, directory.best_ratio()?)?;
    let (down, across) = (whole.shape.height.div_ceil(height), whole.shape.width.div_ceil(width));
    let count = whole.planes() * down * across;
    let tall = Layout { shape: Shape { height: height.saturating_mul(count), ..shape }, ..layout };
    let mut decoder = open(source, file_len, directory, tall, height as u64)?;

    let mut tile = Page::blank(layout, View::default())?;
    let planes = page.bytes_mut().chunks_mut(whole.shape.height * whole.row_bytes());
    let bands = planes.flat_map(|plane| plane.chunks_mut(height * whole.row_bytes()));
    for (at, band) in bands.enumerate() {
        for column in 0..across {
            let index = (at * across + column) as u32;
            decoder.read_chunk_bytes(index, tile.bytes_mut()).map_err(blame)?;
            tile.unpack();
            let start = column * layout.row_bytes();
            let len = layout.row_bytes().min(whole.row_bytes() - start);
            let rows = tile.bytes().chunks(layout.row_bytes());
            for (to, from) in band.chunks_mut(whole.row_bytes()).zip(rows) {
                to[start..][..len].copy_from_slice(&from[..len]);
            }
        }
    }
    Ok(())
}

/// A decoder that takes the pieces of `directory` for strips of `rows` rows of an image of `layout`.
fn open<'a>(
    source: &'a mut Source,
    file_len: u64,
    directory: &Directory,
    layout: Layout,
    rows: u64,
) -> Result<Decoder<Prefixed<'a>>, Problem> {
    // Some programs list their tiles under the tags for strips.
    let list = |tile, strip| -> Vec<_> {
        directory.numbers(if directory.has(tile) { tile } else { strip }).collect()
    };
    let mut offsets = list(tag::TILE_OFFSETS, tag::STRIP_OFFSETS);
    let mut lengths = list(tag::TILE_BYTES, tag::STRIP_BYTES);
    if offsets.len() as u64 != (layout.shape.height as u64).div_ceil(rows) * layout.planes() as u64
    {
        return Err(damaged("its strips or tiles do not make up the image"));
    } else if offsets.contains(&0) {
        return Err(unsupported("strips or tiles that are left out"));
    }
    let coding = directory.compression();
    if coding == compression::NONE {
        // The lengths follow from the size, and programs often get them wrong or omit them.
        lengths = vec![0; offsets.len()];
    }
    if offsets.iter().zip(&lengths).any(|(offset, &len)| offset.saturating_add(len) > file_len) {
        return Err(Problem::Cut);
    }
    offsets.iter_mut().for_each(|offset| *offset = offset.saturating_add(BASE));

    // As in libtiff, a predictor is part of the schemes that need one.
    let is_predicted = !matches!(coding, compression::NONE | compression::JPEG);
    let predictor = directory.number(tag::PREDICTOR).filter(|_| is_predicted).unwrap_or(1);
    if layout.is_packed() && predictor != 1 || coding == compression::JPEG && layout.bits != 8 {
        return Err(unsupported(format!("this coding of {}-bit samples", layout.bits)));
    }
    let (width, samples, bits) = if layout.is_packed() {
        // Packed rows go through as rows of bytes.
        (layout.stored_row_bytes(), layout.planes(), 8)
    } else {
        (layout.shape.width, layout.per_pixel(), layout.bits)
    };
    let mut plain = Directory::new(directory.order);
    plain.set(tag::WIDTH, LONG8, &[width as u64]);
    plain.set(tag::HEIGHT, LONG8, &[layout.shape.height as u64]);
    plain.set(tag::SAMPLES, SHORT, &[samples as u64]);
    plain.set(tag::BITS, SHORT, &[bits.into()]);
    plain.set(tag::SAMPLE_FORMAT, SHORT, &[if layout.kind.is_float() { 3 } else { 1 }]);
    plain.set(tag::PHOTOMETRIC, SHORT, &[tag::photometric::BLACK_IS_ZERO]);
    plain.set(tag::PLANAR, SHORT, &[if layout.planes() > 1 { 2 } else { 1 }]);
    plain.set(tag::COMPRESSION, SHORT, &[coding]);
    plain.set(tag::PREDICTOR, SHORT, &[predictor]);
    plain.set(tag::STRIP_ROWS, LONG8, &[rows]);
    plain.set(tag::STRIP_OFFSETS, LONG8, &offsets);
    plain.set(tag::STRIP_BYTES, LONG8, &lengths);
    if let Some(tables) = directory.fields.get(&tag::JPEG_TABLES) {
        plain.fields.insert(tag::JPEG_TABLES, tables.clone());
    }
    let file = Prefixed {
        head: directory::encode(&[plain], directory.order, Dialect::Big),
        source,
        position: 0,
        has_reversed_bits: directory.number(tag::FILL_ORDER) == Some(2)
            && coding != compression::JPEG,
    };
    Ok(Decoder::new(file).map_err(blame)?.with_limits(Limits::unlimited()))
}

fn blame(error: TiffError) -> Problem {
    match error {
        TiffError::IoError(error)
            if error.raw_os_error().is_some() || error.kind() == io::ErrorKind::UnexpectedEof =>
        {
            error.into()
        }
        error => damaged(error),
    }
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
