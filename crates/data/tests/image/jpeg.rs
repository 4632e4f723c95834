//! JPEG files.

use crate::{all_values, assert_refused, change, exif, floats, holds, open, values, written};
use jpeg_encoder::{ColorType, Encoder, PixelDensity};

pub(crate) fn jpeg(
    size: (u16, u16),
    colour: ColorType,
    data: &[u8],
    set: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 100);
    set(&mut encoder);
    encoder.encode(data, size.0, size.1, colour).unwrap();
    file
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 3.0), "{found:?}");
}

#[test]
fn grey_colour_and_inks_are_read_and_written() {
    use ColorType::{Cmyk, CmykAsYcck, Luma, Rgb};
    for (colour, channels) in [(Luma, 1), (Rgb, 3), (Cmyk, 4), (CmykAsYcck, 4)] {
        for (width, height, progressive) in [(1, 1, false), (29, 31, false), (17, 9, true)] {
            let pixels = usize::from(width * height);
            let sample = |channel, at| (30 + 40 * channel + at % usize::from(width)) as u8;
            let data: Vec<_> =
                (0..pixels * channels).map(|at| sample(at % channels, at / channels)).collect();
            let planes: Vec<_> =
                (0..data.len()).map(|at| sample(at / pixels, at % pixels)).collect();
            let before = jpeg((width, height), colour, &data, |e| e.set_progressive(progressive));
            let mut file = open(&before).unwrap();
            assert_near(&values(&file.pages()[0]), &floats(&planes));
            assert!(written(&file) == before, "an unchanged page is not encoded again");
            change(&mut file, |value| value + 20.0);
            assert_near(&all_values(&open(&written(&file)).unwrap())[0], &values(&file.pages()[0]));
        }
    }
}

#[test]
fn each_orientation_is_kept_and_displayed() {
    let stored = [0, 40, 80, 120, 160, 200];
    let orders = ["012345", "210543", "543210", "345012", "031425", "304152", "524130", "251403"];
    for (orientation, order) in (1..).zip(orders) {
        let turn = |e: &mut Encoder<&mut Vec<u8>>| e.add_exif_metadata(&exif(orientation)).unwrap();
        let mut file = open(&jpeg((3, 2), ColorType::Luma, &stored, turn)).unwrap();
        change(&mut file, |value| value + 10.0);
        let file = open(&written(&file)).unwrap();
        let (page, shown) = (&file.pages()[0], file.pages()[0].displayed());
        assert_eq!(
            (page.shape().width, shown.shape().width),
            (3, if orientation < 5 { 3 } else { 2 })
        );
        let expected: Vec<_> = order.bytes().map(|digit| 10 + 40 * (digit - b'0')).collect();
        assert_near(&values(&shown), &floats(&expected));
    }
}

#[test]
fn density_and_profile_are_kept() {
    let before = jpeg((1, 1), ColorType::Rgb, &[1, 2, 3], |encoder| {
        encoder.set_density(PixelDensity::dpi(300));
        encoder.add_icc_profile(b"a colour profile").unwrap();
    });
    let mut file = open(&before).unwrap();
    change(&mut file, |_| 99.0);
    let after = written(&file);
    assert!(after != before && after[..20] == before[..20] && holds(&after, b"a colour profile"));
}

#[test]
fn padding_and_a_missing_end_do_no_harm_but_a_false_size_does() {
    let good = jpeg((16, 16), ColorType::Luma, &crate::noise(256, 4), |_| {});
    let padded = [&good[..20], &[0; 9], &good[20..], b"trailer"].concat();
    for bytes in [&padded, &good[..good.len() - 2]] {
        assert_eq!(open(bytes).unwrap().pages(), open(&good).unwrap().pages());
    }
    let mut huge = good.clone();
    let frame = good.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    huge[frame + 5..][..4].fill(0xF0);
    assert_refused(&huge, "cut short");
}

#[test]
fn a_scan_that_is_cut_short_is_refused_though_an_end_marker_follows() {
    for (progressive, restarts) in [(false, 0), (false, 2), (true, 0), (true, 2)] {
        let whole = jpeg((24, 16), ColorType::Rgb, &crate::noise(1152, 4), |encoder| {
            encoder.set_progressive(progressive);
            encoder.set_restart_interval(restarts);
        });
        let (body, end) = whole.split_at(whole.len() - 2);
        let padded = [body, &[0xFF; 3], end, b"trailer"].concat();
        assert_eq!(open(&padded).unwrap().pages(), open(&whole).unwrap().pages());
        for len in 2..body.len() {
            // A file may end after any scan, and other bits may complete a scan's last block.
            let mut near = whole[len - 1..].windows(2).take(10);
            if !near.any(|pair| matches!(pair, [0xFF, 0xD9 | 0xDA])) {
                let cut = open(&[&whole[..len], end].concat());
                assert!(cut.is_err(), "{progressive}, {restarts}: {len} of {}", whole.len());
            }
        }
    }
}

#[test]
fn a_large_page_is_encoded_in_bands_to_the_same_pixels() {
    use ColorType::{Cmyk, Luma, Rgb};
    // More bands than there are restart markers, a last one cut short, and one row of blocks in each.
    for (colour, channels, size) in
        [(Luma, 1, (515, 1301)), (Rgb, 3, (9001, 27)), (Cmyk, 4, (3, 8200))]
    {
        let pixels = usize::from(size.0) * usize::from(size.1);
        let mut file =
            open(&jpeg(size, colour, &crate::noise(pixels * channels, 1), |_| {})).unwrap();
        change(&mut file, |value| value / 2.0);
        let planes = values(&file.pages()[0]);
        let sample = |at: usize| planes[at % channels * pixels + at / channels] as u8;
        let (samples, mut whole): (Vec<_>, _) =
            ((0..planes.len()).map(sample).collect(), Vec::new());
        Encoder::new(&mut whole, 95).encode(&samples, size.0, size.1, colour).unwrap();
        assert!(
            open(&written(&file)).unwrap().pages() == open(&whole).unwrap().pages(),
            "{size:?}"
        );
    }
}
