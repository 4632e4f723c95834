//! JPEG files. Pixels stay as they are stored, and the EXIF block that turns them goes with them.

mod encode;

use super::limits::Allowance;
use super::page::{Layout, Page};
use super::{Sink, Source, tiff};
use crate::scalar::Kind;
use crate::{Problem, Shape};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// A block of 64 pixels takes at least a bit, and stands for up to four channels.
const BEST_RATIO: u64 = 64 * 8 * 4;

const START: [u8; 2] = [0xFF, 0xD8];
const END: [u8; 2] = [0xFF, 0xD9];
const RESTART: [u8; 2] = [0xFF, 0xD0];
const PROGRESSIVE: u8 = 0xC2;
const SCAN: u8 = 0xDA;
const JFIF: u8 = 0xE0;
const EXIF: u8 = 0xE1;
const ICC: u8 = 0xE2;
const ADOBE: u8 = 0xEE;
const COMMENT: u8 = 0xFE;

/// A JPEG file as it was read.
#[derive(Clone, Debug)]
pub(super) struct Form {
    file: Vec<u8>,
    /// Of the page as it was read.
    fingerprint: u64,
}

pub(super) fn read(
    mut source: Source,
    mut allowance: Allowance,
) -> Result<(Vec<Page>, Form), Problem> {
    let mut file = Vec::new();
    source.read_to_end(&mut file)?;
    let (segments, scans) = split(&file)?;
    let exif = segments.iter().find_map(|segment| segment.payload(EXIF, b"Exif\0\0"));
    let view = exif.map(tiff::exif_view).unwrap_or_default();

    // Only a strict decoder tells of missing pixels. It gets a tidy copy, since it would also
    // object to harmless things, such as padding between segments.
    let mut tidy = START.to_vec();
    let needed =
        segments.iter().filter(|segment| segment.marker() == JFIF || !segment.is_metadata());
    needed.for_each(|segment| tidy.extend_from_slice(segment.0));
    if segments.iter().any(|segment| segment.marker() == PROGRESSIVE) {
        // The decoder makes up the rest of a scan that ends early. No Huffman code is all ones, so
        // such a scan fails on these, even if it skips to a restart. A whole one leaves them unread.
        let ones = [0xFF, 0].repeat(1 << 10);
        tidy.extend_from_slice(before_end(scans)?);
        tidy.extend([&ones[..], &RESTART, &ones].concat());
    } else {
        tidy.extend_from_slice(scans);
    }
    // Some cameras omit it. Only in a progressive file does it show that no scan is missing.
    tidy.extend_from_slice(&END);
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&tidy), options);
    decoder.decode_headers().map_err(unreadable)?;
    let colours = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => ColorSpace::CMYK,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let layout = Layout::new(Shape { channels: colours.num_components(), height, width }, Kind::U8);
    allowance.claim(layout, 1, BEST_RATIO)?;

    let mut page = Page::blank(layout, view)?;
    decoder.decode_into(page.bytes_mut()).map_err(unreadable)?;
    if colours == ColorSpace::CMYK {
        // JPEG stores inks inverted. The encoder inverts them again.
        page.bytes_mut().iter_mut().for_each(|ink| *ink = !*ink);
    }
    let fingerprint = fingerprint(&page);
    Ok((vec![page], Form { file, fingerprint }))
}

impl Form {
    pub(super) fn write(&self, page: &Page, out: &mut dyn Sink) -> Result<(), Problem> {
        if fingerprint(page) == self.fingerprint {
            // Encoding it again could only do harm.
            return Ok(out.write_all(&self.file)?);
        }
        let fresh = encode::encode(page)?;
        let (old, (new, scans)) = (split(&self.file)?.0, split(&fresh)?);
        // The index of further pictures, such as previews and gain maps, goes with them.
        let kept = old.iter().filter(|s| s.is_metadata() && s.payload(ICC, b"MPF\0").is_none());
        out.write_all(&START)?;
        for segment in kept.chain(new.iter().filter(|segment| !segment.is_metadata())) {
            out.write_all(segment.0)?;
        }
        Ok(out.write_all(scans)?)
    }
}

fn fingerprint(page: &Page) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(page.bytes())
}

/// A marker, a length and a payload.
struct Segment<'a>(&'a [u8]);

impl<'a> Segment<'a> {
    fn marker(&self) -> u8 {
        self.0[1]
    }

    /// Adobe's segment is not: it says how the colours are coded.
    fn is_metadata(&self) -> bool {
        matches!(self.marker(), 0xE0..=0xEF | COMMENT) && self.marker() != ADOBE
    }

    /// What follows `signature`, if this is a segment of that kind.
    fn payload(&self, marker: u8, signature: &[u8]) -> Option<&'a [u8]> {
        self.0.get(4..)?.strip_prefix(signature).filter(|_| self.marker() == marker)
    }
}

/// The segments before the first scan, and the rest of the file.
fn split(file: &[u8]) -> Result<(Vec<Segment<'_>>, &[u8]), Problem> {
    walk(file.get(START.len()..).unwrap_or_default(), SCAN)
}

/// The scans, up to the marker that ends their picture.
fn before_end(scans: &[u8]) -> Result<&[u8], Problem> {
    Ok(&scans[..scans.len() - walk(scans, END[1])?.1.len()])
}

/// The segments before the marker `last`, and all from there on.
fn walk(mut rest: &[u8], last: u8) -> Result<(Vec<Segment<'_>>, &[u8]), Problem> {
    let mut segments = Vec::new();
    loop {
        match *rest {
            [0xFF, marker, ..] if marker == last => return Ok((segments, rest)),
            [0xFF, 0xC0..=0xCF | SCAN..=0xFE, high, low, ..] => {
                let len = 2 + usize::from(u16::from_be_bytes([high, low]));
                segments.push(Segment(rest.split_off(..len).ok_or(Problem::Cut)?));
            }
            [_, ref after @ ..] => rest = after,
            [] => return Err(Problem::Cut),
        }
    }
}

fn unreadable(error: DecodeErrors) -> Problem {
    if error.is_recoverable_eof() {
        return Problem::Cut;
    }
    Problem::Format(format!(
        "a JPEG file that is damaged, cut short or of a kind that we cannot decode: {}",
        error.to_string().trim()
    ))
}
