//! `cargo xtask bench train`: the real runner's examples a second.

pub(crate) mod peers;

use crate::device::DeviceName;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use limpid_data::{Examples, Noise, Shape};
use limpid_models::{Isa, Loss, Network, Spec};
use limpid_optim::Config;
use limpid_runner::{Budget, Method, Recipe, Sampler, Settings, Step, Task};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The peers' data set and warm-up.
const EXAMPLES: usize = 8192;
const WARMUP_STEPS: u64 = 20;
const WINDOWS: usize = 5;
/// Larger images get fewer examples, to stay within 1 GB.
const MOST_VALUES: usize = 1 << 28;

#[derive(clap::Parser, Serialize)]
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
    #[arg(long, value_enum, default_value_t)]
    device: DeviceName,
    /// The time to measure for
    #[arg(long, default_value_t = 5.0)]
    seconds: f64,
    /// How batches are drawn
    #[arg(long, value_enum, default_value_t = Draws::Uniform)]
    sampler: Draws,
    /// The update rule
    #[arg(long, value_enum, default_value_t = Rule::Adam)]
    optimizer: Rule,
    /// A Python with Keras, JAX and PyTorch, to time those too and give the ratio to the fastest
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    python: Option<PathBuf>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu: Option<&'static str>,
    examples_per_s: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    times_fastest_peer: Option<f64>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (gpu, rate, mut fastest_peer) = (args.device.gpu()?, measure(args)?, None);
    for peer in args.python.iter().flat_map(|python| peers::time(python, args)) {
        let peer = peer?;
        println!("{}", peer.line);
        fastest_peer = Some(peer.rate.max(fastest_peer.unwrap_or(0.0)));
    }
    let measurement = Measurement {
        peer: "limpid",
        args,
        version: env!("CARGO_PKG_VERSION"),
        isa: Isa::best().name(),
        threads: rayon::current_num_threads(),
        gpu,
        examples_per_s: rate.round() as u64,
        times_fastest_peer: fastest_peer.map(|peer| (100.0 * rate / peer).round() / 100.0),
    };
    println!("{}", serde_json::to_string(&measurement)?);
    Ok(())
}

/// Our examples a second.
pub(crate) fn measure(args: &Args) -> Result<f64> {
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

    let (mut rates, mut start) = (Vec::new(), (0, Instant::now()));
    let mut observer = |step: &Step| {
        let took = start.1.elapsed();
        // A GPU tells of a round's steps all at once, so a window must end where a round does.
        if step.ahead == 0 && (start.0 < WARMUP_STEPS || took >= window) {
            if start.0 >= WARMUP_STEPS {
                rates.push(
                    ((step.number - start.0) * args.batch as u64) as f64 / took.as_secs_f64(),
                );
            }
            start = (step.number, Instant::now());
        }
        if rates.len() < WINDOWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let recipe = Recipe { method, sampler, batch: args.batch, ..Recipe::classic() };
    let settings = Settings { recipe, budget: Budget::Steps(u64::MAX), seed: 0 };
    let task = Task::denoise(&examples, Noise::Clipped(0.5));
    args.device.device().train(&mut network, &task, &settings, &mut observer)?;

    rates.sort_by(f64::total_cmp);
    Ok(rates[WINDOWS / 2])
}
