//! A model meets images unlike those it learnt from.

use crate::scenes::*;
use limpid_data::image::Page;
use limpid_data::{Noise, Shape};
use limpid_images::{ImageModel, Lesson, Quality, Treatment};
use std::sync::LazyLock;

const NOISE: Noise = Noise::Gaussian(0.1);

fn model_of(spec: &str, steps: u64) -> ImageModel {
    learn(Lesson::Noise(NOISE), &[page(grey(96, 96), &scene(grey(96, 96)))], spec, steps)
}

static MODEL: LazyLock<ImageModel> = LazyLock::new(|| model_of("unet:8x1,8x1,8x1", 100));

fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn every_size_comes_back_as_it_went_in() {
    for (height, width) in [(1, 1), (1, 50), (3, 2), (31, 29), (643, 840)] {
        let shape = grey(height, width);
        let noisy = page(shape, &noisy(&scene(shape), NOISE, 1));
        let result = denoised(&MODEL, &noisy);
        assert_eq!(result.shape(), shape);
        assert!(values(&result).iter().all(|value| (-0.3..1.3).contains(value)));
        assert!(height < 20 || gain(&MODEL, &noisy, &page(shape, &scene(shape))) > 6.0);
    }
}

#[test]
fn tiles_leave_no_seam() {
    let shape = grey(200, 203);
    let ramp: Vec<_> = (0..shape.values()).map(|at| (at % 203 + at / 203) as f32 / 400.0).collect();
    let noisy = page(shape, &noisy(&ramp, NOISE, 1));
    for model in [&MODEL, &model_of("conv:6,6,6", 20), &model_of("unet:8x3", 20)] {
        let mut tiled = [noisy.clone()];
        model.denoiser().with_tile_side(64).denoise(&mut tiled).unwrap();
        assert!(largest_gap(&values(&tiled[0]), &values(&denoised(model, &noisy))) < 1e-5);
    }
}

#[test]
fn floats_on_any_scale_give_the_same_picture() {
    let shape = grey(100, 100);
    let noisy = noisy(&scene(shape), NOISE, 1);
    let expected = values(&denoised(&MODEL, &page(shape, &noisy)));
    for (gain, offset) in [(255.0, 0.0), (4095.0, 100.0), (1e-20, 0.0), (1e30, -3e30)] {
        let scaled: Vec<_> = noisy.iter().map(|value| value * gain + offset).collect();
        let found: Vec<_> = values(&denoised(&MODEL, &page(shape, &scaled)))
            .iter()
            .map(|value| (value - offset) / gain)
            .collect();
        let likeness = Quality::of(&page(shape, &found), &page(shape, &expected)).unwrap().psnr;
        assert!(likeness > 36.0, "at {gain}: {likeness} dB");
    }
}

#[test]
fn weaker_noise_is_measured_so_a_clean_image_barely_changes() {
    let (shape, clean) = (grey(128, 128), page(grey(128, 128), &scene(grey(128, 128))));
    assert!(Quality::of(&denoised(&MODEL, &clean), &clean).unwrap().psnr > 50.0);
    let mut faint = [page(shape, &noisy(&scene(shape), Noise::Gaussian(0.02), 1))];
    let [Treatment::Denoised { noise: Some(noise) }] =
        MODEL.denoiser().denoise(&mut faint).unwrap()[..]
    else {
        panic!()
    };
    assert!((noise / 0.02 - 1.0).abs() < 0.1, "{noise}");
}

#[test]
fn a_constant_channel_stays_exactly_and_equal_channels_stay_equal() {
    let (plane, shape) =
        (noisy(&scene(grey(40, 40)), NOISE, 1), Shape { channels: 3, ..grey(40, 40) });
    let constant = vec![0.3; 1600];
    assert_eq!(values(&denoised(&MODEL, &page(grey(40, 40), &constant))), constant);
    let found = values(&denoised(&MODEL, &page(shape, &[&plane[..], &constant, &plane].concat())));
    assert_eq!(found[1600..3200], constant);
    assert_ne!(found[..1600], plane);
    let found = values(&denoised(&MODEL, &page(shape, &plane.repeat(3))));
    assert!(
        found[..1600] == found[1600..3200]
            && found[..1600] == found[3200..]
            && found[..1600] != plane
    );
}

#[test]
fn a_colour_network_denoises_lone_channels() {
    let (plane, colour) = (grey(100, 100), Shape { channels: 3, ..grey(100, 100) });
    let (clean, impulses) = (scene(plane), Noise::SaltPepper(0.1));
    // As in a photograph, the channels have most of their detail in common.
    let mix = |(tint, shade): (&f32, &f32)| 0.2 * tint + 0.8 * shade;
    let tinted: Vec<_> = scene(colour).iter().zip(clean.iter().cycle()).map(mix).collect();
    for (lesson, noise, taught) in [
        (Lesson::Noise(NOISE), NOISE, &tinted),
        (Lesson::Noise(Noise::Poisson(50.0)), Noise::Poisson(50.0), &tinted),
        (Lesson::Noise(impulses), impulses, &tinted),
        (Lesson::Alone, NOISE, &noisy(&tinted, NOISE, 2)),
    ] {
        let model = learn(lesson, &[page(colour, taught)], "unet:24x1", 200);
        let model = ImageModel::from_file(&model.to_file().unwrap()).unwrap();
        let (lone, blank) = (noisy(&clean, noise, 1), vec![0.0; clean.len()]);
        let gained = gain(&model, &page(plane, &lone), &page(plane, &clean));
        assert!(model.network(1).is_none() && gained > 7.0, "{lesson:?}: {gained} dB");
        let found = values(&denoised(&model, &page(colour, &[&blank[..], &lone, &blank].concat())));
        let error = error_below(&page(plane, &found[10_000..20_000]), &clean, 0);
        assert!(found[..10_000] == blank && error < 0.05, "{lesson:?}: {error}");
    }
}

#[test]
fn a_scale_bar_in_a_blank_channel_does_not_hide_the_others_noise() {
    let (shape, len) = (Shape { channels: 3, ..grey(100, 100) }, 100 * 100);
    let (mut clean, mut found) = (scene(shape), noisy(&scene(shape), NOISE, 1));
    for values in [&mut clean, &mut found] {
        values[2 * len..].fill(0.0);
        values[2 * len..][9010..9050].fill(1.0);
    }
    let (clean, noisy) = (page(shape, &clean), page(shape, &found));
    let of_colour = learn(Lesson::Noise(NOISE), &[page(shape, &scene(shape))], "unet:24x1", 200);
    let its_own = learn(Lesson::Alone, std::slice::from_ref(&noisy), "unet:12x1", 100);
    for model in [of_colour, its_own] {
        assert!(gain(&model, &noisy, &clean) > 5.0);
        assert_eq!(values(&denoised(&model, &noisy))[2 * len..], found[2 * len..]);
        let [red, green, blue] = model.denoiser().channel_noise(&noisy).unwrap()[..] else {
            panic!()
        };
        assert!((red - 0.1).abs() < 0.01 && (green - 0.1).abs() < 0.01 && blue == 0.0);
    }
}

#[test]
fn a_missing_or_hot_pixel_spoils_nothing_else() {
    let shape = grey(128, 128);
    let mut damaged = noisy(&scene(shape), NOISE, 1);
    let expected = values(&denoised(&MODEL, &page(shape, &damaged)));
    (damaged[130], damaged[131], damaged[300]) = (f32::NAN, f32::INFINITY, 5000.0);
    let found = values(&denoised(&MODEL, &page(shape, &damaged)));
    assert!(
        found[130].is_nan() && !found[131].is_finite() && (found[300] / 5000.0 - 1.0).abs() < 0.01
    );
    assert_eq!(found.iter().filter(|value| !value.is_finite()).count(), 2);
    assert!(largest_gap(&found[301..], &expected[301..]) < 0.15);
}

#[test]
fn a_model_survives_its_file() {
    assert_eq!(ImageModel::from_file(&MODEL.to_file().unwrap()).unwrap(), *MODEL);
}

/// The root of the mean squared difference, over the last rows.
fn error_below(found: &Page, clean: &[f32], first: usize) -> f32 {
    let squares = values(found).into_iter().zip(clean).skip(first).map(|(a, b)| (a - b).powi(2));
    let finite: Vec<_> = squares.filter(|square| square.is_finite()).collect();
    (finite.iter().sum::<f32>() / finite.len() as f32).sqrt()
}

#[test]
fn wild_values_leave_the_rest_of_the_image_denoised() {
    let (shape, clean) = (grey(160, 128), scene(grey(160, 128)));
    let by_range =
        learn(Lesson::Noise(Noise::Poisson(50.0)), &[page(shape, &clean)], "unet:8x1,8x1", 100);
    type Damage = fn(usize) -> Option<f32>;
    let cases: [(&str, Damage); 5] = [
        ("a hot pixel", |at| (at == 700).then_some(65535.0)),
        ("two huge ones", |at| (at == 700 || at == 701).then_some(1e10)),
        ("a few no-data marks", |at| (at == 700 || at == 900).then_some(-f32::MAX)),
        ("a band of them", |at| (at < 3000).then_some(-f32::MAX)),
        ("scattered gaps", |at| (at % 47 == 0).then_some(f32::NAN)),
    ];
    for (name, damage) in cases {
        let noisy = noisy(&clean, NOISE, 1);
        let damaged: Vec<_> =
            noisy.iter().enumerate().map(|(at, &value)| damage(at).unwrap_or(value)).collect();
        for model in [&MODEL, &by_range] {
            let error = error_below(&denoised(model, &page(shape, &damaged)), &clean, 80 * 128);
            assert!(error < 0.055, "{name}, by {:?}: {error}", model.scaling());
        }
    }
}

#[test]
fn any_dynamic_range_is_denoised() {
    let shape = grey(160, 128);
    let clean: Vec<_> =
        (0..shape.values()).map(|at| if at < 40 * 128 { 30_000.0 } else { 500.0 }).collect();
    let noisy = page(shape, &noisy(&clean, Noise::Gaussian(10.0), 1));
    for model in [&MODEL, &learn(Lesson::Alone, std::slice::from_ref(&noisy), "unet:8x1,8x1", 150)]
    {
        let error = error_below(&denoised(model, &noisy), &clean, 80 * 128);
        assert!(error < 7.0, "by {:?}: {error}", model.scaling());
    }
}

#[test]
fn a_sliver_too_faint_for_the_models_noise_stays() {
    let sliver = page(
        grey(4, 128),
        &scene(grey(4, 128)).iter().map(|value| value / 20.0).collect::<Vec<_>>(),
    );
    assert_eq!(denoised(&MODEL, &sliver), sliver);
}
