//! The flags that change how a model is trained. Each one left out keeps the job's own default.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use limpid_drift::Direction;
use limpid_models::Spec;
use limpid_optim::Config;
use limpid_runner::{Budget, DriftDetector, Method, Recipe, Sampler, Settings, Watch};
use limpid_sampling::Reading;
use serde::{Serialize, Serializer};
use std::time::Duration;

/// How long to train, and from which seed.
#[derive(Args, Clone, Copy, Serialize)]
#[command(next_help_heading = "Training")]
pub(crate) struct Effort {
    /// Train for this long [default: follows the amount of data]
    #[arg(long, value_parser = seconds)]
    seconds: Option<f64>,
    /// Train for this many batches (for a table, each network), which repeats exactly
    #[arg(long, conflicts_with = "seconds", value_parser = clap::value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// The source of all randomness
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Effort {
    /// The same, with a `share` of the time left for other work.
    pub(crate) fn sparing(self, share: f64) -> Self {
        Self { seconds: self.seconds.map(|seconds| seconds * (1.0 - share)), ..self }
    }

    pub(crate) fn budget(&self) -> Option<Budget> {
        let time = self.seconds.map(|seconds| Budget::Time(Duration::from_secs_f64(seconds)));
        self.steps.map(Budget::Steps).or(time)
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&seconds| seconds > 0.0 && seconds < 1e9)
        .ok_or("give a number above 0")
}

/// Changes to a job's recipe.
#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = "Training")]
pub(crate) struct Tuning {
    /// The network, such as unet:32,32,32 or conv:16,8,8 (the paper's) [default: follows the data
    /// and the budget]
    #[arg(long)]
    #[serde(serialize_with = "as_text")]
    pub arch: Option<Spec>,
    /// Examples in a batch
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1 << 16))]
    batch: Option<u32>,
    /// The update rule [default: the fastest for the model]
    #[arg(long)]
    optimizer: Option<Optimizer>,
    /// The learning rate [default: one that suits the optimizer]
    #[arg(long)]
    rate: Option<f32>,
    /// How examples are drawn
    #[arg(long)]
    sampler: Option<SamplerName>,
    /// What resets the pods; implies --sampler pods
    #[arg(long)]
    detector: Option<DetectorName>,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Optimizer {
    Soap,
    Saosa,
    Sgd,
    Momentum,
    Nesterov,
    Adagrad,
    Adadelta,
    Rmsprop,
    Adam,
    Adamw,
    Nadam,
    Amsgrad,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum SamplerName {
    Pods,
    Epochs,
    Uniform,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum DetectorName {
    None,
    Paper,
    Cusum,
    PageHinkley,
    Adwin,
    Wstd,
}

impl Tuning {
    /// `defaults`, with these flags and `effort` applied.
    pub(crate) fn settings(&self, effort: &Effort, defaults: Settings) -> Result<Settings> {
        Ok(Settings {
            recipe: self.recipe(defaults.recipe)?,
            budget: effort.budget().unwrap_or(defaults.budget),
            seed: effort.seed,
        })
    }

    /// `default`, with these flags applied.
    pub(crate) fn recipe(&self, default: Recipe) -> Result<Recipe> {
        Ok(Recipe {
            method: self.method(default.method)?,
            batch: self.batch.map_or(default.batch, |batch| batch as usize),
            sampler: self.sampler(default.sampler)?,
            ..default
        })
    }

    fn method(&self, default: Method) -> Result<Method> {
        // Plain descent has no scale of its own, and clipping gives it one.
        let clipped = |config| Method::Gradient(Config { clip: Some(1.0), ..config });
        let method = match self.optimizer {
            None => default,
            Some(Optimizer::Soap) => match default {
                Method::Gradient(Config { rotation: Some(_), .. }) => default,
                _ => clipped(Config::soap(0.006)),
            },
            Some(Optimizer::Saosa) => Method::Saosa,
            Some(Optimizer::Sgd) => clipped(Config::sgd(0.3)),
            Some(Optimizer::Momentum) => clipped(Config::momentum(0.05)),
            Some(Optimizer::Nesterov) => clipped(Config::nesterov(0.05)),
            Some(Optimizer::Adagrad) => clipped(Config::adagrad(0.02)),
            Some(Optimizer::Adadelta) => clipped(Config::adadelta(2.0)),
            Some(Optimizer::Rmsprop) => clipped(Config::rmsprop(0.001)),
            Some(Optimizer::Adam) => clipped(Config::adam(0.003)),
            Some(Optimizer::Adamw) => clipped(Config::adamw(0.003)),
            Some(Optimizer::Nadam) => clipped(Config::nadam(0.003)),
            Some(Optimizer::Amsgrad) => clipped(Config::amsgrad(0.003)),
        };
        match (method, self.rate) {
            (_, None) => Ok(method),
            (Method::Gradient(config), Some(rate)) => {
                Ok(Method::Gradient(Config { rate, ..config }))
            }
            _ => bail!("SAOSA chooses its own rate; drop --rate, or name another --optimizer"),
        }
    }

    fn sampler(&self, default: Sampler) -> Result<Sampler> {
        let pods = |watch| Sampler::Pods { reading: Reading::OneScale, watch };
        Ok(match (self.sampler, self.detector) {
            (None | Some(SamplerName::Pods), Some(detector)) => pods(detector.watch()),
            (Some(_), Some(_)) => bail!("a detector resets the pods, so it needs --sampler pods"),
            (Some(SamplerName::Pods), None) if !matches!(default, Sampler::Pods { .. }) => {
                pods(Some(Watch::PAPER))
            }
            (None | Some(SamplerName::Pods), None) => default,
            (Some(SamplerName::Epochs), None) => Sampler::Epochs,
            (Some(SamplerName::Uniform), None) => Sampler::Uniform,
        })
    }
}

impl DetectorName {
    fn watch(self) -> Option<Watch> {
        let (interval, shift) = (10_000, 1.0);
        let detector = match self {
            Self::None => return None,
            Self::Paper => return Some(Watch::PAPER),
            Self::Cusum => DriftDetector::AutoCusum { interval, shift },
            Self::PageHinkley => DriftDetector::AutoPageHinkley { interval, shift },
            Self::Adwin => DriftDetector::Adwin { delta: 0.002, clock: 32 },
            Self::Wstd => DriftDetector::Wstd { significance: 0.003, recent: 30, older: 4000 },
        };
        Some(Watch { detector, direction: Direction::Both, ..Watch::PAPER })
    }
}

/// Serialises a flag as it is typed.
pub(crate) fn as_text<S: Serializer>(
    flag: &Option<impl ToString>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    flag.as_ref().map(ToString::to_string).serialize(serializer)
}
