//! The default recipe against the clock.

use super::bbtadd::{Images, LOSS_AXIS, NOISE};
use super::outcome::{Outcome, spread};
use super::output::escape;
use super::plan::Plan;
use super::saosa::{DECAY, dense_trial};
use super::trial::{Trial, run_all, total_cost};
use super::{Experiment, Lab};
use crate::datasets::Dataset;
use crate::figures::Plot;
use anyhow::{Context, Result};
use limpid_optim::Config;
use limpid_runner::{Budget, Method, Recipe, Task};
use std::time::Duration;

/// The paper's network.
pub(super) struct ForImages<'a> {
    /// The default recipe at rising budgets.
    budgets: Vec<Trial<'a>>,
    /// Its rivals, at the last of those.
    rivals: [Trial<'a>; 3],
}

impl<'a> ForImages<'a> {
    pub(super) fn new(images: &Images<'a>, plan: &Plan) -> Self {
        let fast = Recipe::fast(&images.architecture);
        let at_budget = |&steps: &u64| Trial {
            seeds: plan.seeds.max(plan.recipe_seeds),
            ..images.classic(steps, plan).with(&format!("Default recipe, {steps} steps"), fast)
        };
        let longest = at_budget(plan.recipe_steps.last().unwrap_or(&1));
        let [train, validation] = [&images.split.train, &images.split.validation]
            .map(|part| Task::denoise(part.examples(), NOISE));
        let rivals = [
            longest
                .with("The same with pods", Recipe { sampler: Recipe::bbtadd().sampler, ..fast }),
            longest.with(
                "The same with our SAOSA",
                Recipe { method: Method::Saosa, schedule: DECAY, ..fast },
            ),
            Trial {
                train,
                validation: Some(validation),
                ..longest.with(
                    "The same with tuned Adam",
                    Recipe { method: Method::Gradient(Config::adam(0.01)), ..fast },
                )
            },
        ];
        Self { budgets: plan.recipe_steps.iter().map(at_budget).collect(), rivals }
    }
}

impl Experiment for ForImages<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        total_cost(self.budgets.iter().chain(&self.rivals), plan)
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        lab.output.text("## The default recipe on the paper's network");
        let classic = lab.classic.clone().context("the classic run comes first")?;
        let mut outcomes = run_all(&self.budgets, lab, "Default recipe")?;
        let medians = |outcome: &Outcome| {
            (median(outcome.each(|run| run.loss)), median(outcome.each(|run| run.seconds)))
        };
        let (goal, classic_seconds) = medians(&classic);
        lab.output.text(&match outcomes.iter().map(medians).find(|&(loss, _)| loss <= goal) {
            Some((_, seconds)) => format!(
                "The classic run ends at a test loss of {goal:.4} after {classic_seconds:.1} s. \
                 Of the budgets below, the first that does as well takes **{seconds:.1} s**. All are medians over the seeds."
            ),
            None => format!("No budget below reaches the classic run's median test loss of {goal:.4}."),
        });
        outcomes.extend(run_all(&self.rivals, lab, "Default recipe")?);
        let shown = std::iter::once(&classic).chain(&outcomes[self.budgets.len() - 1..]);
        let plot = Plot {
            title: "Test loss against time",
            note: &lab
                .plan
                .note("The default recipe is SOAP on batches of 32, with a decaying rate."),
            x: "Seconds of training",
            y: LOSS_AXIS,
            lines: shown.map(|outcome| outcome.line(|point| (point.seconds, point.loss))).collect(),
        };
        lab.output.figure("default-recipe", &plot.svg()?)?;
        let row = |outcome: &Outcome| {
            let (loss, seconds) = medians(outcome);
            vec![
                outcome.label.clone(),
                outcome.runs.len().to_string(),
                outcome.loss(),
                format!("{loss:.4}"),
                format!("{seconds:.1}"),
            ]
        };
        lab.output.table(
            &["Run", "Seeds", "Test loss", "Its median", "Median seconds"],
            outcomes.iter().map(row),
        );
        lab.output.record("recipe_for_images", &outcomes)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// Dense auto-encoders, at equal time.
pub(super) struct ForTables<'a>(Vec<(&'a Dataset, [Trial<'a>; 3])>);

impl<'a> ForTables<'a> {
    pub(super) fn new(sets: &'a [Dataset], plan: &Plan) -> Result<Self> {
        let race = |set| -> Result<_> {
            let tuned = Trial {
                budget: Budget::Time(Duration::from_secs_f64(plan.race_seconds)),
                ..dense_trial(set, plan)?
            };
            let fast = Recipe::fast(&tuned.architecture);
            let rival = |label, config, batch| {
                tuned.with(label, Recipe { method: Method::Gradient(config), batch, ..fast })
            };
            let default = Trial { validation: None, ..tuned.with("Default recipe", fast) };
            Ok((
                set,
                [
                    default,
                    rival("Adam, batch 32", Config::adam(0.005), 32),
                    rival("SOAP", Config::soap(0.03), 128),
                ],
            ))
        };
        Ok(Self(sets.iter().map(race).collect::<Result<_>>()?))
    }
}

impl Experiment for ForTables<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        total_cost(self.0.iter().flat_map(|(_, trials)| trials), plan)
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        lab.output.text("## The default recipe on dense networks");
        lab.output.text(&format!(
            "Test squared error after {} s each, so these figures vary with the machine. The default recipe is our SAOSA, \
             or Adam past 2,048 inputs. Its rivals share its schedule, and have their rates chosen on the validation set.",
            lab.plan.race_seconds
        ));
        let (mut rows, mut records) = (Vec::new(), Vec::new());
        for (set, trials) in &self.0 {
            let outcomes = run_all(trials, lab, &format!("{}, equal time", set.name))?;
            rows.push(
                std::iter::once(escape(&set.name))
                    .chain(outcomes.iter().map(|outcome| spread(&outcome.each(|run| run.loss), 5)))
                    .collect(),
            );
            records.push((&set.name, outcomes));
        }
        let header: Vec<_> = std::iter::once("Data set")
            .chain(self.0[0].1.iter().map(|trial| trial.label.as_str()))
            .collect();
        lab.output.table(&header, rows);
        lab.output.record("recipe_for_tables", &records)
    }
}
