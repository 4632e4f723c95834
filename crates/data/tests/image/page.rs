//! Pages in memory.

use crate::array::npy;
use crate::{RAW, open, values, written};
use limpid_data::Shape;
use limpid_data::image::{Page, Scale};

fn row(width: usize) -> Shape {
    Shape { channels: 1, height: 1, width }
}

fn page_of(dtype: &str, len: usize, bytes: &[u8]) -> Page {
    open(&npy(dtype, "False", &format!("1, {len}"), bytes)).unwrap().pages()[0].clone()
}

#[test]
fn values_are_rounded_and_clamped_at_every_depth() {
    for (dtype, size, low, high) in [
        ("|b1", 1, 0.0, 1.0),
        ("|u1", 1, 0.0, 255.0),
        ("|i1", 1, -128.0, 127.0),
        ("<u2", 2, 0.0, 65535.0),
        (">i2", 2, -32768.0, 32767.0),
        ("<u4", 4, 0.0, u32::MAX.into()),
        ("<i4", 4, i32::MIN.into(), i32::MAX.into()),
        ("<u8", 8, 0.0, u64::MAX as f64),
        ("<i8", 8, i64::MIN as f64, i64::MAX as f64),
    ] {
        let mut page = page_of(dtype, 7, &vec![0; 7 * size]);
        page.write(0, 0, 0, RAW, &[0.4, 0.6, -0.6, 1e30, -1e30, f32::INFINITY, f32::NAN]);
        let expected = [0.0, 1.0, f64::max(low, -1.0), high, low, high, 0.0];
        assert_eq!(values(&page), expected.map(|value| value as f32), "{dtype}");
        assert_eq!((page.depth_range(), page.value_range()), (Some(low..=high), Some(low..=high)));
    }
    let mut half = page_of("<f2", 2, &[0; 4]);
    half.write(0, 0, 0, RAW, &[1e9, -0.25]);
    assert_eq!((values(&half), half.depth_range()), (vec![65504.0, -0.25], None));
}

#[test]
fn large_offsets_and_extreme_units_lose_nothing() {
    for (offset, unit) in [(1e15, 4.0), (0.0, 1e-30), (-3e30, 1e30), (0.0, 1e-200), (1e300, 1e295)]
    {
        let samples = [0.0, 0.25, 1.0].map(|value: f64| (offset + value * unit).to_le_bytes());
        let (mut page, scale) = (page_of("<f8", 3, samples.as_flattened()), Scale { offset, unit });
        let mut out = [9.0; 3];
        page.read(0, 0, 0, scale, &mut out);
        assert_eq!(out, [0.0, 0.25, 1.0]);
        page.write(0, 0, 0, scale, &[0.5, 0.5, 0.75]);
        assert_eq!(page.value_range(), Some(offset + 0.5 * unit..=offset + 0.75 * unit));
    }
    let mut page = page_of("<u4", 1, &4_000_000_001_u32.to_le_bytes());
    page.write(0, 0, 0, Scale { offset: 4e9, unit: 10.0 }, &[0.3]);
    assert_eq!(page.value_range(), Some(4_000_000_003.0..=4_000_000_003.0));
}

#[test]
fn a_value_that_comes_back_unchanged_keeps_all_its_digits() {
    let before = page_of("<f8", 1, &std::f64::consts::PI.to_le_bytes());
    let mut after = before.clone();
    after.write(0, 0, 0, RAW, &values(&before));
    assert_eq!(after, before);
}

#[test]
fn samples_that_are_not_finite_are_left_alone() {
    let mut page = Page::from_floats(row(4), &[f32::NAN, f32::NEG_INFINITY, 2.0, -3.0]).unwrap();
    assert_eq!(page.value_range(), Some(-3.0..=2.0));
    assert!(values(&page)[..2].iter().all(|value| value.is_nan()));
    page.write(0, 0, 0, RAW, &[1.0, 1.0, f32::NAN, f32::INFINITY]);
    let expected = [f32::NAN, f32::NEG_INFINITY, 2.0, f32::MAX];
    assert_eq!(page, Page::from_floats(row(4), &expected).unwrap());
    assert_eq!(Page::from_floats(row(1), &[f32::NAN]).unwrap().value_range(), None);
}

#[test]
fn a_run_does_what_fits() {
    let shape = Shape { channels: 2, height: 2, width: 2 };
    let mut page = Page::from_bytes(shape, &[1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    let mut out = [0.0; 3];
    for (channel, y, x) in [(2, 0, 0), (0, 2, 0), (0, 0, 2), (usize::MAX, usize::MAX, usize::MAX)] {
        page.read(channel, y, x, RAW, &mut out);
        page.write(channel, y, x, RAW, &[99.0; 3]);
    }
    page.read(1, 0, 1, RAW, &mut out);
    page.write(0, 0, 1, RAW, &[20.0; 3]);
    assert_eq!(out, [6.0, 0.0, 0.0]);
    assert_eq!(values(&page), [1.0, 20.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    assert!(Page::from_bytes(shape, &[0; 16]).is_err() && Page::from_bytes(row(0), &[]).is_err());
}

#[test]
fn long_interleaved_rows_leave_alpha_alone() {
    let pixels = |blue: u8| (0..5 * 700).flat_map(move |at| [(at % 199 + 9) as u8, 50, blue, 255]);
    let array = |blue| npy("|u1", "False", "5, 700, 4", &pixels(blue).collect::<Vec<_>>());
    let mut file = open(&array(60)).unwrap();
    let page = &mut file.pages_mut()[0];
    assert_eq!(page.value_range(), Some(9.0..=207.0));
    assert!(values(page).into_iter().take(3500).eq(pixels(60).step_by(4).map(f32::from)));
    (0..5).for_each(|y| page.write(2, y, 0, RAW, &[70.0; 700]));
    assert!(written(&file) == array(70));
}

#[test]
fn a_page_of_another_layout_is_not_written() {
    let mut file = open(&npy("|u1", "False", "1, 2", &[1, 2])).unwrap();
    file.pages_mut()[0] = Page::from_floats(row(2), &[1.0, 2.0]).unwrap();
    assert!(file.write(&mut std::io::Cursor::new(Vec::new())).is_err());
}
