//! Losses and gradients.

mod fused;
mod layered;
mod layout;
mod loss;
mod views;

pub(super) use layered::Layered;

use super::Model;
use super::batch::Batch;
use super::driver::{Error, Launch, Span, Stream};
use fused::Fused;

/// Copies of a gradient, one after another, whose sum is the batch's.
#[derive(Debug)]
pub(super) struct Parts {
    pub values: Span,
    pub count: usize,
}

#[derive(Debug)]
pub(super) struct Engine {
    kind: Kind,
    pub parts: Parts,
}

#[derive(Debug)]
enum Kind {
    Fused(Fused),
    Layered(Layered),
}

impl Engine {
    pub(super) fn new(
        stream: &Stream,
        model: &Model,
        parameters: &Span,
        batch: usize,
    ) -> Result<Self, Error> {
        let (count, kind) = match Fused::new(stream, model, parameters, batch)? {
            Some(fused) => (fused.blocks, Kind::Fused(fused)),
            None => {
                let layered = Layered::new(stream, model, parameters, batch)?;
                (layered.worthwhile_parts(), Kind::Layered(layered))
            }
        };
        Ok(Self { kind, parts: Parts { values: stream.scratch(count * parameters.len())?, count } })
    }

    pub(super) fn is_fused(&self) -> bool {
        matches!(self.kind, Kind::Fused(_))
    }

    /// Writes the batch's losses, and the parts of their mean's gradient.
    pub(super) fn gradient(&self, batch: &Batch) -> Vec<Launch> {
        match &self.kind {
            Kind::Fused(fused) => vec![fused.gradient(batch, &self.parts)],
            Kind::Layered(layered) => layered.gradient(batch, &self.parts),
        }
    }
}
