//! The averaged network that a self-taught [`Source`] follows.

use crate::{Error, Source};
use limpid_models::Network;
use serde::{Deserialize, Serialize};

/// The share of the mean that a step replaces.
const PACE: f32 = 0.02;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Teacher {
    mean: Vec<f32>,
    /// Rounds begun.
    rounds: u32,
    /// The mean as the source last saw it.
    shown: Vec<f32>,
}

impl Teacher {
    /// Takes in the network's weights, and shows their mean to `source` if a round begins.
    pub(crate) fn advance(
        &mut self,
        network: &Network,
        source: &dyn Source,
        spent: f64,
    ) -> Result<(), Error> {
        if self.mean.is_empty() {
            self.mean = network.parameters().to_vec();
        }
        for (mean, weight) in self.mean.iter_mut().zip(network.parameters()) {
            *mean += PACE * (weight - *mean);
        }
        let rounds = (spent * f64::from(source.rounds())) as u32 + 1;
        if rounds > self.rounds {
            self.rounds = rounds;
            self.shown.clone_from(&self.mean);
            self.show(network, source)?;
        }
        Ok(())
    }

    /// Brings `source` to the current round.
    pub(crate) fn show(&self, network: &Network, source: &dyn Source) -> Result<(), Error> {
        source
            .follow(&Network::with_parameters(network.architecture().clone(), self.shown.clone())?)
    }
}
