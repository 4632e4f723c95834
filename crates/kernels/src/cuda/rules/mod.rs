//! The optimizers' steps. `limpid-optim` describes each rule, and owns its state's meaning.

mod descent;
mod published;
mod saosa;
mod total;

pub use descent::{Bases, Descent, Divide};
pub use published::Published;
pub use saosa::{Sampled, Saosa};

use super::batch::Batch;
use super::driver::{Error, Launch, Span, Stream};
use super::engine::Engine;
use super::{Model, Work};

/// An update rule. Each says how its state is laid out in one list of floats.
#[derive(Clone, Debug)]
pub enum Rule {
    /// SGD, Adam, SOAP or another of their family.
    Descent(Descent),
    /// SAOSA for batches.
    Saosa(Saosa),
    /// SAOSA as published.
    Published(Published),
}

/// What a rule works on.
pub(super) struct Subject<'a> {
    pub stream: &'a Stream,
    pub model: &'a Model,
    pub batch: usize,
    pub parameters: &'a Span,
    pub state: &'a Span,
    pub gradient: &'a Span,
}

/// The kernels of one update.
#[derive(Debug)]
pub(super) enum Update {
    Descent(Engine, descent::Step),
    Saosa(Engine, saosa::Step),
    Published(published::Step),
}

impl Update {
    pub(super) fn new(rule: &Rule, subject: &Subject) -> Result<Self, Error> {
        let engine =
            || Engine::new(subject.stream, subject.model, subject.parameters, subject.batch);
        Ok(match rule {
            Rule::Descent(rule) => Self::Descent(engine()?, descent::Step::new(rule, subject)?),
            Rule::Saosa(rule) => Self::Saosa(engine()?, saosa::Step::new(*rule, subject)?),
            Rule::Published(rule) => Self::Published(published::Step::new(*rule, subject)?),
        })
    }

    pub(super) fn engine(&self) -> Option<&Engine> {
        match self {
            Self::Descent(engine, _) | Self::Saosa(engine, _) => Some(engine),
            Self::Published(_) => None,
        }
    }

    /// With [`Work::on_host`], they end by writing `gradient`.
    pub(super) fn launches(&self, batch: &Batch, work: Work, gradient: &Span) -> Vec<Launch> {
        let (probe, engine) = match self {
            Self::Published(step) => return vec![step.launch(batch)],
            Self::Saosa(engine, step) if work.probe => (step.probe(batch), engine),
            Self::Descent(engine, _) | Self::Saosa(engine, _) => (Vec::new(), engine),
        };
        let step = match self {
            Self::Descent(_, step) if !work.on_host => step.launches(batch, &engine.parts),
            Self::Saosa(_, step) if !work.on_host => step.launches(batch, &engine.parts),
            _ => vec![total::keep(&engine.parts, gradient)],
        };
        [probe, engine.gradient(batch), step].concat()
    }
}
