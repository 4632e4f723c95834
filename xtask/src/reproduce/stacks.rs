//! Stacked denoising auto-encoders as classifiers.

use super::outcome::spread;
use super::output::escape;
use super::plan::Plan;
use super::progress::run_cost;
use super::saosa::DECAY;
use super::{Experiment, Lab};
use crate::datasets::Dataset;
use anyhow::Result;
use limpid_data::Noise;
use limpid_models::{Activation, Architecture, Loss, Network};
use limpid_optim::Config;
use limpid_runner::{Budget, Method, Recipe, Settings, Stack, Task};
use serde_json::json;
use std::time::Instant;

const WIDTHS: [usize; 2] = [256, 128];
const NOISE: Noise = Noise::Mask(0.2);
/// Chosen on the validation sets of MNIST and HAPT, where it beat the default recipe.
const FINE_TUNING_RATE: f32 = 0.003;

pub(super) struct Stacks<'a>(pub &'a [Dataset]);

/// The settings for pretraining and for fine-tuning, and the cost of both.
fn stages(set: &Dataset, plan: &Plan, seed: u64) -> Result<([Settings; 2], f64)> {
    let widths = [set.train.examples().shape().values(), WIDTHS[0], WIDTHS[1], set.classes()];
    let architecture = Architecture::dense(&widths, Activation::Sigmoid, Loss::Softmax)?;
    let adam = Recipe {
        method: Method::Gradient(Config::adam(FINE_TUNING_RATE)),
        schedule: DECAY,
        ..Recipe::classic()
    };
    let [pretraining, fine_tuning] = plan.stack_steps.map(Budget::Steps);
    let stages = [(Recipe::fast(&architecture), pretraining), (adam, fine_tuning)]
        .map(|(recipe, budget)| Settings { recipe, budget, seed });
    Ok((
        stages,
        stages.iter().map(|stage| run_cost(&architecture, &stage.recipe, stage.budget)).sum(),
    ))
}

/// Nothing is chosen here, so the validation rows are trained on too.
fn accuracy(lab: &mut Lab, set: &Dataset, seed: u64) -> Result<f64> {
    let ([pretraining, fine_tuning], cost) = stages(set, lab.plan, seed)?;
    let rows = set.train.joined(&set.validation)?;
    let stack = Stack { widths: WIDTHS.to_vec(), activation: Activation::Sigmoid, noise: NOISE };
    let mut classifier = Network::classifier(
        &stack.pretrain_on(lab.plan.device(), rows.examples(), &pretraining, &mut ())?,
        set.classes(),
        seed,
    )?;
    lab.plan.device().train(
        &mut classifier,
        &Task::classify(&rows, NOISE),
        &fine_tuning,
        &mut lab.progress.follow(cost),
    )?;
    Ok(100.0 * Task::accuracy(&classifier, &set.test)?)
}

impl Experiment for Stacks<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        self.0.iter().flat_map(|set| stages(set, plan, 0)).map(|(_, cost)| cost).sum::<f64>()
            * plan.seeds as f64
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        let [pretraining, fine_tuning] = lab.plan.stack_steps;
        lab.output.text("## Stacked auto-encoders");
        lab.output.text(&format!(
            "Sigmoid layers of {} and {} units learn one after the other by the default recipe, for {pretraining} batches each. \
             A softmax head and {fine_tuning} batches of fine-tuning with Adam follow. A fifth of the inputs are masked \
             throughout, and the validation rows are trained on too.",
            WIDTHS[0], WIDTHS[1]
        ));
        let (mut rows, mut records) = (Vec::new(), Vec::new());
        for set in self.0 {
            lab.progress.announce(&format!("{}: a stacked auto-encoder", set.name));
            let (mut accuracies, mut seconds) = (Vec::new(), Vec::new());
            for seed in 1..=lab.plan.seeds {
                let started = Instant::now();
                accuracies.push(accuracy(lab, set, seed)?);
                seconds.push(started.elapsed().as_secs_f64());
            }
            rows.push(vec![escape(&set.name), spread(&accuracies, 2), spread(&seconds, 1)]);
            records.push(json!({"data": set.name, "accuracies": accuracies, "seconds": seconds}));
        }
        lab.output.table(&["Data set", "Test accuracy, %", "Seconds"], rows);
        lab.output.record("stacks", &records)
    }
}
