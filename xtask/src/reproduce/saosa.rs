//! SAOSA beside constant rates and the family of optimizers, on one data set.

use super::outcome::{Outcome, Run, mean, spread};
use super::output::escape;
use super::plan::Plan;
use super::progress::run_cost;
use super::trial::{Trial, run_all, total_cost};
use super::verdict::Verdict;
use super::{Experiment, Lab};
use crate::datasets::Dataset;
use crate::figures::{Line, Plot};
use anyhow::Result;
use limpid_data::Noise;
use limpid_models::{Activation, Architecture, Loss, Network};
use limpid_optim::saosa::{PublishedConfig, Reading};
use limpid_optim::{Config, Decay, Schedule};
use limpid_runner::{Budget, Method, Recipe, Settings, Task, Updates};
use serde_json::json;

pub(super) const HIDDEN: usize = 64;
pub(super) const DECAY: Schedule = Schedule { warmup_steps: 0, decay: Decay::Linear };

/// A sigmoid auto-encoder on `set`, whose rate is to be chosen on the validation rows.
pub(super) fn dense_trial<'a>(set: &'a Dataset, plan: &Plan) -> Result<Trial<'a>> {
    let width = set.train.examples().shape().values();
    let [train, validation, test] = [&set.train, &set.validation, &set.test]
        .map(|part| Task::denoise(part.examples(), Noise::None));
    Ok(Trial {
        label: String::new(),
        architecture: Architecture::dense(
            &[width, HIDDEN, width],
            Activation::Sigmoid,
            Loss::SigmoidSquared,
        )?,
        train,
        test,
        recipe: Recipe::classic(),
        budget: Budget::Steps(plan.dense_steps),
        seeds: plan.seeds,
        validation: Some(validation),
    })
}

pub(super) struct Comparison<'a> {
    set: &'a Dataset,
    /// The set's place among all of them, which names its files.
    place: usize,
    /// One example at a time: the published rule in both readings, then the best constant rate.
    singly: [Trial<'a>; 3],
    /// In batches: our SAOSA with and without decay, SGD likewise, Adam likewise, then the rest.
    batched: Vec<Trial<'a>>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(set: &'a Dataset, place: usize, plan: &Plan) -> Result<Self> {
        let base = dense_trial(set, plan)?;
        let trial = |label: &str, method, schedule| Trial {
            validation: base.validation.filter(|_| matches!(method, Method::Gradient(_))),
            ..base.with(label, Recipe { method, schedule, ..Recipe::classic() })
        };
        let (constant, gradient) = (Schedule::default(), Method::Gradient);
        // The loss is a mean over the outputs, so a good rate for SGD grows with their number.
        let width = base.architecture.output().values() as f32;
        let published = |reading| {
            Method::PublishedSaosa(PublishedConfig { reading, ..PublishedConfig::default() })
        };
        let singly = [
            ("SAOSA, signs corrected", published(Reading::Corrected)),
            ("SAOSA as printed", published(Reading::Printed)),
            ("SGD, constant rate", gradient(Config::sgd(0.04 * width))),
        ]
        .map(|(label, method)| {
            let trial = trial(label, method, constant);
            let recipe = Recipe { updates: Updates::PerExample, batch: 32, ..trial.recipe };
            Trial { recipe, budget: Budget::Steps(plan.single_steps.div_ceil(32)), ..trial }
        });
        let batched = vec![
            trial("Our SAOSA", Method::Saosa, DECAY),
            trial("Our SAOSA, no decay", Method::Saosa, constant),
            trial("SGD, constant rate", gradient(Config::sgd(0.7 * width)), constant),
            trial("SGD, decaying rate", gradient(Config::sgd(width)), DECAY),
            trial("Adam", gradient(Config::adam(0.01)), constant),
            trial("Adam, decaying rate", gradient(Config::adam(0.02)), DECAY),
            trial("Momentum", gradient(Config::momentum(0.07 * width)), constant),
            trial("NAG", gradient(Config::nesterov(0.07 * width)), constant),
            trial("Adagrad", gradient(Config::adagrad(0.1)), constant),
            trial("Adadelta", gradient(Config::adadelta(50.0)), constant),
            trial("RMSprop", gradient(Config::rmsprop(0.005)), constant),
            trial("Nadam", gradient(Config::nadam(0.01)), constant),
            trial("AMSGrad", gradient(Config::amsgrad(0.01)), constant),
            trial("SOAP", gradient(Config::soap(0.03)), constant),
        ];
        Ok(Self { set, place, singly, batched })
    }

    /// The same fine-tuning follows every method, so that the accuracy speaks of its features.
    fn fine_tuning(plan: &Plan, seed: u64) -> Settings {
        let recipe = Recipe {
            method: Method::Gradient(Config::adam(0.01)),
            schedule: DECAY,
            ..Recipe::classic()
        };
        Settings { recipe, budget: Budget::Steps(plan.dense_steps), seed }
    }

    fn fine_tuning_cost(&self, plan: &Plan) -> f64 {
        let settings = Self::fine_tuning(plan, 0);
        run_cost(&self.batched[0].architecture, &settings.recipe, settings.budget) / 2.0
    }

    fn accuracy(&self, lab: &mut Lab, run: &Run) -> Result<f64> {
        let mut observer = lab.progress.follow(self.fine_tuning_cost(lab.plan));
        if !run.loss.is_finite() {
            return Ok(f64::NAN);
        }
        let mut classifier =
            Network::classifier(std::slice::from_ref(&run.network), self.set.classes(), run.seed)?;
        lab.plan.device().train(
            &mut classifier,
            &Task::classify(&self.set.train, Noise::None),
            &Self::fine_tuning(lab.plan, run.seed),
            &mut observer,
        )?;
        Ok(100.0 * Task::accuracy(&classifier, &self.set.test)?)
    }

    /// Runs `trials`, and reports their curves, the first one's rates, and a table.
    fn compare(
        &self,
        lab: &mut Lab,
        kind: &str,
        how: &str,
        trials: &[Trial],
    ) -> Result<(Vec<Outcome>, Vec<f64>)> {
        let (name, file) = (&self.set.name, format!("saosa-{}-{kind}", self.place + 1));
        let outcomes = run_all(trials, lab, &format!("{name}, {how}"))?;
        let plot = Plot {
            title: &format!("{name}: reconstruction, {how}"),
            note: &lab.plan.note(&format!("A sigmoid auto-encoder with {HIDDEN} hidden units. Rates are chosen on validation data.")),
            x: "Examples",
            y: "Test squared error",
            lines: outcomes.iter().map(|outcome| outcome.line(|point| (point.examples as f64, point.loss))).collect(),
        };
        lab.output.figure(&file, &plot.svg()?)?;
        let course = |(label, layer, which): (&str, usize, usize)| Line {
            label: label.into(),
            ..outcomes[0].line(|point| (point.examples as f64, point.rates[layer][which].into()))
        };
        let plot = Plot {
            title: &format!("{name}: the course of SAOSA's rates, {how}"),
            note: &lab
                .plan
                .note(&format!("{}. Means over each layer's neurons.", outcomes[0].label)),
            x: "Examples",
            y: "Rate, and c",
            lines: [
                ("Hidden layer's rate", 0, 0),
                ("Output layer's rate", 1, 0),
                ("Hidden layer's c", 0, 1),
                ("Output layer's c", 1, 1),
            ]
            .map(course)
            .into(),
        };
        lab.output.figure(&format!("{file}-rates"), &plot.svg()?)?;

        let mut accuracies: Vec<Vec<f64>> = Vec::new();
        for outcome in &outcomes {
            accuracies.push(
                outcome.runs.iter().map(|run| self.accuracy(lab, run)).collect::<Result<_>>()?,
            );
        }
        let row = |(outcome, accuracies): (&Outcome, &Vec<f64>)| {
            vec![outcome.label.clone(), outcome.rate(), outcome.loss(), spread(accuracies, 1)]
        };
        lab.output.table(
            &["Method", "Chosen rate", "Test squared error", "Accuracy after fine-tuning, %"],
            outcomes.iter().zip(&accuracies).map(row),
        );
        lab.output.record(
            &file,
            &json!({"data": name, "outcomes": outcomes, "accuracies": accuracies}),
        )?;
        Ok((outcomes, accuracies.iter().map(|accuracies| mean(accuracies)).collect()))
    }

    fn claim_lower(&self, lab: &mut Lab, claim: &str, ours: &Outcome, baseline: &Outcome) {
        let measured = format!(
            "Test squared error {:.5} against {:.5}",
            ours.mean_loss(),
            baseline.mean_loss()
        );
        lab.output.claim(
            &format!("{claim}, on {}", escape(&self.set.name)),
            &measured,
            Verdict::lower(ours, baseline, |run| run.loss).0,
        );
    }
}

impl Experiment for Comparison<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        let runs = (self.singly.len() + self.batched.len()) as u64 * plan.seeds;
        total_cost(self.singly.iter().chain(&self.batched), plan)
            + self.fine_tuning_cost(plan) * runs as f64
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        let name = escape(&self.set.name);
        lab.output.text(&format!("## SAOSA on {name}"));
        lab.output.text(&format!(
            "### The paper's rule\n\n{} steps of one example each. For the accuracy, every encoder then gets a softmax head \
             and the same fine-tuning: {} batches with Adam.",
            lab.plan.single_steps, lab.plan.dense_steps
        ));
        let (singly, accuracies) =
            self.compare(lab, "published", "one example at a time", &self.singly)?;
        self.claim_lower(
            lab,
            "SAOSA, signs corrected: reconstructs better than the best constant rate",
            &singly[0],
            &singly[2],
        );
        let measured = format!(
            "Accuracy {:.1}% against {:.1}%; a gain counts from 1 point",
            accuracies[0], accuracies[2]
        );
        lab.output.claim(
            &format!("SAOSA, signs corrected: classifies better than it, on {name}"),
            &measured,
            Verdict::of(accuracies[0] >= accuracies[2] + 1.0),
        );

        lab.output.text(&format!(
            "### Our extension\n\n{} batches of 128, then the same fine-tuning. A step of our SAOSA takes two to three \
             times as long as one of Adam. Its one setting was chosen on the validation rows of MNIST, HAPT, EEG and blog text. \
             SOAP has its default bases, for sides of up to 512.",
            lab.plan.dense_steps
        ));
        let (batched, _) = self.compare(lab, "batches", "in batches", &self.batched)?;
        let better = |a: usize, b: usize| {
            std::cmp::min_by(&batched[a], &batched[b], |a, b| a.grid[0].1.total_cmp(&b.grid[0].1))
        };
        self.claim_lower(
            lab,
            "Ours: SAOSA for batches beats the best SGD, constant or decaying",
            &batched[0],
            better(2, 3),
        );
        self.claim_lower(
            lab,
            "Ours: it beats the best Adam, constant or decaying",
            &batched[0],
            better(4, 5),
        );
        Ok(())
    }
}
