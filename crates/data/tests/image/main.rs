//! Image files: what is read, what is written back, and what is refused.

mod array;
mod damage;
mod jpeg;
mod page;
mod png;
mod real;
mod tiff;

use limpid_data::Error;
use limpid_data::image::{ImageFile, Page, Scale};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::io::{Cursor, Write};
use std::path::Path;

const RAW: Scale = Scale { offset: 0.0, unit: 1.0 };

/// Reads `bytes` under a name that says nothing of their format.
fn open(bytes: &[u8]) -> Result<ImageFile, Error> {
    let mut file = tempfile::Builder::new().prefix("picture").tempfile().unwrap();
    file.write_all(bytes).unwrap();
    ImageFile::read(file.path())
}

fn written(file: &ImageFile) -> Vec<u8> {
    let mut out = Cursor::new(Vec::new());
    file.write(&mut out).unwrap();
    out.into_inner()
}

/// The colour samples, channel after channel.
fn values(page: &Page) -> Vec<f32> {
    let shape = page.shape();
    let mut values = vec![0.0; shape.values()];
    for (at, row) in values.chunks_mut(shape.width).enumerate() {
        page.read(at / shape.height, at % shape.height, 0, RAW, row);
    }
    values
}

fn all_values(file: &ImageFile) -> Vec<Vec<f32>> {
    file.pages().iter().map(values).collect()
}

/// Changes every colour sample.
fn change(file: &mut ImageFile, by: impl Fn(f32) -> f32) {
    for page in file.pages_mut() {
        let shape = page.shape();
        let changed: Vec<_> = values(page).into_iter().map(&by).collect();
        for (at, row) in changed.chunks(shape.width).enumerate() {
            page.write(at / shape.height, at % shape.height, 0, RAW, row);
        }
    }
}

#[track_caller]
fn assert_round_trip(file: &ImageFile) {
    assert!(open(&written(file)).unwrap().pages() == file.pages(), "{:?}", file.pages());
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = open(bytes).unwrap_err().to_string();
    assert!(message.contains("picture") && message.contains(cause), "{message}");
}

fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Xoshiro256PlusPlus::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.iter().map(|&byte| byte.into()).collect()
}

fn holds(file: &[u8], part: &[u8]) -> bool {
    file.windows(part.len()).any(|window| window == part)
}

/// An EXIF block with an orientation alone.
fn exif(orientation: u8) -> Vec<u8> {
    [b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[orientation, 0, 0, 0, 0, 0, 0][..]]
        .concat()
}

#[test]
fn images_are_known_by_name() {
    for name in ["a.png", "b.JPG", "c.jpeg", "d.ome.TIF", "e.tiff", "f.npy", "x.idx", "x.IDX.gz"] {
        assert!(ImageFile::is_image_name(Path::new(name)), "{name}");
    }
    for name in ["train-images-idx3-ubyte", "d/t10k-images.idx3-ubyte.gz"] {
        assert!(ImageFile::is_image_name(Path::new(name)), "{name}");
    }
    for name in ["png", "a.png.txt", "a.png/notes", "a.tar.gz", "train-labels-idx1-ubyte.gz", ""] {
        assert!(!ImageFile::is_image_name(Path::new(name)), "{name}");
    }
}
