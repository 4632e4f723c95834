//! The choices that make a run.

use crate::Watch;
use limpid_models::{Architecture, Layer};
use limpid_optim::saosa::PublishedConfig;
use limpid_optim::{Config, Decay, Schedule};
use limpid_sampling::Reading;
use std::time::Duration;

/// All that decides a run, beside the network and the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How to train.
    pub recipe: Recipe,
    /// For how long.
    pub budget: Budget,
    /// The source of all draws and noise.
    pub seed: u64,
}

/// When a run ends. The schedule is fitted to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// After this many batches.
    Steps(u64),
    /// After this much training, not counting the observer's time. Such a run cannot be repeated
    /// exactly.
    Time(Duration),
}

impl Budget {
    /// The share that is gone; 1 or more at the end.
    pub(crate) fn spent(self, steps: u64, elapsed: Duration) -> f64 {
        let (used, all) = match self {
            Self::Steps(all) => (steps as f64, all as f64),
            Self::Time(all) => (elapsed.as_secs_f64(), all.as_secs_f64()),
        };
        if used < all { used / all } else { 1.0 }
    }
}

/// A way to train. Every sampler works with every method.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    /// The update rule.
    pub method: Method,
    /// The course of its rate.
    pub schedule: Schedule,
    /// Examples drawn at a time.
    pub batch: usize,
    /// How many updates a batch makes.
    pub updates: Updates,
    /// How batches are drawn.
    pub sampler: Sampler,
}

impl Recipe {
    /// The default: what reached a good model soonest in our measurements, with nothing to tune.
    ///
    /// That is SOAP on batches of 32 for a convolutional network and of 12 for a U-Net, and our SAOSA on batches of 128
    /// for a dense one. SAOSA's cost grows with the cube of a layer's inputs, so past 2,048 of
    /// them Adam takes its place. Each rate falls to zero over the budget.
    pub fn fast(architecture: &Architecture) -> Self {
        let (method, batch, warmup_steps) = match architecture.layers() {
            [Layer::Conv(_), ..] => {
                (Method::Gradient(Config { weight_decay: 0.02, ..Config::soap(0.03) }), 32, 50)
            }
            [Layer::UNet(_), ..] => (
                Method::Gradient(Config {
                    clip: Some(0.25),
                    weight_decay: 0.1,
                    ..Config::soap(0.012)
                }),
                12,
                50,
            ),
            layers if layers.iter().all(|layer| layer.input().values() <= 2048) => {
                (Method::Saosa, 128, 0)
            }
            _ => (Method::Gradient(Config::adam(0.003)), 32, 0),
        };
        Self {
            method,
            batch,
            schedule: Schedule { warmup_steps, decay: Decay::Linear },
            ..Self::classic()
        }
    }

    /// The paper's baseline: shuffled epochs in batches of 128, with Adam at 0.001.
    pub fn classic() -> Self {
        Self {
            method: Method::Gradient(Config::adam(0.001)),
            schedule: Schedule::default(),
            batch: 128,
            updates: Updates::PerBatch,
            sampler: Sampler::Epochs,
        }
    }

    /// The paper's method: [`classic`](Self::classic), drawing by pods that CuSum resets.
    pub fn bbtadd() -> Self {
        Self {
            sampler: Sampler::Pods { reading: Reading::OneScale, watch: Some(Watch::PAPER) },
            ..Self::classic()
        }
    }
}

/// An update rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// SGD, Adam, SOAP or another of their family.
    Gradient(Config),
    /// Our SAOSA for batches and any layer, which has no rate to choose.
    Saosa,
    /// SAOSA as published. It always updates for each example, and ignores the schedule.
    PublishedSaosa(PublishedConfig),
}

/// How many updates a batch makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Updates {
    /// One, on the mean gradient.
    PerBatch,
    /// One for each example, as the paper's Algorithm 1 is written.
    PerExample,
}

/// How batches are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampler {
    /// Every example once, in a new order each time. A batch may span two epochs.
    Epochs,
    /// Evenly, with replacement.
    Uniform,
    /// By the pods of eqs. 7 to 9.
    Pods {
        /// How eq. 8 is read.
        reading: Reading,
        /// What resets the pods, if anything.
        watch: Option<Watch>,
    },
}
