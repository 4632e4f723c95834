//! How long each kind of run is.

use limpid_runner::Device;
use serde::Serialize;

/// The paper's 100 epochs, in batches of 128.
pub(crate) const PAPER_STEPS: u64 = 46_875;

#[derive(Serialize)]
pub(super) struct Plan {
    pub shortened: bool,
    /// The GPU that trains, if one does.
    pub gpu: Option<&'static str>,
    /// Seeds count from 1.
    pub seeds: u64,
    /// Points on each curve.
    pub points: u32,
    /// Batches of 128 for the BBTADD paper's figures.
    pub paper_steps: u64,
    /// Batches of 128 for our additions to them.
    pub addition_steps: u64,
    /// Updates in a run that takes one example at a time.
    pub single_steps: u64,
    /// The budgets at which the default recipe is tried, and its least number of seeds.
    pub recipe_steps: Vec<u64>,
    pub recipe_seeds: u64,
    /// Batches of 128 for a dense auto-encoder, or for fine-tuning it.
    pub dense_steps: u64,
    /// Learning rates in each decade of a baseline's grid.
    pub rates_per_decade: i32,
    /// Seconds for each dense run at equal time.
    pub race_seconds: f64,
    /// Batches of 128 for each layer of a stack, and for fine-tuning it.
    pub stack_steps: [u64; 2],
    pub stability_seeds: u64,
}

impl Plan {
    pub(super) fn full(seeds: u64) -> Self {
        Self {
            shortened: false,
            gpu: None,
            seeds,
            points: 30,
            paper_steps: PAPER_STEPS,
            addition_steps: 5000,
            single_steps: 20_480,
            recipe_steps: vec![1000, 2000, 3000, 4000],
            recipe_seeds: 5,
            dense_steps: 500,
            rates_per_decade: 4,
            race_seconds: 1.0,
            stack_steps: [300, 6000],
            stability_seeds: 20,
        }
    }

    pub(super) fn short(seeds: u64) -> Self {
        Self {
            shortened: true,
            points: 12,
            paper_steps: 2000,
            addition_steps: 1000,
            single_steps: 10_240,
            recipe_steps: vec![4000],
            recipe_seeds: 1,
            dense_steps: 300,
            rates_per_decade: 3,
            stack_steps: [150, 6000],
            stability_seeds: 2,
            ..Self::full(seeds)
        }
    }

    pub(super) fn device(&self) -> Device {
        if self.gpu.is_some() { Device::Cuda } else { Device::Cpu }
    }

    /// The small print of a figure.
    pub(super) fn note(&self, facts: &str) -> String {
        if self.shortened {
            format!("Shortened run; --full gives the whole one. {facts}")
        } else {
            facts.to_owned()
        }
    }
}
