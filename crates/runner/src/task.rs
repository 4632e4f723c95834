//! What a network is to learn, and how well it has.

use crate::{Error, Generator, Source};
use limpid_data::{Examples, Labelled, Noise};
use limpid_models::{Architecture, Batch, Engine, Loss, Network};
use rand::SeedableRng;

const LARGEST_BATCH: usize = 1 << 20;

/// Examples, the noise on them, and what the network should answer.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    pub(crate) origin: Origin<'a>,
    pub(crate) validation: Option<&'a Task<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin<'a> {
    Stored(Stored<'a>),
    Custom(&'a dyn Source),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored<'a> {
    pub examples: &'a Examples,
    /// With none, the target is the clean example.
    pub labels: Option<&'a [usize]>,
    pub noise: Noise,
}

impl<'a> Task<'a> {
    /// To give each example back from a copy with `noise` on it.
    pub fn denoise(examples: &'a Examples, noise: Noise) -> Self {
        Self { origin: Origin::Stored(Stored { examples, labels: None, noise }), validation: None }
    }

    /// To name each example's class from a copy with `noise` on it.
    pub fn classify(data: &'a Labelled, noise: Noise) -> Self {
        let stored = Stored { examples: data.examples(), labels: Some(data.labels()), noise };
        Self { origin: Origin::Stored(stored), validation: None }
    }

    /// To answer each input of `source` with its target.
    pub fn custom(source: &'a dyn Source) -> Self {
        Self { origin: Origin::Custom(source), validation: None }
    }

    /// Adds held-out examples, for a detector that watches a validation loss.
    pub fn with_validation(self, validation: &'a Task<'a>) -> Self {
        Self { validation: Some(validation), ..self }
    }

    /// The number of examples.
    pub fn count(&self) -> usize {
        match self.origin {
            Origin::Stored(stored) => stored.examples.count(),
            Origin::Custom(source) => source.count(),
        }
    }

    /// The source, if the network is to make its targets.
    pub(crate) fn self_taught(&self) -> Option<&'a dyn Source> {
        match self.origin {
            Origin::Custom(source) if source.rounds() > 0 => Some(source),
            _ => None,
        }
    }

    /// The mean loss over all examples. Each example's noise is the same at every call.
    pub fn loss(&self, network: &Network) -> Result<f64, Error> {
        self.check(network.architecture(), 1)?;
        self.loss_by(&mut Engine::new(network.architecture()), network)
    }

    pub(crate) fn loss_by(&self, engine: &mut Engine, network: &Network) -> Result<f64, Error> {
        let indices: Vec<_> = (0..self.count()).collect();
        let mut losses = vec![0.0; indices.len()];
        engine.losses(network, &self.batch(network.architecture(), &indices, 0), &mut losses)?;
        Ok(losses.iter().copied().map(f64::from).sum::<f64>() / losses.len() as f64)
    }

    /// The share of `data` whose class has the network's highest output.
    pub fn accuracy(network: &Network, data: &Labelled) -> Result<f64, Error> {
        let outputs = crate::encode(network, data.examples())?;
        let mut right = 0;
        for (index, &label) in data.labels().iter().enumerate() {
            let scores = outputs.values([index])?;
            right += usize::from(
                (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])) == Some(label),
            );
        }
        Ok(right as f64 / data.labels().len() as f64)
    }

    pub(crate) fn check(&self, architecture: &Architecture, batch: usize) -> Result<(), Error> {
        match self.origin {
            Origin::Stored(stored) => stored.check(architecture)?,
            Origin::Custom(source) if source.count() == 0 => return Err(Error::NoExamples),
            Origin::Custom(_) => {}
        }
        let (inputs, targets) = self.batch(architecture, &[], 0).widths;
        for (what, expected, found) in [
            ("input values for each example", architecture.input().values(), inputs),
            ("target values for each example", architecture.output().values(), targets),
        ] {
            if found != expected {
                return Err(limpid_models::Error::Length { what, expected, found }.into());
            }
        }
        if !(1..=LARGEST_BATCH).contains(&batch) {
            return Err(Error::BatchSize(batch));
        }
        self.validation.map_or(Ok(()), |validation| validation.check(architecture, batch))
    }

    /// The examples at `indices`, with noise from `seed`.
    pub(crate) fn batch(
        &self,
        architecture: &Architecture,
        indices: &'a [usize],
        seed: u64,
    ) -> Drawn<'a> {
        let widths = match self.origin {
            Origin::Stored(Stored { examples, labels, .. }) => {
                let target =
                    if labels.is_some() { architecture.output() } else { examples.shape() };
                (examples.shape().values(), target.values())
            }
            Origin::Custom(source) => source.widths(),
        };
        Drawn { origin: self.origin, indices, seed, widths }
    }
}

impl Stored<'_> {
    fn check(&self, architecture: &Architecture) -> Result<(), Error> {
        self.noise.check()?;
        architecture.check_input(self.examples.shape())?;
        let (outputs, (low, high)) =
            (architecture.output().values(), self.examples.range().into_inner());
        let unscaled = low < 0.0 || high > 1.0;
        if unscaled && matches!(self.noise, Noise::Clipped(_)) {
            return Err(Error::Range { user: "clipped noise", low, high });
        }
        match (self.labels.and_then(|labels| labels.iter().max()), architecture.loss()) {
            (Some(&top), _) if top >= outputs => {
                Err(Error::TooManyClasses { classes: top.saturating_add(1), outputs })
            }
            (None, Loss::Softmax) => Err(Error::NoLabels),
            (None, Loss::CrossEntropy | Loss::SigmoidSquared) if unscaled => {
                Err(Error::Range { user: "a sigmoid output", low, high })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn write_clean(&self, index: usize, clean: &mut [f32]) {
        self.examples.write(index, clean).expect("samplers draw from the task's own examples");
    }

    fn write(&self, index: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]) {
        let mut corrupt = |clean: &mut [f32]| {
            self.write_clean(index, clean);
            self.noise.apply(rng, clean, input);
        };
        match self.labels {
            None => corrupt(target),
            Some(labels) => {
                corrupt(&mut vec![0.0; self.examples.shape().values()]);
                target.fill(0.0);
                target[labels[index]] = 1.0;
            }
        }
    }
}

/// A batch that is gathered and corrupted as the engine asks for it.
pub(crate) struct Drawn<'a> {
    pub origin: Origin<'a>,
    pub indices: &'a [usize],
    pub seed: u64,
    widths: (usize, usize),
}

impl Batch for Drawn<'_> {
    fn count(&self) -> usize {
        self.indices.len()
    }

    fn widths(&self) -> (usize, usize) {
        self.widths
    }

    fn weight(&self, input: &[f32]) -> f32 {
        if let Origin::Custom(source) = self.origin { source.weight(input) } else { 1.0 }
    }

    fn write(&self, position: usize, input: &mut [f32], target: &mut [f32]) {
        // A generator for each position, so that it does not matter which thread comes first.
        let mut rng = Generator::seed_from_u64(self.seed.wrapping_add(position as u64));
        match self.origin {
            Origin::Stored(stored) => stored.write(self.indices[position], &mut rng, input, target),
            Origin::Custom(source) => source.write(self.indices[position], &mut rng, input, target),
        }
    }
}
