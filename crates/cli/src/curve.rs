//! The loss over a run, in bounded memory.

use limpid_runner::Step;
use serde::{Deserialize, Serialize};

const MOST_POINTS: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Curve {
    pub steps: u64,
    /// The mean loss of each span of steps. The last span may be short.
    pub losses: Vec<f32>,
    /// The spans in which the detector reset the pods.
    pub resets: Vec<usize>,
    /// A span is two to this power long.
    doublings: u8,
}

impl Curve {
    pub(crate) const EXPLODED: &str =
        "training diverged: the loss ended far above where it began; lower --rate";

    /// Whether the last tenth of the run did far worse than the untrained network.
    pub(crate) fn exploded(&self) -> bool {
        let last = &self.losses[self.losses.len() * 9 / 10..];
        // One step may be a hard batch.
        last.len() > 1
            && self.losses[0] > 0.0
            && last.iter().all(|&loss| loss > 4.0 * self.losses[0])
    }

    pub(crate) fn span(&self) -> u64 {
        1 << self.doublings.min(63)
    }

    pub(crate) fn add(&mut self, step: &Step) {
        if self.losses.len() == MOST_POINTS && self.steps.is_multiple_of(self.span()) {
            self.losses =
                self.losses.chunks(2).map(|pair| pair.iter().sum::<f32>() / 2.0).collect();
            self.resets.iter_mut().for_each(|span| *span /= 2);
            self.doublings += 1;
        }
        let earlier = self.steps % self.span();
        match self.losses.last_mut() {
            Some(mean) if earlier > 0 => *mean += (step.loss - *mean) / (earlier + 1) as f32,
            _ => self.losses.push(step.loss),
        }
        self.steps += 1;
        self.resets.extend(step.reset.then_some(self.losses.len() - 1));
        self.resets.dedup();
    }
}
