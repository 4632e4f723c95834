//! PNG files.

use crate::{
    all_values, assert_refused, assert_round_trip, change, exif, holds, noise, open, written,
};
use png::{BitDepth, BlendOp, ColorType, Decoder, Encoder, Transformations, chunk::ChunkType};
use std::io::Cursor;

type Chunks<'a> = &'a [(&'a [u8; 4], &'a [u8])];

pub(crate) fn png(
    size: (u32, u32),
    colour: ColorType,
    bits: u8,
    chunks: Chunks,
    data: &[u8],
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, size.0, size.1);
    encoder.set_color(colour);
    encoder.set_depth(BitDepth::from_u8(bits).unwrap());
    let mut writer = encoder.write_header().unwrap();
    chunks.iter().for_each(|(name, data)| writer.write_chunk(ChunkType(**name), data).unwrap());
    std::io::Write::write_all(&mut writer.stream_writer().unwrap(), data).unwrap();
    writer.finish().unwrap();
    file
}

/// A frame of 2 x 2 pixels, and one of 1 x 1 on top of it.
pub(crate) fn animation(blend: BlendOp) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 2, 2);
    encoder.set_color(ColorType::GrayscaleAlpha);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[1, 255, 2, 255, 3, 255, 4, 255]).unwrap();
    writer.set_frame_dimension(1, 1).unwrap();
    writer.set_blend_op(blend).unwrap();
    writer.write_image_data(&[9, 128]).unwrap();
    writer.finish().unwrap();
    file
}

/// The samples as a viewer gets them, with any key turned into alpha.
fn shown(file: &[u8]) -> Vec<u8> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn every_depth_and_colour_goes_back_as_it_came() {
    use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let deep = [Grayscale, GrayscaleAlpha, Rgb, Rgba].into_iter().flat_map(|c| [(c, 8), (c, 16)]);
    for (colour, bits) in deep.chain([1, 2, 4].map(|bits| (Grayscale, bits))) {
        for (width, height) in [(1, 1), (29, 31), (300, 250)] {
            let len = (width * colour.samples() * usize::from(bits)).div_ceil(8) * height;
            let before = png((width as u32, height as u32), colour, bits, &[], &noise(len, 2));
            let file = open(&before).unwrap();
            assert_eq!(file.pages()[0].depth_range(), Some(0.0..=2_f64.powi(bits.into()) - 1.0));
            let after = written(&file);
            assert!(after[..33] == before[..33] && shown(&after) == shown(&before));
        }
    }
}

#[test]
fn samples_have_their_values() {
    let read = |colour, bits, data: &[u8]| {
        all_values(&open(&png((2, 1), colour, bits, &[], data)).unwrap())
    };
    assert_eq!(read(ColorType::Grayscale, 2, &[0b1101_0000]), [[3.0, 1.0]]);
    assert_eq!(read(ColorType::GrayscaleAlpha, 16, &[1, 2, 9, 9, 0, 3, 9, 9]), [[258.0, 3.0]]);
    assert_eq!(read(ColorType::Rgb, 8, &[1, 2, 3, 4, 5, 6]), [[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]]);
}

#[test]
fn metadata_is_kept_unless_it_depends_on_the_pixels() {
    let kept: Chunks = &[
        (b"gAMA", &[0, 1, 134, 160]),
        (b"sRGB", &[1]),
        (b"pHYs", &[0, 0, 46, 35, 0, 0, 11, 19, 1]),
        (b"tEXt", b"Title\0Caf\xe9"),
        (b"eXIf", &exif(6)),
    ];
    let chunks = [kept, &[(b"prVW", b"preview")]].concat();
    let file = open(&png((2, 1), ColorType::Grayscale, 8, &chunks, &[1, 2])).unwrap();
    let after = written(&file);
    assert!(kept.iter().all(|(name, data)| holds(&after, &[&name[..], data].concat())));
    assert!(!holds(&after, b"prVW"));
    assert_eq!(file.pages()[0].displayed().shape().height, 2);
}

#[test]
fn a_colour_key_clears_the_same_pixels_as_before() {
    let mut file =
        open(&png((3, 1), ColorType::Grayscale, 8, &[(b"tRNS", &[0, 8])], &[8, 7, 50])).unwrap();
    change(&mut file, |value| value + 1.0);
    assert_eq!(shown(&written(&file)), [8, 0, 9, 255, 51, 255]);
}

#[test]
fn a_palette_is_expanded_unless_it_is_a_ramp() {
    let changed = |chunks: Chunks| {
        let mut file = open(&png((2, 1), ColorType::Indexed, 8, chunks, &[1, 0])).unwrap();
        change(&mut file, |value| value + 1.0);
        shown(&written(&file))
    };
    let colours = [10, 20, 30, 200, 100, 0];
    assert_eq!(changed(&[(b"PLTE", &colours)]), [201, 101, 1, 11, 21, 31]);
    assert_eq!(changed(&[(b"PLTE", &colours), (b"tRNS", &[7])]), [201, 101, 1, 255, 11, 21, 31, 7]);
    assert_eq!(changed(&[(b"PLTE", &[5, 5, 5, 90, 90, 90])]), [91, 6]);
    let green: Vec<_> = (0..=255).flat_map(|level| [0, level, 0]).collect();
    assert_eq!(changed(&[(b"PLTE", &green)]), [0, 2, 0, 0, 1, 0]);
    assert_refused(
        &png((1, 1), ColorType::Indexed, 8, &[(b"PLTE", &colours)], &[2]),
        "no colour 2",
    );
}

#[test]
fn an_animation_keeps_its_frames() {
    let mut file = open(&animation(BlendOp::Source)).unwrap();
    assert_eq!(all_values(&file), [vec![1.0, 2.0, 3.0, 4.0], vec![9.0]]);
    change(&mut file, |value| value * 2.0);
    assert_round_trip(&file);
    assert_refused(&animation(BlendOp::Over), "changes to earlier ones");
}

#[test]
fn a_wrong_checksum_and_an_inflated_size_are_refused() {
    let good = png((9, 9), ColorType::Grayscale, 8, &[], &noise(81, 3));
    let mut bad = good.clone();
    bad[60] ^= 1;
    assert_refused(&bad, "damaged PNG");
    for (side, cause) in [(60_000, "cut short"), (70_000, "we read up to")] {
        let mut header = Vec::new();
        drop(Encoder::new(&mut header, side, side).write_header().unwrap());
        assert_refused(&[&header[..33], &good[33..]].concat(), cause);
    }
}
