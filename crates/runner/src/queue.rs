//! Batches that are sent ahead, so that a device never waits for the loop.
//!
//! They go in rounds. While the device learns one, the loop is told of the one before, and then
//! draws the one after.

use crate::learner::Learner;
use crate::task::Drawn;
use crate::{Error, Generator, Recipe, Sampler, Summary, Task};
use limpid_models::{Architecture, Batch, Network};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

/// Batches in a round. The short one is for losses or weights that decide what is drawn.
const SHORT_ROUND: u64 = 8;
const LONG_ROUND: u64 = 32;
/// The most multiplications in a round's forward passes, which keeps a run quick to stop.
const ROUND_WORK: f64 = 1e11;
/// So brief a pause is not worth asking the device whether it worked throughout.
const BRIEF: Duration = Duration::from_micros(20);

/// Learns in its own time, on its own copy of the network.
pub(crate) trait Worker: std::fmt::Debug {
    /// Queues an update at `factor` times the full rate.
    fn learn(&mut self, batch: &Drawn, factor: f32, rng: &mut Generator) -> Result<(), Error>;
    fn end_round(&mut self) -> Result<(), Error>;
    /// Waits for the oldest round, and gives its losses and the parameters after it.
    fn collect(&mut self) -> Result<(Vec<f32>, Vec<f32>), Error>;
    /// Waits for all rounds, and brings [`learner`](Self::learner) up to date.
    fn settle(&mut self) -> Result<(), Error>;
    fn learner(&self) -> &Learner;
    fn is_busy(&self) -> bool;
}

/// Batches that were sent together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    drawn: Vec<usize>,
    /// These two are empty until the round is collected.
    losses: Vec<f32>,
    pub parameters: Vec<f32>,
    /// The examples that the loop has been told of.
    told: usize,
}

impl Round {
    fn untold(&self) -> usize {
        self.drawn.len() - self.told
    }

    /// Whether this, read from a snapshot, can be told to such a run.
    pub(crate) fn fits(&self, network: &Network, task: &Task, batch: usize) -> bool {
        self.parameters.len() == network.parameters().len()
            && self.losses.len() == self.drawn.len()
            && self.told < self.drawn.len()
            && [self.told, self.drawn.len()].iter().all(|len| len.is_multiple_of(batch))
            && self.drawn.iter().all(|&index| index < task.count())
    }
}

#[derive(Debug)]
pub(crate) struct Queue {
    pub worker: Box<dyn Worker>,
    pub rounds: VecDeque<Round>,
    pub batch: usize,
    /// The last step whose time has been estimated.
    estimated: u64,
}

impl Queue {
    pub(crate) fn new(worker: Box<dyn Worker>, rounds: VecDeque<Round>, batch: usize) -> Self {
        Self { worker, rounds, batch, estimated: 0 }
    }

    /// How long the device worked in a `pause` of the loop. If it ran out of work, that is estimated
    /// from the steps that it had left and the pace of those `done`.
    pub(crate) fn worked_during(&mut self, pause: Duration, done: Summary) -> Duration {
        if pause < BRIEF || self.worker.is_busy() {
            return pause;
        }
        let (known, sent) = (done.steps + self.ahead(), done.steps + self.waiting());
        let left = sent - known.max(std::mem::replace(&mut self.estimated, sent));
        pause.min(done.elapsed.mul_f64(left as f64 / done.steps as f64))
    }

    /// Whether to draw another round before the next batch is told.
    pub(crate) fn has_room(&self) -> bool {
        self.rounds.len() < 2 && self.rounds.iter().all(|round| round.told == 0)
    }

    /// The batches that were sent, and that the loop has not been told of.
    pub(crate) fn waiting(&self) -> u64 {
        untold_batches(&self.rounds, self.batch)
    }

    /// Those of them that the loop's network has learnt.
    pub(crate) fn ahead(&self) -> u64 {
        let begun = self.rounds.front().filter(|round| round.told > 0);
        begun.map_or(0, |round| (round.untold() / self.batch) as u64)
    }

    /// Ends the round in which the worker was given the examples `drawn`.
    pub(crate) fn end_round(&mut self, drawn: Vec<usize>) -> Result<(), Error> {
        self.rounds.push_back(Round { drawn, ..Round::default() });
        self.worker.end_round()
    }

    /// Writes the next batch and its losses. As a round begins, `network` moves to its end.
    pub(crate) fn tell(
        &mut self,
        network: &mut Network,
        drawn: &mut [usize],
        losses: &mut [f32],
    ) -> Result<(), Error> {
        self.collect(1)?;
        let round = &mut self.rounds[0];
        if round.told == 0 {
            network.parameters_mut().copy_from_slice(&round.parameters);
        }
        drawn.copy_from_slice(&round.drawn[round.told..][..self.batch]);
        losses.copy_from_slice(&round.losses[round.told..][..self.batch]);
        round.told += self.batch;
        if round.untold() == 0 {
            self.rounds.pop_front();
        }
        Ok(())
    }

    /// Waits for everything, so that the rounds and the worker's learner hold the whole state.
    pub(crate) fn settle(&mut self) -> Result<(), Error> {
        self.collect(usize::MAX).and_then(|()| self.worker.settle())
    }

    fn collect(&mut self, rounds: usize) -> Result<(), Error> {
        for round in self.rounds.iter_mut().take(rounds).filter(|round| round.losses.is_empty()) {
            (round.losses, round.parameters) = self.worker.collect()?;
        }
        Ok(())
    }
}

/// The batches of `rounds` that the loop has not been told of.
pub(crate) fn untold_batches(rounds: &VecDeque<Round>, batch: usize) -> u64 {
    (rounds.iter().map(Round::untold).sum::<usize>() / batch) as u64
}

/// The batches in a whole round: a power of two.
pub(crate) fn round_len(architecture: &Architecture, task: &Task, recipe: &Recipe) -> u64 {
    let fed_back = matches!(recipe.sampler, Sampler::Pods { .. }) || task.self_taught().is_some();
    let work = |layer: &limpid_models::Layer| {
        layer.parameter_count() as f64 * (layer.input().height * layer.input().width) as f64
    };
    let work = architecture.layers().iter().map(work).sum::<f64>() * recipe.batch as f64;
    1 << ((ROUND_WORK / work) as u64)
        .clamp(1, if fed_back { SHORT_ROUND } else { LONG_ROUND })
        .ilog2()
}

/// A worker that learns at once on the CPU, and keeps the results back as a GPU would.
#[derive(Debug)]
pub(crate) struct Lagging {
    learner: Learner,
    network: Network,
    losses: Vec<f32>,
    rounds: VecDeque<(Vec<f32>, Vec<f32>)>,
}

impl Lagging {
    pub(crate) fn new(learner: Learner, network: &Network) -> Self {
        Self { learner, network: network.clone(), losses: Vec::new(), rounds: VecDeque::new() }
    }
}

impl Worker for Lagging {
    fn learn(&mut self, batch: &Drawn, factor: f32, rng: &mut Generator) -> Result<(), Error> {
        let start = self.losses.len();
        self.losses.resize(start + batch.count(), 0.0);
        self.learner.learn(&mut self.network, batch, factor, rng, &mut self.losses[start..])
    }

    fn end_round(&mut self) -> Result<(), Error> {
        self.rounds
            .push_back((std::mem::take(&mut self.losses), self.network.parameters().to_vec()));
        Ok(())
    }

    fn collect(&mut self) -> Result<(Vec<f32>, Vec<f32>), Error> {
        Ok(self.rounds.pop_front().expect("a round has ended"))
    }

    fn settle(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn learner(&self) -> &Learner {
        &self.learner
    }

    fn is_busy(&self) -> bool {
        false
    }
}
