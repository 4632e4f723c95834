//! IDX and `.npy` files.

use crate::{all_values, assert_refused, change, noise, open, written};
use std::io::{Read, Write};

pub(crate) fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape})}}");
    [b"\x93NUMPY\x01\0\x76\0", format!("{text:117}\n").as_bytes(), data].concat()
}

pub(crate) fn idx(kind: u8, axes: &[u32], data: &[u8]) -> Vec<u8> {
    let sizes: Vec<_> = axes.iter().flat_map(|size| size.to_be_bytes()).collect();
    [&[0, 0, kind, axes.len() as u8], &sizes[..], data].concat()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn axes_become_pages_and_channels() {
    for (shape, len, pages, page) in [
        ("1, 1", 1, 1, "1 x 1 x 1"),
        ("6, 3", 18, 1, "6 x 3 x 1"),
        ("3, 5, 7", 105, 3, "5 x 7 x 1"),
        ("9, 3, 3", 81, 9, "3 x 3 x 1"),
        ("5, 7, 1", 35, 1, "5 x 7 x 1"),
        ("5, 7, 3", 105, 1, "5 x 7 x 3"),
        ("5, 7, 4", 140, 1, "5 x 7 x 3"),
        ("2, 5, 7, 3", 210, 2, "5 x 7 x 3"),
        ("2, 3, 5, 7", 210, 6, "5 x 7 x 1"),
    ] {
        for fortran in ["False", "True"] {
            let bytes = npy(">u2", fortran, shape, &noise(2 * len, 1));
            let file = open(&bytes).unwrap();
            assert_eq!((file.pages().len(), &*file.pages()[0].shape().to_string()), (pages, page));
            assert!(written(&file) == bytes, "{shape}");
        }
    }
}

#[test]
fn fortran_order_gives_the_same_pages() {
    // The shape is (2, 3, 4, 5, 3), and each sample is its index in C order.
    let index =
        |at: u16| at % 2 * 180 + at / 2 % 3 * 60 + at / 6 % 4 * 15 + at / 24 % 5 * 3 + at / 120;
    let c: Vec<_> = (0..360).flat_map(u16::to_le_bytes).collect();
    let fortran: Vec<_> = (0..360).map(index).flat_map(u16::to_be_bytes).collect();
    let c = open(&npy("<u2", "False", "2, 3, 4, 5, 3", &c)).unwrap();
    assert_eq!(open(&npy(">u2", "True", "2, 3, 4, 5, 3", &fortran)).unwrap().pages(), c.pages());
}

#[test]
fn idx_goes_back_as_it_came() {
    let plain = idx(0x0B, &[2, 1, 2], &[0, 1, 1, 0, 255, 254, 0, 9]);
    let changed = idx(0x0B, &[2, 1, 2], &[0, 2, 1, 1, 255, 255, 0, 10]);
    let (mut file, mut zipped) = (open(&plain).unwrap(), open(&gzip(&plain)).unwrap());
    assert_eq!(all_values(&zipped), [[1.0, 256.0], [-2.0, 9.0]]);
    change(&mut file, |value| value + 1.0);
    change(&mut zipped, |value| value + 1.0);
    let mut unzipped = Vec::new();
    flate2::read::GzDecoder::new(&written(&zipped)[..]).read_to_end(&mut unzipped).unwrap();
    assert_eq!([written(&file), unzipped], [&changed[..]; 2]);
}

#[test]
fn what_is_not_an_array_of_images_is_refused() {
    assert_refused(b"", "empty");
    assert_refused(b"a note", "not a PNG");
    assert_refused(&idx(8, &[3], &[1, 2, 3]), "shape is [3]");
    assert_refused(&idx(8, &[1, 1], &[1, 2]), "holds more");
    assert_refused(&idx(8, &[0, 5, 5], &[]), "no pixels");
    assert_refused(&npy("<c8", "False", "1, 1", &[0; 8]), "real numbers");
    assert_refused(&npy("|O", "False", "1, 1", &[0; 8]), "real numbers");
}

#[test]
fn headers_past_the_limits_are_refused() {
    assert_refused(&idx(8, &[u32::MAX; 2], &[]), "we read up to");
    assert_refused(&idx(8, &[u32::MAX, 1, 1], &[]), "pages");
    assert_refused(&idx(0x0E, &[100, 60_000, 60_000], &[]), "64 GiB");
    assert_refused(&gzip(&idx(8, &[60_000, 60_000], &[0; 99])), "cut short");
    assert_refused(&npy("|u1", "False", "4294967296, 4294967296, 9", &[]), "impossible");
    assert_refused(&npy("|u1", "False", &"(".repeat(50), &[]), "real numbers");
    assert_refused(b"\x93NUMPY\x02\0\xff\xff\xff\xff{", "header");
}
