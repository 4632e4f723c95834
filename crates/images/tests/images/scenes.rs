//! Scenes, noise and quick models.

use limpid_data::image::{Page, Scale};
use limpid_data::{Noise, Shape};
use limpid_images::{Corpus, ImageModel, Lesson, Quality};
use limpid_runner::{Budget, Generator};
use rand::SeedableRng;

pub(crate) fn grey(height: usize, width: usize) -> Shape {
    Shape { channels: 1, height, width }
}

/// Soft waves and a few edges, from 0.15 to 0.85.
pub(crate) fn scene(shape: Shape) -> Vec<f32> {
    let value = |at: usize| {
        let (x, y, channel) =
            (at % shape.width, at / shape.width % shape.height, at / shape.width / shape.height);
        let wave = (x as f32 / 13.0 + channel as f32).sin() * (y as f32 / 17.0).cos();
        0.4 + 0.25 * wave + 0.2 * f32::from((x + y / 2) % 60 < 25)
    };
    (0..shape.values()).map(value).collect()
}

pub(crate) fn noisy(clean: &[f32], noise: Noise, seed: u64) -> Vec<f32> {
    let mut values = clean.to_vec();
    noise.apply(&mut Generator::seed_from_u64(seed), clean, &mut values);
    values
}

pub(crate) fn page(shape: Shape, values: &[f32]) -> Page {
    Page::from_floats(shape, values).unwrap()
}

pub(crate) fn values(page: &Page) -> Vec<f32> {
    let shape = page.shape();
    let mut values = vec![0.0; shape.values()];
    for (row, out) in values.chunks_mut(shape.width).enumerate() {
        page.read(row / shape.height, row % shape.height, 0, Scale { offset: 0.0, unit: 1.0 }, out);
    }
    values
}

pub(crate) fn train(corpus: Corpus, spec: &str) -> ImageModel {
    let plan = corpus.plan(Some(spec.parse().unwrap())).unwrap();
    corpus.prepare(plan).unwrap().learn(&mut ()).unwrap().0
}

pub(crate) fn learn(lesson: Lesson, pages: &[Page], spec: &str, steps: u64) -> ImageModel {
    let mut corpus = Corpus::new(lesson, 1, Some(Budget::Steps(steps)));
    corpus.add(pages).unwrap();
    train(corpus, spec)
}

pub(crate) fn denoised(model: &ImageModel, page: &Page) -> Page {
    let mut pages = [page.clone()];
    model.denoiser().denoise(&mut pages).unwrap();
    let [page] = pages;
    page
}

/// The decibels by which `model` brings `noisy` closer to `clean`.
pub(crate) fn gain(model: &ImageModel, noisy: &Page, clean: &Page) -> f64 {
    Quality::of(&denoised(model, noisy), clean).unwrap().psnr
        - Quality::of(noisy, clean).unwrap().psnr
}
