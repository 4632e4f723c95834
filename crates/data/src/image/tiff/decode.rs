//! Has the `tiff` crate decode a page's samples, just as they are stored.
//!
//! Left to itself, the crate inverts white-is-zero, drops extra samples, refuses palettes and
//! packed 12-bit samples, and fails on some LZW tiles, which it reads a row at a time. So it is
//! shown each page under a plain directory that says nothing of what the samples mean, and in
//! which tiles are the strips of one tall image. Each thread shows it a share of the page in that way.

use super::chain::seek;
use super::directory::{self, Dialect, Directory, LONG8, SHORT};
use super::tag::{self, compression};
use super::{damaged, unsupported};
use crate::image::Source;
use crate::image::limits::Allowance;
use crate::image::page::{Arrangement, Layout, Page};
use crate::image::view::View;
use crate::{Problem, Shape};
use rayon::prelude::*;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};
use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};

/// Where the real file starts in the one that the decoder sees.
const BASE: u64 = 1 << 48;

/// About the bytes of a page that one thread decodes at a time.
const SHARE_BYTES: usize = 1 << 18;

/// A piece of the file that is coded on its own: a strip or a tile.
#[derive(Clone, Copy)]
struct Piece {
    offset: u64,
    len: u64,
}

/// The page that `directory` describes, in a file of `file_len` bytes.
pub(super) fn decode(
    source: &Mutex<Source>,
    file_len: u64,
    directory: &Directory,
) -> Result<Page, Problem> {
    let whole = directory.layout()?;
    let Shape { height, width, .. } = whole.shape;
    let mut page = Page::blank(whole, directory.view())?;
    let (is_tiled, number) =
        (directory.has(tag::TILE_WIDTH), |tag| directory.number(tag).unwrap_or(0) as usize);
    let shape = match number(tag::STRIP_ROWS) {
        _ if is_tiled => [number(tag::TILE_HEIGHT), number(tag::TILE_WIDTH)],
        0 => [height, width],
        rows => [rows.min(height), width],
    };
    let shape = Shape { channels: whole.step(), height: shape[0], width: shape[1] };
    let piece = Layout { shape, extras: 0, arrangement: Arrangement::Interleaved, ..whole };
    if is_tiled {
        // A tile may be larger than its image.
        Allowance::new(file_len).claim(piece, 1, directory.best_ratio()?)?;
    }
    let (down, across) = (height.div_ceil(shape.height), width.div_ceil(shape.width));
    let pieces = pieces(directory, file_len, whole.planes() * down * across)?;

    // Tiles are unpacked one by one, and strips all together.
    let row_bytes = if is_tiled { whole.row_bytes() } else { whole.stored_row_bytes() };
    let band_bytes = shape.height.min(height) * row_bytes;
    let is_plain = directory.compression() == compression::NONE;
    let bands = if is_plain { down } else { SHARE_BYTES.div_ceil(band_bytes) };
    let planes = page.bytes_mut().chunks_mut(height * row_bytes).zip(pieces.chunks(down * across));
    let shares = planes.flat_map(|(plane, pieces)| {
        plane.chunks_mut(bands * band_bytes).zip(pieces.chunks(bands * across))
    });
    let share = |(bytes, pieces): (&mut [u8], &[Piece])| {
        let height = if is_tiled {
            shape.height.saturating_mul(pieces.len())
        } else {
            bytes.len() / row_bytes
        };
        let tall = Layout { shape: Shape { height, ..shape }, ..piece };
        let mut decoder = open(source, directory, tall, shape.height.min(height) as u64, pieces)?;
        if is_tiled {
            decode_tiles(&mut decoder, piece, bytes, row_bytes)
        } else {
            decoder.read_image_bytes(bytes).map_err(blame)
        }
    };
    in_parallel(shares.collect(), share)?;
    if !is_tiled {
        page.unpack();
    }
    Ok(page)
}

/// Maps `items` on rayon's threads. Of several problems it gives the first, as one thread would.
pub(super) fn in_parallel<T: Send, U: Send>(
    items: Vec<T>,
    map: impl Fn(T) -> Result<U, Problem> + Send + Sync,
) -> Result<Vec<U>, Problem> {
    items.into_par_iter().map(map).collect::<Vec<_>>().into_iter().collect()
}

/// Fills whole `rows` of a plane with the decoder's tiles of `layout`.
fn decode_tiles(
    decoder: &mut Decoder<Prefixed>,
    layout: Layout,
    rows: &mut [u8],
    row_bytes: usize,
) -> Result<(), Problem> {
    let (mut tile, mut index) = (Page::blank(layout, View::default())?, 0);
    for band in rows.chunks_mut(layout.shape.height.saturating_mul(row_bytes)) {
        for start in (0..row_bytes).step_by(layout.row_bytes()) {
            decoder.read_chunk_bytes(index, tile.bytes_mut()).map_err(blame)?;
            index += 1;
            tile.unpack();
            let len = layout.row_bytes().min(row_bytes - start);
            let rows = tile.bytes().chunks(layout.row_bytes());
            for (to, from) in band.chunks_mut(row_bytes).zip(rows) {
                to[start..][..len].copy_from_slice(&from[..len]);
            }
        }
    }
    Ok(())
}

/// The pieces of `directory`, of which there must be `count`.
fn pieces(directory: &Directory, file_len: u64, count: usize) -> Result<Vec<Piece>, Problem> {
    // Some programs list their tiles under the tags for strips.
    let list = |tile, strip| -> Vec<_> {
        directory.numbers(if directory.has(tile) { tile } else { strip }).collect()
    };
    let offsets = list(tag::TILE_OFFSETS, tag::STRIP_OFFSETS);
    let lengths = match directory.compression() {
        // The lengths follow from the size, and programs often get them wrong or omit them.
        compression::NONE => vec![0; offsets.len()],
        _ => list(tag::TILE_BYTES, tag::STRIP_BYTES),
    };
    if offsets.len() != count || lengths.len() != count {
        return Err(damaged("its strips or tiles do not make up the image"));
    } else if offsets.contains(&0) {
        return Err(unsupported("strips or tiles that are left out"));
    }
    let piece = |(offset, len): (u64, u64)| {
        if offset.saturating_add(len) > file_len {
            Err(Problem::Cut)
        } else {
            Ok(Piece { offset, len })
        }
    };
    offsets.into_iter().zip(lengths).map(piece).collect()
}

/// A decoder that takes `pieces` for strips of `rows` rows of one plane of `layout`.
fn open<'a>(
    source: &'a Mutex<Source>,
    directory: &Directory,
    layout: Layout,
    rows: u64,
    pieces: &[Piece],
) -> Result<Decoder<Prefixed<'a>>, Problem> {
    let (offsets, lengths): (Vec<_>, Vec<_>) =
        pieces.iter().map(|piece| (piece.offset.saturating_add(BASE), piece.len)).unzip();
    let coding = directory.compression();
    // As in libtiff, a predictor is part of the schemes that need one.
    let is_predicted = !matches!(coding, compression::NONE | compression::JPEG);
    let predictor = directory.number(tag::PREDICTOR).filter(|_| is_predicted).unwrap_or(1);
    if layout.is_packed() && predictor != 1 || coding == compression::JPEG && layout.bits != 8 {
        return Err(unsupported(format!("this coding of {}-bit samples", layout.bits)));
    }
    let (width, samples, bits) = if layout.is_packed() {
        // Packed rows go through as rows of bytes.
        (layout.stored_row_bytes(), 1, 8)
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
    source: &'a Mutex<Source>,
    position: u64,
    has_reversed_bits: bool,
}

impl Read for Prefixed<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = if self.position < BASE {
            self.head.get(self.position as usize..).unwrap_or_default().read(out)?
        } else {
            let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
            // Another thread may have moved it.
            seek(&mut *source, self.position - BASE)?;
            let len = source.read(out)?;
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
        Ok(self.position)
    }
}
