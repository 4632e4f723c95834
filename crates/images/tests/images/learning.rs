//! Each lesson, and each kind of noise, gives a model that helps.

use crate::scenes::*;
use limpid_data::{Noise, Shape};
use limpid_images::{Corpus, Error, ImageModel, Lesson, Scaling};
use limpid_models::Loss;
use limpid_runner::Budget;

const NET: &str = "unet:12x1,12x1";

fn typical(model: &ImageModel) -> f64 {
    let Scaling::MeasuredNoise { typical, .. } = model.scaling() else {
        panic!("{:?}", model.scaling())
    };
    typical
}

#[test]
fn alone_it_measures_and_removes_noise_of_every_kind() {
    let (shape, clean) = (grey(160, 160), scene(grey(160, 160)));
    let white = noisy(&vec![0.0; clean.len() + 161], Noise::Gaussian(0.08), 1);
    // Each value shares noise with three neighbours, by weights whose squares sum to 1.
    let blurred = |near: f32| {
        let mix = |at: usize| {
            white[at] + near * (white[at + 1] + white[at + 160]) + near * near * white[at + 161]
        };
        (0..clean.len()).map(|at| clean[at] + mix(at) / (1.0 + near * near)).collect::<Vec<_>>()
    };
    let cases = [
        ("white", blurred(0.0), 7.0),
        ("weakly correlated", blurred(0.25), 5.0),
        ("strongly correlated", blurred(1.0), 3.0),
        ("shot", noisy(&clean, Noise::Poisson(75.0), 1), 7.0),
    ];
    for (name, values, least) in cases {
        let noisy = page(shape, &values);
        let model = learn(Lesson::Alone, std::slice::from_ref(&noisy), NET, 100);
        assert!((typical(&model) / 0.08 - 1.0).abs() < 0.15, "{name}: {}", typical(&model));
        let gain = gain(&model, &noisy, &page(shape, &clean));
        assert!(gain > least, "{name}: {gain} dB");
    }
}

#[test]
fn grey_and_colour_in_one_corpus_get_a_network_each() {
    let shapes = [grey(100, 100), Shape { channels: 3, ..grey(100, 100) }];
    let pages = shapes.map(|shape| page(shape, &noisy(&scene(shape), Noise::Gaussian(0.1), 2)));
    let mut corpus = Corpus::new(Lesson::Alone, 2, Some(Budget::Steps(300)));
    pages.iter().for_each(|page| corpus.add(std::slice::from_ref(page)).unwrap());
    let model = train(corpus, "unet:16x1");
    assert!(model.network(1).is_some() && model.network(3).is_some());
    for (noisy, shape) in pages.iter().zip(shapes) {
        let gain = gain(&model, noisy, &page(shape, &scene(shape)));
        assert!(gain > 4.0, "{shape}: {gain} dB");
    }
}

#[test]
fn small_images_are_measured_together() {
    let (shape, clean) = (grey(24, 24), scene(grey(24, 24)));
    let pages: Vec<_> =
        (0..60).map(|seed| page(shape, &noisy(&clean, Noise::Gaussian(0.1), seed))).collect();
    let model = learn(Lesson::Alone, &pages, NET, 80);
    assert!((typical(&model) / 0.1 - 1.0).abs() < 0.05, "{}", typical(&model));
    assert!(gain(&model, &pages[0], &page(shape, &clean)) > 5.0);
}

#[test]
fn every_named_noise_can_be_learnt() {
    let (shape, clean) = (grey(64, 64), scene(grey(64, 64)));
    for (text, spec) in [
        ("gaussian:0.1", NET),
        ("clipped:0.3", "conv:8,8"),
        ("poisson:30", NET),
        ("mask:0.2", NET),
        ("salt-pepper:0.1", NET),
    ] {
        let noise: Noise = text.parse().unwrap();
        assert_eq!(noise.to_string(), text);
        let model = learn(Lesson::Noise(noise), &[page(shape, &clean)], spec, 80);
        let gain = gain(&model, &page(shape, &noisy(&clean, noise, 9)), &page(shape, &clean));
        assert!(gain > 5.0, "{text}: {gain} dB");
    }
}

#[test]
fn a_target_on_another_scale_is_fitted_to_its_input() {
    let (shape, clean) = (grey(128, 128), scene(grey(128, 128)));
    let [input, second] = [1, 2].map(|seed| noisy(&clean, Noise::Gaussian(0.1), seed));
    let brighter: Vec<_> = second.iter().map(|value| 4000.0 * value + 300.0).collect();
    let mut corpus = Corpus::new(Lesson::Pairs, 1, Some(Budget::Steps(80)));
    corpus.add_pairs(&[page(shape, &input)], &[page(shape, &brighter)]).unwrap();
    let small = page(grey(2, 2), &[0.0; 4]);
    assert!(matches!(
        corpus.add_pairs(&[page(shape, &input)], &[small]),
        Err(Error::OtherShape { .. })
    ));
    let gain = gain(&train(corpus, NET), &page(shape, &input), &page(shape, &clean));
    assert!(gain > 6.0, "{gain} dB");
}

#[test]
fn cross_entropy_gets_targets_from_0_to_1_or_is_refused() {
    let shape = grey(32, 32);
    let bytes: Vec<_> =
        scene(shape).iter().map(|&value| if value > 0.5 { 255 } else { 0 }).collect();
    let pages = [limpid_data::image::Page::from_bytes(shape, &bytes).unwrap()];
    let model = learn(Lesson::Noise(Noise::Clipped(0.2)), &pages, "conv:8,8", 100);
    assert_eq!(model.network(1).unwrap().architecture().loss(), Loss::CrossEntropy);
    assert!(
        gain(&model, &model.corrupt(&pages[0], Noise::Clipped(0.2), 1).unwrap(), &pages[0]) > 3.0
    );

    let mut corpus = Corpus::new(Lesson::Alone, 1, None);
    corpus.add(&[page(shape, &noisy(&scene(shape), Noise::Gaussian(0.1), 1))]).unwrap();
    let plan = limpid_images::Plan { loss: Loss::CrossEntropy, ..corpus.plan(None).unwrap() };
    assert!(matches!(corpus.prepare(plan), Err(Error::NeedsSquaredLoss)));
}

#[test]
fn a_corpus_keeps_a_bounded_part_of_many_images() {
    let shape = grey(512, 512);
    let pages = [page(shape, &noisy(&scene(shape), Noise::Gaussian(0.1), 1))];
    let mut corpus = Corpus::new(Lesson::Alone, 100, None);
    let added = (0..100).take_while(|_| !corpus.is_full() && corpus.add(&pages).is_ok()).count();
    assert_eq!(added, 64, "a quarter of each, until 2^22 values are kept");
}

#[test]
fn drawings_and_constants_give_nothing_to_learn() {
    let shape = grey(128, 128);
    let drawing: Vec<_> =
        (0..shape.values()).map(|at| f32::from(at % 128 / 20 % 2 == at / 128 / 30 % 2)).collect();
    let mut corpus = Corpus::new(Lesson::Alone, 1, None);
    corpus.add(&[page(shape, &drawing), page(shape, &vec![7.0; shape.values()])]).unwrap();
    assert!(matches!(corpus.plan(None), Err(Error::NothingToLearn)));
}

#[test]
fn sparse_photon_counts_are_noise_and_not_a_drawing() {
    let (shape, clean): (_, Vec<_>) =
        (grey(160, 160), scene(grey(160, 160)).iter().map(|value| value / 4.0).collect());
    let counts = page(shape, &noisy(&clean, Noise::Poisson(1.0), 1));
    let gain = gain(
        &learn(Lesson::Alone, std::slice::from_ref(&counts), NET, 150),
        &counts,
        &page(shape, &clean),
    );
    assert!(gain > 3.0, "{gain} dB");
}
