//! One update of the weights: a [`Method`] at work.

use crate::{Error, Method, Rate};
use limpid_models::{Activation, Architecture, Batch, Engine, Layer, Loss, Network};
use limpid_optim::saosa::{AutoEncoder, Published, PublishedState, Sample, Saosa, SaosaState};
use limpid_optim::{Block, Optimizer, State};
use rand::Rng;
use serde::{Deserialize, Serialize};

#[derive(Debug)]
pub(crate) struct Learner {
    pub engine: Engine,
    rule: Rule,
    gradient: Vec<f32>,
}

#[derive(Debug)]
enum Rule {
    Gradient(Optimizer),
    Saosa(Saosa),
    Published(Box<Published>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum RuleState {
    Gradient(State),
    Saosa(SaosaState),
    Published(Box<PublishedState>),
}

impl Learner {
    pub(crate) fn new(method: Method, architecture: &Architecture) -> Result<Self, Error> {
        let blocks: Vec<_> = architecture
            .layers()
            .iter()
            .map(Layer::matrix)
            .map(|(rows, columns)| Block { rows, columns })
            .collect();
        let rule = match method {
            Method::Gradient(config) => Rule::Gradient(Optimizer::new(config, &blocks)?),
            Method::Saosa => Rule::Saosa(Saosa::new(&blocks)?),
            Method::PublishedSaosa(config) => {
                Rule::Published(Box::new(Published::new(config, auto_encoder(architecture)?)?))
            }
        };
        Ok(Self {
            engine: Engine::new(architecture),
            rule,
            gradient: vec![0.0; architecture.parameter_count()],
        })
    }

    /// Learns from `batch` at `factor` times the full rate, and writes each example's loss.
    pub(crate) fn learn(
        &mut self,
        network: &mut Network,
        batch: &dyn Batch,
        factor: f32,
        rng: &mut impl Rng,
        losses: &mut [f32],
    ) -> Result<(), Error> {
        let Self { engine, rule, gradient } = self;
        match rule {
            Rule::Gradient(optimizer) => {
                engine.gradient(network, batch, losses, gradient)?;
                optimizer.step(network.parameters_mut(), gradient, factor)?;
            }
            Rule::Saosa(saosa) => {
                if saosa.wants_samples() {
                    let probes = engine.probe(network, batch, rng.next_u64())?;
                    let samples: Vec<_> = probes
                        .iter()
                        .map(|probe| Sample {
                            inputs: &probe.inputs,
                            sensitivity: &probe.sensitivity,
                        })
                        .collect();
                    saosa.observe(&samples)?;
                }
                engine.gradient(network, batch, losses, gradient)?;
                saosa.step(network.parameters_mut(), gradient, mean(losses), factor)?;
            }
            Rule::Published(rule) => {
                let (mut input, mut target) =
                    (vec![0.0; batch.widths().0], vec![0.0; batch.widths().1]);
                for (position, loss) in losses.iter_mut().enumerate() {
                    batch.write(position, &mut input, &mut target);
                    *loss = rule.step(network.parameters_mut(), &input, &target)?;
                }
            }
        }
        Ok(())
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn gpu_rule(&mut self) -> &mut dyn limpid_optim::GpuRule {
        match &mut self.rule {
            Rule::Gradient(rule) => rule,
            Rule::Saosa(rule) => rule,
            Rule::Published(rule) => rule.as_mut(),
        }
    }

    pub(crate) fn state(&self) -> RuleState {
        match &self.rule {
            Rule::Gradient(rule) => RuleState::Gradient(rule.state().clone()),
            Rule::Saosa(rule) => RuleState::Saosa(rule.state().clone()),
            Rule::Published(rule) => RuleState::Published(Box::new(rule.state().clone())),
        }
    }

    pub(crate) fn restore(&mut self, state: RuleState) -> Result<(), Error> {
        match (&mut self.rule, state) {
            (Rule::Gradient(rule), RuleState::Gradient(state)) => Ok(rule.restore(state)?),
            (Rule::Saosa(rule), RuleState::Saosa(state)) => Ok(rule.restore(state)?),
            (Rule::Published(rule), RuleState::Published(state)) => Ok(rule.restore(*state)?),
            _ => Err(Error::OtherSnapshot),
        }
    }

    pub(crate) fn rates(&self) -> Vec<Rate> {
        match &self.rule {
            Rule::Gradient(_) => Vec::new(),
            Rule::Saosa(saosa) => saosa
                .state()
                .layers
                .iter()
                .map(|layer| Rate { rate: layer.rate, c: layer.c })
                .collect(),
            Rule::Published(rule) => {
                let state = rule.state();
                let layers = [
                    (&state.hidden_rates, &state.hidden_c),
                    (&state.output_rates, &state.output_c),
                ];
                layers.map(|(rates, c)| Rate { rate: mean(rates), c: mean(c) }).to_vec()
            }
        }
    }
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

fn auto_encoder(architecture: &Architecture) -> Result<AutoEncoder, Error> {
    let output_activation = match architecture.loss() {
        Loss::SigmoidSquared => Activation::Sigmoid,
        Loss::Squared => Activation::Identity,
        Loss::CrossEntropy | Loss::Softmax => return Err(Error::NotForPublishedSaosa),
    };
    match *architecture.layers() {
        [
            Layer::Dense { inputs, units: hidden, activation },
            Layer::Dense { units: outputs, activation: Activation::Identity, .. },
        ] => Ok(AutoEncoder {
            inputs,
            hidden,
            outputs,
            hidden_activation: activation,
            output_activation,
        }),
        _ => Err(Error::NotForPublishedSaosa),
    }
}
