//! PNG files. Each frame of an animated one is a page.

mod chunks;
mod key;
mod write;

use super::limits::{Allowance, DEFLATE_RATIO};
use super::page::{Layout, Page};
use super::palette::Palette;
use super::view::View;
use super::{Source, tiff};
use crate::scalar::{Endian, Kind};
use crate::{Problem, Shape};
use chunks::Chunk;
use key::ColourKey;
use png::chunk::{self, ChunkType};
use png::{BlendOp, ColorType, DecodingError};

/// All of a PNG file but its pages.
#[derive(Clone, Debug)]
pub(super) struct Form {
    chunks: Vec<Chunk>,
    /// Whether the pages are indices into a ramp.
    is_indexed: bool,
    /// One for each page.
    keys: Vec<Option<ColourKey>>,
}

pub(super) fn read(mut source: Source, allowance: Allowance) -> Result<(Vec<Page>, Form), Problem> {
    let mut chunks = chunks::list(&mut source)?;
    let find = |name: ChunkType| chunks.iter().find(|c| c.name == name).map(|c| &c.data[..]);
    let view = find(chunk::eXIf).map(tiff::exif_view).unwrap_or_default();
    let later_frames = chunks.iter().filter(|chunk| chunk.name == chunk::fdAT).count();
    let (mut pages, colour) = decode(source, allowance, 1 + later_frames, view)?;

    let transparency = find(chunk::tRNS).unwrap_or_default();
    let mut is_indexed = colour == ColorType::Indexed;
    let keys = pages.iter().map(|page| ColourKey::new(transparency, page).filter(|_| !is_indexed));
    let keys = keys.collect();
    if is_indexed {
        let palette = Palette {
            colours: find(chunk::PLTE).unwrap_or_default().as_chunks().0.to_vec(),
            alphas: transparency.to_vec(),
            has_profile: find(chunk::iCCP).is_some(),
        };
        if !palette.is_ramp() {
            pages = pages.iter().map(|page| palette.expand(page)).collect::<Result<_, _>>()?;
            let of_palette = [chunk::PLTE, chunk::tRNS, chunk::bKGD, chunk::sBIT];
            chunks.retain(|chunk| !of_palette.contains(&chunk.name));
            is_indexed = false;
        }
    }
    chunks.retain(|chunk| chunks::outlives_pixels(chunk.name));
    Ok((pages, Form { chunks, is_indexed, keys }))
}

fn decode(
    source: Source,
    mut allowance: Allowance,
    frames: usize,
    view: View,
) -> Result<(Vec<Page>, ColorType), Problem> {
    let mut decoder = png::Decoder::new_with_limits(source, png::Limits { bytes: usize::MAX });
    // These are copied as they are, so there is no need to inflate them.
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged)?;
    let (colour, bits) = (header.color_type, header.bit_depth as u8);
    let layout = |(width, height): (u32, u32)| {
        let extras = usize::from(matches!(colour, ColorType::GrayscaleAlpha | ColorType::Rgba));
        let channels = colour.samples() - extras;
        let shape = Shape { channels, height: height as usize, width: width as usize };
        Layout { extras, bits, ..Layout::new(shape, if bits > 8 { Kind::U16 } else { Kind::U8 }) }
    };
    let whole = layout(header.size());
    allowance.claim(whole, 1, DEFLATE_RATIO)?;

    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut pages = vec![Page::blank(whole, view)?];
    reader.next_frame(pages[0].bytes_mut()).map_err(damaged)?;
    let has_transparency = whole.extras > 0 || reader.info().trns.is_some();
    // The decoder wants room for the whole canvas, however small the frame.
    let mut canvas = None;
    for _ in 1..frames {
        let frame = *reader.next_frame_info().map_err(damaged)?;
        if has_transparency && frame.blend_op == BlendOp::Over {
            return Err(Problem::Format(
                "its frames are stored as changes to earlier ones; save them as a TIFF stack"
                    .into(),
            ));
        }
        let layout = layout((frame.width, frame.height));
        allowance.claim(layout, 1, DEFLATE_RATIO)?;
        let canvas = canvas.get_or_insert_with(|| pages[0].clone()).bytes_mut();
        reader.next_frame(canvas).map_err(damaged)?;
        let mut page = Page::blank(layout, view)?;
        page.fill(&mut &*canvas, Endian::NATIVE)?;
        pages.push(page);
    }
    for page in &mut pages {
        page.unpack();
        Endian::Big.convert(page.bytes_mut(), whole.kind.size());
    }
    Ok((pages, colour))
}

fn damaged(error: DecodingError) -> Problem {
    match error {
        DecodingError::IoError(error) => error.into(),
        error => Problem::Format(format!("a damaged PNG file: {error}")),
    }
}
