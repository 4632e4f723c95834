//! The optimizers, the samplers, and a network's files.

use super::{Case, Sizes, time};
use anyhow::Result;
use limpid_data::{Examples, Noise, Shape};
use limpid_models::{Loss, Network, Spec};
use limpid_optim::Config;
use limpid_runner::{Budget, Generator, Method, Recipe, Sampler, Settings, Task, train};
use limpid_store::ModelFile;
use rand::{RngExt, SeedableRng};

const WEIGHTS: Sizes = Sizes("weights", 100_000);
const STORED: Sizes = Sizes("weights", 1_000_000);
const EXAMPLES: Sizes = Sizes("examples", 60_000);

/// The inputs of the networks whose size is given in weights.
const INPUTS: usize = 500;

pub(super) fn cases() -> Vec<Case> {
    let methods = [
        ("SGD", Method::Gradient(Config::sgd(0.01))),
        ("momentum", Method::Gradient(Config::momentum(0.01))),
        ("Nesterov", Method::Gradient(Config::nesterov(0.01))),
        ("AdaGrad", Method::Gradient(Config::adagrad(0.01))),
        ("AdaDelta", Method::Gradient(Config::adadelta(1.0))),
        ("RMSProp", Method::Gradient(Config::rmsprop(0.001))),
        ("Adam", Method::Gradient(Config::adam(0.001))),
        ("AdamW", Method::Gradient(Config::adamw(0.001))),
        ("Nadam", Method::Gradient(Config::nadam(0.001))),
        ("AMSGrad", Method::Gradient(Config::amsgrad(0.001))),
        ("SOAP", Method::Gradient(Config::soap(0.001))),
        ("SAOSA", Method::Saosa),
        ("published SAOSA", Method::PublishedSaosa(Default::default())),
    ];
    let methods = methods.map(|(name, method)| {
        WEIGHTS.case(&format!("100 steps of {name}"), move |weights| {
            let recipe = Recipe { method, ..Recipe::classic() };
            learn(&with_weights(weights)?, 1000, recipe, 100)
        })
    });
    let pods = Recipe::bbtadd().sampler;
    let samplers = [("epochs", Sampler::Epochs), ("uniform", Sampler::Uniform), ("pods", pods)];
    let samplers = samplers.map(|(name, sampler)| {
        EXAMPLES.case(&format!("1,000 steps drawn by {name}"), move |examples| {
            learn(&dense(32, 16)?, examples, Recipe { sampler, ..Recipe::classic() }, 1000)
        })
    });
    let file = |weights| {
        let file = ModelFile::new("bench", &())?.with_network("dense", with_weights(weights)?);
        anyhow::Ok((file, tempfile::NamedTempFile::new()?.into_temp_path()))
    };
    let files = [
        STORED.case("Save a model", move |weights| {
            let (file, path) = file(weights)?;
            time(|| file.save(&path))
        }),
        STORED.case("Load a model", move |weights| {
            let (file, path) = file(weights)?;
            file.save(&path)?;
            time(|| ModelFile::load(&path))
        }),
        STORED.case("Export to ONNX", |weights| {
            let network = with_weights(weights)?;
            time(|| limpid_onnx::network(&network))
        }),
    ];
    methods.into_iter().chain(samplers).chain(files).collect()
}

fn dense(inputs: usize, hidden: usize) -> Result<Network> {
    let spec = Spec::Dense(vec![inputs, hidden, inputs]);
    Ok(Network::new(spec.architecture(Shape::flat(inputs), Loss::SigmoidSquared)?, 0))
}

fn with_weights(weights: usize) -> Result<Network> {
    dense(INPUTS, weights / INPUTS / 2)
}

fn learn(network: &Network, examples: usize, recipe: Recipe, steps: u64) -> Result<f64> {
    let (shape, mut rng) = (network.architecture().input(), Generator::seed_from_u64(0));
    let values = (0..examples * shape.values()).map(|_| rng.random()).collect();
    let examples = Examples::from_floats(shape, values)?;
    let task = Task::denoise(&examples, Noise::Clipped(0.3));
    let settings = Settings { recipe, budget: Budget::Steps(steps), seed: 0 };
    time(|| train(&mut network.clone(), &task, &settings, &mut ()))
}
