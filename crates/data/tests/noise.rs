//! The distributions of the noise.

use limpid_data::Noise;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Many short examples of one value, so that the ragged end of each is tested too.
fn corrupted(noise: Noise, clean: f32) -> Vec<f32> {
    let (mut rng, mut noisy) = (Xoshiro256PlusPlus::seed_from_u64(1), vec![f32::NAN; 101 * 4000]);
    noisy.chunks_mut(101).for_each(|noisy| noise.apply(&mut rng, &[clean; 101], noisy));
    noisy
}

/// Checks a share of `values` to four standard errors.
#[track_caller]
fn assert_share(values: &[f32], counts: impl Fn(f32) -> bool, expected: f64) {
    let (found, count) =
        (values.iter().filter(|&&value| counts(value)).count() as f64, values.len() as f64);
    assert!(
        (found / count - expected).abs() <= 4.0 * (expected * (1.0 - expected) / count).sqrt(),
        "{} against {expected}",
        found / count
    );
}

#[test]
fn gaussian_noise_is_normal_and_independent() {
    let normal: Vec<_> =
        corrupted(Noise::Gaussian(2.0), 5.0).iter().map(|value| (value - 5.0) / 2.0).collect();
    for (z, tail) in [
        (0.0, 0.5),
        (0.1, 0.460_172),
        (0.5, 0.308_538),
        (1.0, 0.158_655),
        (2.0, 0.022_750),
        (3.5, 0.000_233),
    ] {
        assert_share(&normal, |value| value > z, tail);
        assert_share(&normal, |value| value < -z, tail);
    }
    for lag in [1, 8, 16, 101] {
        let pairs = || normal.iter().zip(&normal[lag..]);
        assert_share(
            &pairs().map(|(a, b)| a * b).collect::<Vec<_>>(),
            |product| product > 0.0,
            0.5,
        );
        assert_share(
            &pairs().map(|(a, b)| a.abs().min(b.abs())).collect::<Vec<_>>(),
            |least| least > 1.0,
            0.317_311_f64.powi(2),
        );
    }
}

#[test]
fn clipping_and_masking_do_what_they_say() {
    let clipped = corrupted(Noise::Clipped(0.5), 0.0);
    assert_share(&clipped, |value| (0.0..=1.0).contains(&value), 1.0);
    assert_share(&clipped, |value| value == 1.0, 0.022_750);
    for share in [0.0, 0.25, 1.0] {
        assert_share(
            &corrupted(Noise::Mask(share), 3.0),
            |value| value == 3.0,
            1.0 - f64::from(share),
        );
    }
    assert!(
        [Noise::Mask(1.5), Noise::Gaussian(f32::NAN), Noise::Clipped(-1.0)]
            .iter()
            .all(|noise| noise.check().is_err())
    );
}

#[test]
fn shot_noise_and_salt_have_their_levels() {
    let (clean, mut noisy) = (vec![0.4; 40_000], vec![0.0; 40_000]);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mean =
        |values: &[f32], f: fn(f32) -> f32| values.iter().map(|&x| f(x)).sum::<f32>() / 40_000.0;
    Noise::Poisson(10.0).apply(&mut rng, &clean, &mut noisy);
    assert!((mean(&noisy, |x| x) - 0.4).abs() < 0.004);
    assert!((mean(&noisy, |x| (x - 0.4).powi(2)) - 0.04).abs() < 0.001);
    Noise::SaltPepper(0.2).apply(&mut rng, &clean, &mut noisy);
    assert!((mean(&noisy, |x| f32::from(x == 0.0)) - 0.1).abs() < 0.005);
    assert!((mean(&noisy, |x| f32::from(x == 1.0)) - 0.1).abs() < 0.005);
}

#[test]
fn any_typed_noise_is_an_error_or_gives_numbers() {
    let levels = "0 1 0.5 -0 -1 1e-45 1e-37 1e19 1e30 1e39 nan inf 0x1 1,5 :".split(' ');
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for level in levels.chain([""]) {
        for kind in ["gaussian", "clipped", "poisson", "mask", "salt-pepper", "none", ""] {
            let Ok(noise) = format!("{kind}:{level}").parse::<Noise>() else { continue };
            assert_eq!(noise.to_string().parse::<Noise>().unwrap(), noise);
            let mut noisy = [0.0; 5];
            noise.apply(&mut rng, &[-0.5, 0.0, 1e-30, 0.5, 1.0], &mut noisy);
            assert!(noisy.iter().all(|value| value.is_finite()), "{noise}: {noisy:?}");
        }
    }
}
