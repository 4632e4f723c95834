//! Models and made-up examples for the comparisons.

use anyhow::Result;
use limpid_data::{Examples, Shape};
use limpid_models::{Activation, Architecture, Loss, MixedLoss, Spec};
use limpid_runner::{Generator, Source};
use rand::{RngExt, SeedableRng};

/// The shape is channels, height and width.
pub(super) fn model(
    spec: &str,
    [channels, height, width]: [usize; 3],
    loss: Loss,
) -> Result<Architecture> {
    Ok(spec.parse::<Spec>()?.architecture(Shape { channels, height, width }, loss)?)
}

pub(super) fn table_model() -> Result<Architecture> {
    let loss = MixedLoss { numbers: 5, categories: vec![3, 40, 2] };
    Ok(Architecture::mixed(23, &[(20, Activation::Relu), (6, Activation::Identity)], loss)?)
}

/// Bytes of pure chance.
pub(super) fn examples(shape: Shape, count: usize) -> Result<Examples> {
    let mut rng = Generator::seed_from_u64(7);
    Ok(Examples::from_bytes(shape, (0..count * shape.values()).map(|_| rng.random()).collect())?)
}

/// Examples that the host makes for a model, of unequal weight. A table's have gaps.
pub(super) struct Made<'a>(pub &'a Architecture);

impl Source for Made<'_> {
    fn count(&self) -> usize {
        500
    }

    fn widths(&self) -> (usize, usize) {
        (self.0.input().values(), self.0.output().values())
    }

    fn write(&self, _: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]) {
        input.fill_with(|| rng.random());
        target
            .iter_mut()
            .zip(input.iter().cycle())
            .for_each(|(target, value)| *target = value * value);
        let Some(mixed) = self.0.mixed_loss() else { return };
        // Some errors are to pass the knee.
        target[0] *= 4.0 * MixedLoss::KNEE;
        for run in mixed.runs() {
            let class = (target[run.start] * run.len() as f32) as usize;
            target[run]
                .iter_mut()
                .enumerate()
                .for_each(|(i, target)| *target = f32::from(i == class));
        }
        for field in (0..mixed.numbers).map(|number| number..number + 1).chain(mixed.runs()) {
            if rng.random_bool(0.2) {
                target[field].fill(f32::NAN);
            }
        }
    }

    fn weight(&self, input: &[f32]) -> f32 {
        0.5 + input[0]
    }
}
