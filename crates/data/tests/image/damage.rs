//! Damaged files and failing disks give errors, never panics or quiet losses.

use crate::array::{gzip, idx, npy};
use crate::jpeg::jpeg;
use crate::png::{animation, png};
use crate::tiff::{by_hand, lzw, stack};
use crate::{assert_round_trip, change, exif, noise, open, written};
use png::ColorType::{Indexed, Rgb};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::io::Cursor;
use tiff::encoder::Compression;

fn samples() -> Vec<Vec<u8>> {
    let data = noise(768, 5);
    let tiled: &[(u16, &[u16])] =
        &[(256, &[9]), (257, &[7]), (258, &[4]), (259, &[5]), (322, &[16]), (323, &[16])];
    let frames: &[(u16, &[u16])] = &[(256, &[2]), (257, &[2]), (258, &[8]), (274, &[6])];
    let colour = jpeg_encoder::ColorType::Rgb;
    vec![
        png((4, 4), Rgb, 16, &[(b"tRNS", &[0; 6]), (b"eXIf", &exif(6))], &data[..96]),
        png((4, 4), Indexed, 2, &[(b"PLTE", &data[..12])], &data[..4]),
        animation(png::BlendOp::Source),
        jpeg((16, 9), colour, &data, |encoder| encoder.add_exif_metadata(&exif(8)).unwrap()),
        jpeg((9, 9), colour, &data, |encoder| encoder.set_progressive(true)),
        stack(Compression::Lzw, 3),
        stack(Compression::Packbits, 3),
        by_hand(tiled, "", &[&lzw(&data[..128])]),
        by_hand(frames, "ImageJ=1\nimages=3\n", &[&data[..12]]),
        npy(">i2", "True", "2, 3, 5", &data[..60]),
        gzip(&idx(8, &[2, 3, 5], &data[..30])),
    ]
}

#[test]
fn a_file_cut_anywhere_is_refused_or_loses_nothing() {
    for (index, whole) in samples().iter().enumerate() {
        let file = open(whole).unwrap();
        for len in 0..whole.len() {
            if let Ok(cut) = open(&whole[..len]) {
                assert!(cut.pages() == file.pages(), "sample {index}, {len} of {}", whole.len());
            }
        }
    }
}

#[test]
fn mutated_files_are_refused_or_written_back() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(6);
    for whole in samples() {
        for _ in 0..500 {
            let mut bytes = whole.clone();
            for _ in 0..rng.random_range(1..4) {
                let byte = [0, 1, 2, 3, 16, 255, rng.random()][rng.random_range(0..7)];
                bytes[rng.random_range(0..whole.len())] = byte;
            }
            if let Ok(file) = open(&bytes) {
                file.pages().iter().for_each(|page| drop(page.displayed()));
                assert_round_trip(&file);
            }
        }
    }
}

#[test]
fn a_full_disk_is_reported() {
    let large = png((400, 400), Rgb, 8, &[], &noise(480_000, 7));
    for bytes in [samples(), vec![large, gzip(&idx(8, &[400, 400], &noise(160_000, 8)))]].concat() {
        let mut file = open(&bytes).unwrap();
        change(&mut file, |value| value / 2.0);
        let len = written(&file).len();
        for room in (0..len).step_by(len / 7).chain([len - 13, len - 1]) {
            assert!(file.write(&mut Cursor::new(&mut vec![0; room][..])).is_err());
        }
    }
}
