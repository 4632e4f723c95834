//! Arrays of numbers behind a short header, which is written back as it came: IDX and `.npy`.

use super::limits::{Allowance, DEFLATE_RATIO};
use super::page::{Layout, Page};
use super::view::View;
use super::{Sink, Source};
use crate::array::Header;
use crate::{Problem, Shape, gzip};
use flate2::write::GzEncoder;
use npyz::Order;
use std::io::{self, BufRead, BufWriter, Write};

/// A last axis of up to this length can be channels.
const MOST_CHANNELS: usize = 4;

/// All of an array's file but its pages.
#[derive(Clone, Debug)]
pub(super) struct Form {
    header: Header,
    is_gzipped: bool,
}

pub(super) fn read(source: Source, mut allowance: Allowance) -> Result<(Vec<Page>, Form), Problem> {
    let (mut source, is_gzipped) = gzip::unpack(source)?;
    let header = match source.fill_buf()? {
        [0x93, ..] => Some(Header::npy(&mut source)?),
        [0, ..] => Header::idx(&mut source)?,
        _ => None,
    };
    let header =
        header.ok_or_else(|| Problem::Format("not a PNG, JPEG, TIFF, IDX or .npy file".into()))?;
    let (stack, layout) = arrange(&header)?;
    let count = stack.iter().fold(1_usize, |count, &len| count.saturating_mul(len));
    allowance.claim(layout, count as u64, if is_gzipped { DEFLATE_RATIO } else { 1 })?;
    let mut pages = Vec::new();
    for _ in 0..count {
        let mut page = Page::blank(layout, View::default())?;
        if header.order == Order::C {
            page.fill(&mut source, header.element.endian)?;
        }
        pages.push(page);
    }
    if header.order == Order::Fortran {
        let (size, places) = (layout.kind.size(), fortran_places(stack));
        let mut across = vec![0; layout.shape.height * count * size];
        for column in columns(layout) {
            source.read_exact(&mut across)?;
            header.element.endian.convert(&mut across, size);
            for (page, place) in pages.iter_mut().zip(&places) {
                let to = page.bytes_mut()[column * size..].chunks_mut(layout.row_bytes());
                copy_samples(across[place * size..].chunks(count * size), to, size);
            }
        }
    }
    header.expect_end(&mut source)?;
    Ok((pages, Form { header, is_gzipped }))
}

/// Splits the axes into those that count pages and those of a page.
fn arrange(header: &Header) -> Result<(&[usize], Layout), Problem> {
    let is_long = |len: usize| len > MOST_CHANNELS;
    let (stack, height, width, samples) = match header.axes[..] {
        [ref stack @ .., height, width, samples]
            if !is_long(samples) && (!stack.is_empty() || is_long(height) && is_long(width)) =>
        {
            (stack, height, width, samples)
        }
        [ref stack @ .., height, width] => (stack, height, width, 1),
        ref axes => {
            return Err(Problem::Format(format!(
                "expected images, but the array's shape is {axes:?}"
            )));
        }
    };
    let extras = usize::from(samples == 4);
    let layout =
        Layout::new(Shape { channels: samples - extras, height, width }, header.element.kind);
    Ok((stack, Layout { extras, bits: header.element.bits, ..layout }))
}

/// In Fortran order the first axis runs fastest, so a file holds one column of one channel of all
/// pages at a time. These are the columns' first samples, in that order.
fn columns(layout: Layout) -> impl Iterator<Item = usize> {
    (0..layout.per_pixel())
        .flat_map(move |channel| (0..layout.shape.width).map(move |x| layout.at(channel, 0, x)))
}

/// Each page's place in Fortran order.
fn fortran_places(stack: &[usize]) -> Vec<usize> {
    stack.iter().fold(vec![0], |places, &len| {
        let stride = places.len();
        places.iter().flat_map(|place| (0..len).map(move |at| place + at * stride)).collect()
    })
}

/// Copies the first sample, of `size` bytes, from each chunk to its partner.
fn copy_samples(from: std::slice::Chunks<u8>, to: std::slice::ChunksMut<u8>, size: usize) {
    to.zip(from).for_each(|(to, from)| to[..size].copy_from_slice(&from[..size]));
}

impl Form {
    pub(super) fn write(&self, pages: &[Page], out: &mut dyn Sink) -> Result<(), Problem> {
        if !self.is_gzipped {
            return self.write_plain(pages, out);
        }
        let mut zipped =
            BufWriter::with_capacity(1 << 16, GzEncoder::new(out, super::DEFLATE_LEVEL));
        self.write_plain(pages, &mut zipped)?;
        zipped.into_inner().map_err(io::Error::from)?.finish()?;
        Ok(())
    }

    fn write_plain(&self, pages: &[Page], out: &mut dyn Write) -> Result<(), Problem> {
        let (stack, layout) = arrange(&self.header)?;
        let (size, mut block) = (layout.kind.size(), Vec::new());
        out.write_all(&self.header.bytes)?;
        let mut put = |block: &mut [u8]| {
            self.header.element.endian.convert(block, size);
            out.write_all(block)
        };
        if self.header.order == Order::C {
            for samples in pages.iter().flat_map(|page| page.bytes().chunks(1 << 18)) {
                samples.clone_into(&mut block);
                put(&mut block)?;
            }
            return Ok(());
        }
        let places = fortran_places(stack);
        block.resize(layout.shape.height * pages.len() * size, 0);
        for column in columns(layout) {
            for (page, place) in pages.iter().zip(&places) {
                let from = page.bytes()[column * size..].chunks(layout.row_bytes());
                copy_samples(from, block[place * size..].chunks_mut(pages.len() * size), size);
            }
            put(&mut block)?;
        }
        Ok(())
    }
}
