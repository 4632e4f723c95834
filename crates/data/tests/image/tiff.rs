//! TIFF files.

use crate::{
    all_values, assert_refused, assert_round_trip, change, floats, holds, noise, open, values,
    written,
};
use std::collections::BTreeMap;
use std::io::Cursor;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::encoder::compression::{CompressionAlgorithm, Lzw};
use tiff::encoder::{Compression, DeflateLevel, Predictor, Rational, TiffEncoder, colortype};
use tiff::tags::{ResolutionUnit, Tag};

/// A big-endian file with one directory of short values, and `pieces` as its strips or tiles.
pub(crate) fn by_hand(tags: &[(u16, &[u16])], description: &str, pieces: &[&[u8]]) -> Vec<u8> {
    let shorts = |values: &[u16]| {
        (3_u16, values.len(), values.iter().flat_map(|v| v.to_be_bytes()).collect())
    };
    let longs =
        |values: &[u32]| (4, values.len(), values.iter().flat_map(|v| v.to_be_bytes()).collect());
    let mut fields: BTreeMap<u16, (u16, usize, Vec<u8>)> =
        tags.iter().map(|&(tag, values)| (tag, shorts(values))).collect();
    fields.insert(270, (2, description.len() + 1, [description.as_bytes(), &[0]].concat()));
    // The values follow the directory, and the pieces start well after them.
    let start = if fields.contains_key(&320) { 2048 } else { 400 };
    let lengths: Vec<_> = pieces.iter().map(|piece| piece.len() as u32).collect();
    let offsets: Vec<_> =
        (0..pieces.len()).map(|at| start + lengths[..at].iter().sum::<u32>()).collect();
    let (where_tag, length_tag) = if fields.contains_key(&322) { (324, 325) } else { (273, 279) };
    fields.extend([(where_tag, longs(&offsets)), (length_tag, longs(&lengths))]);

    let (mut file, mut values) = (b"MM\0\x2a\0\0\0\x08".to_vec(), Vec::new());
    file.extend((fields.len() as u16).to_be_bytes());
    let values_start = 14 + 12 * fields.len();
    for (tag, (kind, count, mut bytes)) in fields {
        if bytes.len() > 4 {
            let offset = ((values_start + values.len()) as u32).to_be_bytes();
            values.extend(std::mem::replace(&mut bytes, offset.into()));
        }
        bytes.resize(4, 0);
        file.extend(
            [&tag.to_be_bytes()[..], &kind.to_be_bytes(), &(count as u32).to_be_bytes(), &bytes]
                .concat(),
        );
    }
    file.extend([&[0; 4], &values[..]].concat());
    assert!(file.len() <= start as usize);
    file.resize(start as usize, 0);
    [file, pieces.concat()].concat()
}

/// Two pages of different sizes and types, from the `tiff` crate.
pub(crate) fn stack(compression: Compression, side: u32) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new_big(&mut file).unwrap().with_compression(compression);
    let mut first = encoder.new_image::<colortype::Gray32Float>(2, 1).unwrap();
    first.resolution(ResolutionUnit::Centimeter, Rational { n: 7, d: 3 });
    first.write_data(&[-1e-30, 1e30]).unwrap();
    if matches!(compression, Compression::Lzw) {
        encoder = encoder.with_predictor(Predictor::Horizontal);
    }
    let samples: Vec<_> = (0..side * side * 4).map(|at| (at * 37) as u16).collect();
    encoder.write_image::<colortype::RGBA16>(side, side, &samples).unwrap();
    file.into_inner()
}

pub(crate) fn lzw(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    Lzw.write_to(&mut out, bytes).unwrap();
    out
}

#[test]
fn stacks_keep_their_pages_alpha_and_resolution() {
    use Compression::{Deflate, Lzw, Packbits, Uncompressed};
    for compression in [Uncompressed, Lzw, Packbits, Deflate(DeflateLevel::Fast)] {
        let mut file = open(&stack(compression, 200)).unwrap();
        assert_eq!(values(&file.pages()[0]), [-1e-30, 1e30]);
        change(&mut file, |value| value / 4.0);
        assert_round_trip(&file);

        let after = written(&file);
        assert_eq!(after[2] | after[3], 43, "BigTIFF stays BigTIFF");
        let mut decoder = Decoder::new(Cursor::new(after)).unwrap();
        assert_eq!(decoder.get_tag_u32_vec(Tag::XResolution).unwrap(), [7, 3]);
        let expected = if compression == Uncompressed { 1 } else { 8 };
        assert_eq!(decoder.get_tag_u32(Tag::Compression).unwrap(), expected);
        decoder.next_image().unwrap();
        let DecodingResult::U16(samples) = decoder.read_image().unwrap() else { panic!() };
        assert_eq!(samples[..8], [0, 9, 18, 111, 37, 46, 56, 259]);
    }
}

#[test]
fn samples_have_their_values_and_keep_their_form() {
    let check = |tags: &[(u16, &[u16])], pieces: &[&[u8]], expected: &[f32]| {
        let file =
            open(&by_hand(&[&[(256, &[2][..]), (257, &[1])], tags].concat(), "", pieces)).unwrap();
        assert_eq!(all_values(&file), [expected], "{tags:?}");
        assert_round_trip(&file);
        let after = written(&file);
        assert!(after.starts_with(b"MM") && after.ends_with(&pieces.concat()), "{tags:?}");
    };
    check(&[], &[&[0x80]], &[1.0, 0.0]);
    check(&[(258, &[4])], &[&[0xF3]], &[15.0, 3.0]);
    check(&[(258, &[12])], &[&[0xFF, 0xE0, 0x12]], &[4094.0, 18.0]);
    check(&[(258, &[16]), (339, &[2])], &[&[255, 254, 1, 0]], &[-2.0, 256.0]);
    check(&[(258, &[16]), (339, &[3])], &[&[0x3C, 0, 0xC0, 0]], &[1.0, -2.0]);
    check(&[(258, &[8]), (277, &[2]), (338, &[2])], &[&[1, 99, 2, 98]], &[1.0, 2.0]);
    let planar: &[(u16, &[u16])] =
        &[(258, &[8]), (262, &[2]), (277, &[4]), (284, &[2]), (338, &[0])];
    check(planar, &[&[1, 2], &[3, 4], &[5, 6], &[7, 8]], &floats(&[1, 2, 3, 4, 5, 6]));
    let inks = floats(&[1, 5, 2, 6, 3, 7, 4, 8]);
    check(&[(258, &[8]), (262, &[5]), (277, &[4])], &[&[1, 2, 3, 4, 5, 6, 7, 8]], &inks);
}

#[test]
fn reversed_bits_and_white_at_zero_are_understood() {
    let tags: &[(u16, &[u16])] = &[(256, &[2]), (257, &[1]), (258, &[4]), (262, &[0]), (266, &[2])];
    let file = open(&by_hand(tags, "", &[&[0b0100_1000]])).unwrap();
    assert_eq!(values(&file.pages()[0]), [1.0, 2.0]);
    assert_eq!(values(&file.pages()[0].displayed()), [14.0, 13.0]);
    assert_round_trip(&file);
}

#[test]
fn lzw_tiles_that_overhang_are_read() {
    let tags: &[(u16, &[u16])] =
        &[(256, &[19]), (257, &[32]), (258, &[8]), (259, &[5]), (322, &[16]), (323, &[16])];
    for seed in 0..200 {
        // Zeros pad the right-hand tiles, so their last codes are long ones.
        let mut tiles = noise(4 * 256, seed);
        (0..1024).filter(|at| at / 256 % 2 == 1 && at % 16 > 2).for_each(|at| tiles[at] = 0);
        let coded: Vec<_> = tiles.chunks(256).map(lzw).collect();
        let file =
            open(&by_hand(tags, "", &coded.iter().map(|t| &t[..]).collect::<Vec<_>>())).unwrap();
        let at = |y: usize, x: usize| (y / 16 * 2 + x / 16) * 256 + y % 16 * 16 + x % 16;
        let expected: Vec<_> =
            (0..32 * 19).map(|pixel| tiles[at(pixel / 19, pixel % 19)]).collect();
        assert_eq!(values(&file.pages()[0]), floats(&expected));
    }
}

#[test]
fn large_planes_of_strips_or_tiles_are_shared_between_threads() {
    let (height, width) = (700, 500);
    let samples = noise(3 * height * width, 1);
    let common: [(u16, &[u16]); 7] = [
        (256, &[500]),
        (257, &[700]),
        (258, &[8; 3]),
        (259, &[5]),
        (262, &[2]),
        (277, &[3]),
        (284, &[2]),
    ];
    let planes = || samples.chunks(height * width);
    let strips: Vec<_> = planes().flat_map(|plane| plane.chunks(96 * width)).map(lzw).collect();
    let tile = |plane: &[u8], at: usize| {
        let pixel = |i: usize| plane.get((at / 2 * 272 + i / 256) * width + at % 2 * 256 + i % 256);
        lzw(&(0..272 * 256).map(|i| *pixel(i).unwrap_or(&0)).collect::<Vec<_>>())
    };
    let tiles: Vec<_> = planes().flat_map(|plane| (0..6).map(move |at| tile(plane, at))).collect();
    let cuts: [&[(u16, &[u16])]; 2] = [&[(278, &[96])], &[(322, &[256]), (323, &[272])]];
    for (cut, pieces) in cuts.into_iter().zip([strips, tiles]) {
        let pieces: Vec<_> = pieces.iter().map(|piece| &piece[..]).collect();
        let file = open(&by_hand(&[&common, cut].concat(), "", &pieces)).unwrap();
        assert!(values(&file.pages()[0]) == floats(&samples), "{cut:?}");
    }
}

#[test]
fn a_palette_is_expanded_unless_it_is_a_ramp() {
    let read = |bits, map: &[u16], data| {
        let tags: &[(u16, &[u16])] =
            &[(256, &[1]), (257, &[1]), (258, &[bits]), (262, &[3]), (320, map)];
        let file = open(&by_hand(tags, "", &[&[data]])).unwrap();
        assert_round_trip(&file);
        all_values(&file)
    };
    assert_eq!(read(1, &[0, 0xFFFF, 0, 0x8080, 0, 0x0101], 0x80), [[255.0, 128.0, 1.0]]);
    let red: Vec<_> = (0..768).map(|at| if at < 256 { at * 257 } else { 0 }).collect();
    assert_eq!(read(8, &red, 77), [[77.0]]);
}

#[test]
fn frames_behind_one_directory_are_all_read() {
    let tags: &[(u16, &[u16])] = &[(256, &[1]), (257, &[1]), (258, &[16])];
    let imagej = "ImageJ=1.54f\nimages=3\nchannels=3\nhyperstack=true\n";
    let shaped = r#"{"shape": [3, 1, 1], "truncated": true}"#;
    let metamorph = [tags, &[(33629, &[0; 3])]].concat();
    for (tags, description) in [(tags, imagej), (tags, shaped), (&metamorph, "Exposure")] {
        let first = by_hand(tags, description, &[&[0, 1]]);
        let mut file = open(&[&first[..], &[0, 2, 1, 0]].concat()).unwrap();
        assert_eq!(all_values(&file), [[1.0], [2.0], [256.0]]);
        change(&mut file, |value| value + 1.0);
        assert_round_trip(&file);
        let after = written(&file);
        assert!(holds(&after, description.as_bytes()) && after.ends_with(&[0, 2, 0, 3, 1, 1]));
        assert_refused(&[&first[..], &[0, 2]].concat(), "promises 3 frames");
    }
}

#[test]
fn what_we_cannot_read_is_named() {
    let file = |tags: &[(u16, &[u16])]| {
        by_hand(&[&[(256, &[1][..]), (257, &[1]), (258, &[8])], tags].concat(), "", &[&[0; 3]])
    };
    assert_refused(&file(&[(259, &[50000])]), "Zstandard");
    assert_refused(&file(&[(262, &[8]), (277, &[3])]), "Lab");
    assert_refused(&file(&[(262, &[2])]), "too few samples");
    assert_refused(&file(&[(256, &[0])]), "no pixels");
    assert_refused(&file(&[(256, &[60_000]), (257, &[60_000]), (259, &[8])]), "cut short");
    assert_refused(&file(&[(322, &[60_000]), (323, &[60_000])]), "cut short");
    let mut looped = file(&[]);
    let link = 10 + 12 * usize::from(looped[9]);
    looped[link + 3] = 8;
    assert_refused(&looped, "loop");
}
