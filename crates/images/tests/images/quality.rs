//! PSNR and SSIM against scikit-image's.

use crate::scenes::grey;
use limpid_data::image::Page;
use limpid_images::Quality;

#[test]
fn both_measures_equal_scikit_images() {
    let clean: Vec<_> = (0..2100).map(|at| (at * at % 251) as u8).collect();
    let other: Vec<_> = (0..2100).map(|at| clean[at].saturating_add((at * 7 % 23) as u8)).collect();
    let [clean, other] =
        [clean, other].map(|bytes| Page::from_bytes(grey(70, 30), &bytes).unwrap());
    let Quality { psnr, ssim } = Quality::of(&other, &clean).unwrap();
    assert!((psnr - 26.04110).abs() < 1e-4 && (ssim - 0.991906).abs() < 1e-5, "{psnr} {ssim}");
    assert_eq!(Quality::of(&clean, &clean).unwrap(), Quality { psnr: f64::INFINITY, ssim: 1.0 });
}
