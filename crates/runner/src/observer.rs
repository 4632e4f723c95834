//! Watching a run from outside.

use crate::train::Run;
use crate::{Error, Snapshot, Summary};
use limpid_models::Network;
use std::ops::ControlFlow;
use std::time::Duration;

/// Is told of each step, for progress and curves. Closures are observers.
pub trait Observer: Send {
    /// `Break` ends the run early.
    fn observe(&mut self, step: &Step) -> ControlFlow<()>;

    /// Is asked once as each run starts. Given a snapshot, the run goes on from there.
    fn resume(&mut self) -> Option<Snapshot> {
        None
    }
}

impl<F: FnMut(&Step) -> ControlFlow<()> + Send> Observer for F {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        self(step)
    }
}

/// Observes nothing.
impl Observer for () {
    fn observe(&mut self, _: &Step) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// A batch that has just been learnt.
#[derive(Debug)]
pub struct Step<'a> {
    /// Batches so far, this one included.
    pub number: u64,
    /// The share of the budget that is gone. It is 1 at the last step.
    pub spent: f64,
    /// Training time so far, as [`Summary::elapsed`] counts it.
    pub elapsed: Duration,
    /// The examples drawn.
    pub drawn: &'a [usize],
    /// Their mean loss, from before the update.
    pub loss: f32,
    /// Whether the detector reset the pods.
    pub reset: bool,
    /// The network as it now is.
    pub network: &'a Network,
    /// The later batches that `network` has already learnt. That is none on the CPU. A GPU gives
    /// its weights back after each round of up to 32 batches, and after the last batch.
    pub ahead: u64,
    pub(crate) run: &'a Run<'a>,
}

impl Step<'_> {
    /// The rates that SAOSA chose for each layer. Empty for the other methods. A GPU's are those
    /// of the latest batch that was sent to it, up to 63 batches on.
    pub fn rates(&self) -> Vec<Rate> {
        self.run.rates().unwrap_or_default()
    }

    /// A copy of the run as it now is. If a GPU has failed, it is the run's [`ending`](Self::ending).
    pub fn snapshot(&self) -> Snapshot {
        self.try_snapshot().unwrap_or_else(|_| self.ending())
    }

    /// A copy of the run as it now is, or why a GPU could not give its part.
    pub fn try_snapshot(&self) -> Result<Snapshot, Error> {
        let state = (self.spent < 1.0).then(|| self.run.state()).transpose()?;
        Ok(Snapshot { summary: self.run.summary, state, ..self.ending() })
    }

    /// A snapshot that ends the run with the network as it now is. It copies only the weights.
    pub fn ending(&self) -> Snapshot {
        let summary = Summary { steps: self.number + self.ahead, ..self.run.summary };
        Snapshot { parameters: self.network.parameters().to_vec(), summary, state: None }
    }
}

/// What SAOSA chose for one layer, as means over its neurons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// The published rule's `eta`, or the share of its full step that the batch form took.
    pub rate: f32,
    /// The term that bounds the rate. The batch form's is relative to the layer's mean curvature.
    pub c: f32,
}
