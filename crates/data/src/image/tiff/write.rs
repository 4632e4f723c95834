//! Writes a TIFF file: all its directories, and then all its pages' strips end to end, which is
//! how ImageJ expects to find a stack's frames.

use super::directory::{self, Dialect, Directory, LONG, SHORT};
use super::{Form, tag};
use crate::Problem;
use crate::image::page::{Layout, Page};
use crate::image::{DEFLATE_LEVEL, Sink};
use crate::scalar::Endian;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use std::io::{self, Write};

/// About the bytes in a strip.
const STRIP_BYTES: usize = 1 << 18;

/// Strips that are compressed side by side.
const STRIPS_AT_ONCE: usize = 32;

impl Form {
    pub(in crate::image) fn write(
        &self,
        pages: &[Page],
        out: &mut dyn Sink,
    ) -> Result<(), Problem> {
        let described = &pages[..self.directories.len()];
        // The directories take the same room whatever the strips' lengths turn out to be.
        let unknown = vec![0; described.iter().flat_map(strips).count()];
        let mut dialect = self.dialect;
        let mut head = self.head(described, dialect, 0, &unknown);
        let pixels: u64 = described.iter().map(|page| page.bytes().len() as u64).sum();
        // Deflate adds less than this to what it cannot shrink.
        let margin = pixels / 8 * u64::from(self.is_compressed) + 64 * unknown.len() as u64;
        if head.len() as u64 + pixels + margin > u32::MAX.into() {
            dialect = Dialect::Big;
            head = self.head(described, dialect, 0, &unknown);
        }
        // Readers that map the file into memory want its samples aligned.
        head.resize(head.len().next_multiple_of(16), 0);
        out.write_all(&head)?;
        let lengths = self.write_strips(pages, out)?;
        out.rewind()?;
        out.write_all(&self.head(described, dialect, head.len() as u64, &lengths))?;
        out.seek(io::SeekFrom::End(0))?;
        Ok(())
    }

    /// The header and the directories, for strips of these `lengths` from `offset` on.
    fn head(
        &self,
        pages: &[Page],
        dialect: Dialect,
        mut offset: u64,
        mut lengths: &[u64],
    ) -> Vec<u8> {
        let located = self.directories.iter().zip(pages).map(|(directory, page)| {
            let own = lengths.split_off(..strips(page).count()).unwrap_or_default();
            let offsets = own.iter().map(|len| {
                offset += len;
                offset - len
            });
            let mut directory = self.with_coding(directory, page.layout());
            directory.set(tag::STRIP_OFFSETS, dialect.offsets(), &offsets.collect::<Vec<_>>());
            directory.set(tag::STRIP_BYTES, dialect.offsets(), own);
            directory
        });
        directory::encode(&located.collect::<Vec<_>>(), self.order, dialect)
    }

    fn with_coding(&self, directory: &Directory, layout: Layout) -> Directory {
        use tag::compression::{DEFLATE, NONE};
        let mut directory = directory.clone();
        directory.set(tag::COMPRESSION, SHORT, &[if self.is_compressed { DEFLATE } else { NONE }]);
        directory.set(tag::STRIP_ROWS, LONG, &[strip_rows(layout) as u64]);
        if self.is_compressed && takes_differences(layout) {
            directory.set(tag::PREDICTOR, SHORT, &[2]);
        }
        directory
    }

    /// Returns the strips' lengths.
    fn write_strips(&self, pages: &[Page], out: &mut dyn Sink) -> io::Result<Vec<u64>> {
        let all: Vec<_> = pages.iter().flat_map(strips).collect();
        let mut lengths = Vec::with_capacity(all.len());
        let mut put = |bytes: &[u8]| {
            lengths.push(bytes.len() as u64);
            out.write_all(bytes)
        };
        if self.is_compressed {
            for batch in all.chunks(STRIPS_AT_ONCE) {
                let strips =
                    batch.par_iter().map(|&(layout, rows)| deflate(layout, rows, self.order));
                strips.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|strip| put(strip))?;
            }
        } else {
            let mut stored = Vec::new();
            for (layout, rows) in all {
                stored.clear();
                layout.store(rows, self.order, &mut stored);
                put(&stored)?;
            }
        }
        Ok(lengths)
    }
}

fn strip_rows(layout: Layout) -> usize {
    (STRIP_BYTES / layout.row_bytes()).clamp(1, layout.shape.height)
}

fn strips(page: &Page) -> impl Iterator<Item = (Layout, &[u8])> {
    let layout = page.layout();
    let planes = page.bytes().chunks(layout.shape.height * layout.row_bytes());
    planes
        .flat_map(move |plane| plane.chunks(strip_rows(layout) * layout.row_bytes()))
        .map(move |rows| (layout, rows))
}

/// Whether we store differences along a row. Every reader undoes those of 8 and 16 bits.
fn takes_differences(layout: Layout) -> bool {
    matches!(layout.bits, 8 | 16) && !layout.kind.is_float()
}

fn deflate(layout: Layout, rows: &[u8], order: Endian) -> io::Result<Vec<u8>> {
    let mut stored = Vec::new();
    if takes_differences(layout) {
        if layout.bits == 8 {
            stored = differences(layout, rows, u8::wrapping_sub);
        } else {
            let differences = differences(layout, bytemuck::cast_slice(rows), u16::wrapping_sub);
            layout.store(bytemuck::cast_slice(&differences), order, &mut stored);
        }
        // Its fixed code is several times faster than a fitted one, but suits small numbers only.
        let quick = fdeflate::compress_to_vec(&stored);
        if quick.len() < stored.len() {
            return Ok(quick);
        }
    } else {
        layout.store(rows, order, &mut stored);
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), DEFLATE_LEVEL);
    encoder.write_all(&stored)?;
    encoder.finish()
}

fn differences<T: Copy>(layout: Layout, rows: &[T], minus: impl Fn(T, T) -> T) -> Vec<T> {
    let mut out = Vec::with_capacity(rows.len());
    for row in rows.chunks(layout.shape.width * layout.step()) {
        let (first, rest) = row.split_at(layout.step());
        out.extend_from_slice(first);
        out.extend(rest.iter().zip(row).map(|(&sample, &left)| minus(sample, left)));
    }
    out
}
