//! The stream of batches: a [`Sampler`] at work.

use crate::watch::Watcher;
use crate::{Error, Sampler, Watch};
use limpid_sampling::Pods;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Stream {
    Epochs { order: Vec<usize>, next: usize },
    Uniform { count: usize },
    Pods { pods: Box<Pods>, detector: Option<Box<Watcher>> },
}

impl Stream {
    pub(crate) fn new(sampler: Sampler, count: usize) -> Result<Self, Error> {
        Ok(match sampler {
            Sampler::Epochs => Self::Epochs { order: (0..count).collect(), next: 0 },
            Sampler::Uniform => Self::Uniform { count },
            Sampler::Pods { reading, watch } => Self::Pods {
                pods: Box::new(Pods::new(count, reading)?),
                detector: watch.map(Watch::start).transpose()?.map(Box::new),
            },
        })
    }

    /// Whether this, read from a snapshot, draws as `fresh` does and from the same examples.
    pub(crate) fn is_like(&self, fresh: &Self) -> bool {
        match (self, fresh) {
            (Self::Epochs { order, next }, Self::Epochs { order: all, .. }) => {
                order.len() == all.len() && order.iter().chain([next]).all(|&at| at < all.len())
            }
            (Self::Uniform { count }, Self::Uniform { count: all }) => count == all,
            (Self::Pods { pods, .. }, Self::Pods { pods: all, .. }) => pods.len() == all.len(),
            _ => false,
        }
    }

    pub(crate) fn draw(&mut self, rng: &mut impl Rng, batch: &mut [usize]) -> Result<(), Error> {
        match self {
            Self::Epochs { order, next } => batch.fill_with(|| {
                if *next == 0 {
                    order.shuffle(rng);
                }
                let index = order[*next];
                *next = (*next + 1) % order.len();
                index
            }),
            Self::Uniform { count } => batch.fill_with(|| rng.random_range(0..*count)),
            Self::Pods { pods, .. } => pods.fill(rng, batch)?,
        }
        Ok(())
    }

    /// Eqs. 7 to 9.
    pub(crate) fn rescore(&mut self, batch: &[usize], losses: &[f32]) -> Result<(), Error> {
        if let Self::Pods { pods, .. } = self {
            pods.update(batch, losses)?;
        }
        Ok(())
    }

    /// Shows `loss` to the detector, and says whether that reset the pods.
    pub(crate) fn watch(&mut self, loss: f64) -> Result<bool, Error> {
        let Self::Pods { pods, detector: Some(detector) } = self else { return Ok(false) };
        let drifted = detector.detector().update(loss)?.is_some();
        if drifted {
            pods.reset();
        }
        Ok(drifted)
    }
}
