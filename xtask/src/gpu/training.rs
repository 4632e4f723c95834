//! Whole runs on the GPU, beside the same on the CPU.

use super::cases::{Made, examples, model, table_model};
use super::{Failures, within};
use crate::bench::table::Table;
use anyhow::{Result, ensure};
use limpid_data::{Examples, Noise, Shape};
use limpid_models::{Architecture, Loss, Network};
use limpid_optim::saosa::{PublishedConfig, Reading};
use limpid_optim::{Config, Decay, Schedule};
use limpid_runner::{
    Budget, Device, Method, Observer, Recipe, Settings, Snapshot, Step, Task, Updates,
};
use rayon::prelude::*;
use std::ops::ControlFlow;

/// The CPU takes the first steps for both, since SOAP's first bases are a matter of rounding.
const SHARED_STEPS: u64 = 43;
const STEPS: u64 = 75;
/// For runs that differ by rounding, and for those that also draw other signs for their probes.
const CLOSE: f32 = 0.01;
const ALIKE: f32 = 0.25;

pub(super) fn compare(failures: &mut Failures) -> Result<()> {
    let note = "The error in what 32 steps do to the weights. Each run also repeats bit for bit on the GPU, \
                across a snapshot.";
    let table = Table::start("Optimizers", note, &["Rule and model", "Error  "])?;
    let conv = model("conv:6", [2, 9, 4], Loss::SigmoidSquared)?;
    let dense = |spec: &str, loss| model(spec, [1; 3], loss);
    let (small, one_output) = (
        dense("dense:12,7,12", Loss::SigmoidSquared)?,
        dense("dense:40,35,1", Loss::CrossEntropy)?,
    );
    let schedule = Schedule { warmup_steps: 50, decay: Decay::Cosine };
    let by = |method| Recipe { method, batch: 16, schedule, ..Recipe::bbtadd() };
    let descent = |config| by(Method::Gradient(config));
    let published =
        |reading| by(Method::PublishedSaosa(PublishedConfig { reading, ..Default::default() }));
    let clipped = descent(Config { clip: Some(0.01), ..Config::nesterov(0.1) });
    let soap = descent(Config { clip: Some(0.01), weight_decay: 0.1, ..Config::soap(0.003) });
    for (case, architecture, recipe, bound) in [
        (
            "SGD, an example at a time",
            &small,
            Recipe { updates: Updates::PerExample, batch: 9, ..descent(Config::sgd(0.1)) },
            CLOSE,
        ),
        ("Nesterov, clipped", &small, clipped, CLOSE),
        ("The same, a long gradient", &dense("dense:260,130", Loss::Squared)?, clipped, CLOSE),
        ("Adagrad", &small, descent(Config::adagrad(0.01)), CLOSE),
        ("Adadelta", &small, descent(Config::adadelta(1.0)), CLOSE),
        ("RMSprop", &small, descent(Config::rmsprop(0.001)), CLOSE),
        ("Nadam", &small, descent(Config::nadam(0.003)), CLOSE),
        ("AMSGrad", &small, descent(Config::amsgrad(0.003)), CLOSE),
        (
            "AdamW, fused, in epochs",
            &conv,
            Recipe { sampler: Recipe::classic().sampler, ..descent(Config::adamw(0.003)) },
            CLOSE,
        ),
        ("SOAP, fused", &conv, soap, CLOSE),
        (
            "SOAP, long and unrotated sides",
            &dense("dense:520,9,260,1", Loss::Squared)?,
            soap,
            ALIKE,
        ),
        ("SOAP, a table", &table_model()?, soap, CLOSE),
        ("SAOSA, one output", &one_output, by(Method::Saosa), CLOSE),
        ("SAOSA, fused", &conv, by(Method::Saosa), ALIKE),
        ("SAOSA, a table", &table_model()?, by(Method::Saosa), ALIKE),
        (
            "SAOSA, U-Net",
            &model("unet:4x1,4x0", [1, 6, 6], Loss::Squared)?,
            by(Method::Saosa),
            ALIKE,
        ),
        ("SAOSA as published", &small, published(Reading::Corrected), CLOSE),
        ("SAOSA as printed", &small, published(Reading::Printed), CLOSE),
    ] {
        failures.row(&table, case, steps_agree(architecture, recipe, bound))?;
    }
    // Tables train their networks so, and one thread may then load kernels while another records.
    let side_by_side = (3..7).into_par_iter().map(|hidden| {
        steps_agree(&dense(&format!("dense:12,{hidden},12"), Loss::Squared)?, clipped, CLOSE)
    });
    let first = side_by_side.collect::<Result<Vec<_>>>().map(|mut rows| rows.swap_remove(0));
    failures.row(&table, "Four networks side by side", first)?;
    table.end()?;

    let table = Table::start("Noise", "The error in its mean square.", &["Kind", "Error  "])?;
    for noise in [
        "none",
        "gaussian:0.2",
        "clipped:0.5",
        "mask:0.3",
        "salt-pepper:0.1",
        "poisson:8",
        "poisson:300",
    ] {
        failures.row(&table, noise, noise_agrees(noise.parse()?))?;
    }
    table.end()
}

/// Goes on from a snapshot if it has one, and stops for one at a step.
struct Relay {
    snapshot: Option<Snapshot>,
    until: u64,
}

impl Observer for Relay {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        if step.number < self.until {
            return ControlFlow::Continue(());
        }
        self.snapshot = Some(step.snapshot());
        ControlFlow::Break(())
    }

    fn resume(&mut self) -> Option<Snapshot> {
        self.snapshot.take()
    }
}

fn steps_agree(architecture: &Architecture, recipe: Recipe, bound: f32) -> Result<Vec<String>> {
    let (source, settings) =
        (Made(architecture), Settings { recipe, budget: Budget::Steps(STEPS), seed: 1 });
    let run = |device: Device, snapshot: &Option<Snapshot>, until| {
        let (mut network, mut relay) =
            (Network::new(architecture.clone(), 1), Relay { snapshot: snapshot.clone(), until });
        device.train(&mut network, &Task::custom(&source), &settings, &mut relay)?;
        anyhow::Ok((network.parameters().to_vec(), relay.snapshot))
    };
    let (start, shared) = run(Device::Cpu, &None, SHARED_STEPS)?;
    let (expected, found) =
        (run(Device::LaggingCpu, &shared, STEPS)?.0, run(Device::Cuda, &shared, STEPS)?.0);
    let halfway = run(Device::Cuda, &shared, SHARED_STEPS + 7)?.1;
    ensure!(
        run(Device::Cuda, &halfway, STEPS)?.0 == found,
        "a resumed run ends with other weights"
    );
    let distance =
        |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
    Ok(vec![within(distance(&found, &expected) / distance(&expected, &start), bound)?])
}

/// A network that gives back its input has the noise's mean square for a loss.
fn noise_agrees(noise: Noise) -> Result<Vec<String>> {
    const WIDTH: usize = 30;
    let identity =
        (0..(WIDTH + 1) * WIDTH).map(|at| f32::from(at % (WIDTH + 1) == 0 && at < WIDTH * WIDTH));
    let architecture = model(&format!("dense:{WIDTH},{WIDTH}"), [1; 3], Loss::Squared)?;
    let network = Network::with_parameters(architecture, identity.collect())?;
    let bytes = examples(Shape::flat(WIDTH), 500)?;
    let floats = Examples::from_floats(bytes.shape(), bytes.values(0..bytes.count())?)?;
    let recipe =
        Recipe { method: Method::Gradient(Config::sgd(0.0)), batch: 500, ..Recipe::classic() };
    let settings = Settings { recipe, budget: Budget::Steps(12), seed: 1 };
    let losses = |device: Device, examples| {
        let mut losses = Vec::new();
        let mut observer = |step: &Step| {
            losses.push(step.loss);
            ControlFlow::Continue(())
        };
        device.train(
            &mut network.clone(),
            &Task::denoise(examples, noise),
            &settings,
            &mut observer,
        )?;
        anyhow::Ok(losses)
    };
    let found = losses(Device::Cuda, &bytes)?;
    ensure!(
        noise == Noise::None
            || found.windows(2).all(|pair| (pair[0] - pair[1]).abs() > 1e-6 * pair[0]),
        "two batches had the same noise"
    );
    ensure!(found == losses(Device::Cuda, &floats)?, "bytes and floats give other losses");
    let [found, expected] =
        [found, losses(Device::Cpu, &bytes)?].map(|losses| losses.iter().sum::<f32>());
    Ok(vec![within((found - expected).abs() / expected.max(1e-9), 0.03)?])
}
