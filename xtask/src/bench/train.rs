//! `cargo xtask bench train`: the real runner's examples a second.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use limpid_data::{Examples, Noise, Shape};
use limpid_models::{Isa, Loss, Network, Spec};
use limpid_optim::Config;
use limpid_runner::{Budget, Method, Recipe, Sampler, Settings, Step, Task, train};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;
use std::ops::ControlFlow;
use std::time::Duration;

/// The peers' data set and warm-up.
const EXAMPLES: usize = 8192;
const WARMUP_STEPS: u64 = 20;
const WINDOWS: usize = 5;
/// Larger images get fewer examples, to stay within 1 GB.
const MOST_VALUES: usize = 1 << 28;

#[derive(clap::Args, Serialize)]
pub(crate) struct Args {
    /// `conv:A,B,C` with any number of widths, or `dense:784,256,784`
    #[arg(long, default_value = "conv:16,8,8")]
    model: String,
    /// The side of a square image
    #[arg(long, default_value_t = 28)]
    size: usize,
    /// Examples in a step
    #[arg(long, default_value_t = 128)]
    batch: usize,
    /// Where to train
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    device: Device,
    /// The time to measure for
    #[arg(long, default_value_t = 5.0)]
    seconds: f64,
    /// How batches are drawn
    #[arg(long, value_enum, default_value_t = Draws::Uniform)]
    sampler: Draws,
    /// The update rule
    #[arg(long, value_enum, default_value_t = Rule::Adam)]
    optimizer: Rule,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Device {
    Cpu,
    /// Not built yet
    Cuda,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Draws {
    /// As the peers draw
    Uniform,
    /// The classic run
    Epochs,
    /// BBTADD, with its detector
    Pods,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    /// As the peers step
    Adam,
    Sgd,
    Soap,
    /// Our form for batches
    Saosa,
    /// One example at a time, with the squared error; dense models only
    PublishedSaosa,
}

#[derive(Serialize)]
struct Measurement<'a> {
    peer: &'static str,
    #[serde(flatten)]
    args: &'a Args,
    version: &'static str,
    isa: &'static str,
    threads: usize,
    examples_per_s: u64,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if args.device == Device::Cuda {
        bail!("Limpid has no CUDA engine yet; use --device cpu");
    }
    ensure!(args.seconds > 0.0, "--seconds must be above 0");
    let window = Duration::try_from_secs_f64(args.seconds / WINDOWS as f64)
        .context("--seconds is too large")?;
    let (method, loss) = match args.optimizer {
        Rule::Adam => (Method::Gradient(Config::adam(0.001)), Loss::CrossEntropy),
        Rule::Sgd => (Method::Gradient(Config::sgd(0.01)), Loss::CrossEntropy),
        Rule::Soap => (Method::Gradient(Config::soap(0.001)), Loss::CrossEntropy),
        Rule::Saosa => (Method::Saosa, Loss::CrossEntropy),
        Rule::PublishedSaosa => (Method::PublishedSaosa(Default::default()), Loss::SigmoidSquared),
    };
    let sampler = match args.sampler {
        Draws::Uniform => Sampler::Uniform,
        Draws::Epochs => Sampler::Epochs,
        Draws::Pods => Recipe::bbtadd().sampler,
    };
    let image = Shape { channels: 1, height: args.size, width: args.size };
    let mut network = Network::new(args.model.parse::<Spec>()?.architecture(image, loss)?, 0);
    let shape = network.architecture().input();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let len = EXAMPLES.min(MOST_VALUES / shape.values()) * shape.values();
    let examples = Examples::from_floats(shape, (0..len).map(|_| rng.random()).collect())?;

    let (mut rates, mut start) = (Vec::new(), (0, Duration::ZERO));
    let mut observer = |step: &Step| {
        let took = step.elapsed - start.1;
        if step.number > WARMUP_STEPS && took >= window {
            rates.push(((step.number - start.0) * args.batch as u64) as f64 / took.as_secs_f64());
        }
        if step.number <= WARMUP_STEPS || took >= window {
            start = (step.number, step.elapsed);
        }
        if rates.len() < WINDOWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let recipe = Recipe { method, sampler, batch: args.batch, ..Recipe::classic() };
    let settings = Settings { recipe, budget: Budget::Steps(u64::MAX), seed: 0 };
    train(&mut network, &Task::denoise(&examples, Noise::Clipped(0.5)), &settings, &mut observer)?;

    rates.sort_by(f64::total_cmp);
    let measurement = Measurement {
        peer: "limpid",
        args,
        version: env!("CARGO_PKG_VERSION"),
        isa: Isa::best().name(),
        threads: rayon::current_num_threads(),
        examples_per_s: rates[WINDOWS / 2].round() as u64,
    };
    println!("{}", serde_json::to_string(&measurement)?);
    Ok(())
}
