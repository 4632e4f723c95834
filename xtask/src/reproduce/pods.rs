//! Our additions to the BBTADD paper: its open readings, and the data on which it should shine.

use super::bbtadd::{Images, LOSS_AXIS, NOISE, falls_faster};
use super::outcome::{Outcome, spread};
use super::plan::Plan;
use super::trial::{Trial, run_all, total_cost};
use super::{Experiment, Lab};
use crate::figures::{Line, Plot};
use anyhow::Result;
use limpid_data::Examples;
use limpid_drift::Direction;
use limpid_runner::{Budget, DriftDetector, Recipe, Sampler, Signal, Task, Updates, Watch};
use limpid_sampling::Reading;
use std::num::NonZeroU64;

/// Of every 100 training images, this many are kept in the mostly blank set.
const KEPT_PERCENT: usize = 3;
/// The validation loss is taken on this many images, every so many batches.
const WATCHED_IMAGES: usize = 256;
const WATCH_EVERY: NonZeroU64 = NonZeroU64::new(10).unwrap();

/// The data on which the pods should shine: few examples teach anything.
pub(crate) fn mostly_blank(images: &Examples) -> Result<Examples> {
    let mut blanked = images.clone();
    (0..images.count())
        .filter(|index| index % 100 >= KEPT_PERCENT)
        .try_for_each(|index| blanked.blank(index))?;
    Ok(blanked)
}

pub(super) struct Additions<'a> {
    images: &'a Images<'a>,
    /// Classic epochs, and the two readings of the pods.
    readings: [Trial<'a>; 3],
    /// Other detectors. The last watches a validation loss.
    detectors: [Trial<'a>; 3],
    /// Classic epochs and BBTADD, with a step for each example.
    per_example: [Trial<'a>; 2],
}

impl<'a> Additions<'a> {
    pub(super) fn new(images: &'a Images<'a>, plan: &Plan) -> Self {
        let classic = images.classic(plan.addition_steps, plan);
        let pods = |label, reading, watch| {
            classic.with(
                label,
                Recipe {
                    sampler: Sampler::Pods { reading, watch: Some(watch) },
                    ..Recipe::classic()
                },
            )
        };
        let readings = [
            classic.clone(),
            pods("Pods on one scale", Reading::OneScale, Watch::PAPER),
            pods("Pods as printed", Reading::Printed, Watch::PAPER),
        ];
        let detectors = [
            ("CuSum on rises", Watch { direction: Direction::Rise, ..Watch::PAPER }),
            (
                "Page-Hinkley",
                Watch {
                    detector: DriftDetector::PageHinkley { slack: 0.01, threshold: 0.1 },
                    direction: Direction::Both,
                    ..Watch::PAPER
                },
            ),
            (
                "CuSum on validation loss",
                Watch { signal: Signal::Validation { every: WATCH_EVERY }, ..Watch::PAPER },
            ),
        ]
        .map(|(label, watch)| pods(label, Reading::OneScale, watch));
        let per_example =
            [("Classic", Recipe::classic()), ("BBTADD", Recipe::bbtadd())].map(|(name, recipe)| {
                Trial {
                    budget: Budget::Steps(plan.single_steps.div_ceil(128)),
                    ..classic.with(
                        &format!("{name}, a step an example"),
                        Recipe { updates: Updates::PerExample, ..recipe },
                    )
                }
            });
        Self { images, readings, detectors, per_example }
    }

    fn run_detectors(&self, lab: &mut Lab) -> Result<Vec<Outcome>> {
        let split = self.images.split;
        let watched = split
            .validation
            .examples()
            .select(0..split.validation.labels().len().min(WATCHED_IMAGES))?;
        let validation = Task::denoise(&watched, NOISE);
        let mut trials = self.detectors.clone();
        trials[2].train = Task::denoise(split.train.examples(), NOISE).with_validation(&validation);
        run_all(&trials, lab, "Detectors")
    }

    fn run_mostly_blank(&self, lab: &mut Lab) -> Result<Vec<Outcome>> {
        let blanked = mostly_blank(self.images.digits.train.examples())?;
        let trials = self
            .readings
            .clone()
            .map(|trial| Trial { train: Task::denoise(&blanked, NOISE), ..trial });
        run_all(&trials, lab, "Mostly blank")
    }
}

impl Experiment for Additions<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        2.0 * total_cost(&self.readings, plan)
            + total_cost(&self.detectors, plan)
            + total_cost(&self.per_example, plan)
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        lab.output.text("## Our additions to it");
        lab.output.text("### The two readings of the pods, and other detectors");
        lab.output.text(&format!(
            "{} batches. CuSum watches falls of the batch loss unless it says otherwise, and Page-Hinkley watches both ways. \
             The validation loss is that of up to {WATCHED_IMAGES} images, every {WATCH_EVERY} batches; that run does not train on the validation set.",
            lab.plan.addition_steps
        ));
        let mut outcomes = run_all(&self.readings, lab, "Readings")?;
        draw_losses(lab, "readings", "The two readings of the pods", outcomes.iter())?;
        let plot = Plot {
            title: "Different examples that each sampler has drawn",
            note: &lab.plan.note(&format!("Out of {}.", self.readings[0].train.count())),
            x: "Examples drawn",
            y: "Different examples",
            lines: outcomes
                .iter()
                .map(|outcome| outcome.line(|point| (point.examples as f64, point.distinct as f64)))
                .collect(),
        };
        lab.output.figure("distinct-examples", &plot.svg()?)?;
        outcomes.extend(self.run_detectors(lab)?);
        draw_losses(
            lab,
            "detectors",
            "Pods on one scale, under four detectors",
            outcomes[1..2].iter().chain(&outcomes[3..]),
        )?;
        tabulate(lab, "readings", &outcomes)?;

        lab.output.text("### A step for each example, as Algorithm 1 is written");
        lab.output.text(&format!("Both runs take {} steps.", lab.plan.single_steps));
        let outcomes = run_all(&self.per_example, lab, "Algorithm 1")?;
        let (held, measured) = falls_faster(&outcomes[1], &outcomes[0]);
        lab.output.claim(
            "BBTADD: the test loss falls faster, with a step for each example",
            &measured,
            held,
        );
        tabulate(lab, "step_per_example", &outcomes)?;

        lab.output.text("### A training set that is mostly blank");
        lab.output.text(&format!(
            "{}% of the training images are set to zero, like the background of a microscope image. \
             The test images are left as they are, which favours a sampler that dwells on the hard examples.",
            100 - KEPT_PERCENT
        ));
        let outcomes = self.run_mostly_blank(lab)?;
        draw_losses(
            lab,
            "mostly-blank",
            "Training on images that are mostly blank",
            outcomes.iter(),
        )?;
        let (held, measured) = falls_faster(&outcomes[1], &outcomes[0]);
        lab.output.claim(
            "Ours: with BBTADD it falls faster when most examples are easy",
            &measured,
            held,
        );
        tabulate(lab, "mostly_blank", &outcomes)
    }
}

fn draw_losses<'a>(
    lab: &mut Lab,
    name: &str,
    title: &str,
    outcomes: impl Iterator<Item = &'a Outcome>,
) -> Result<()> {
    let line = |outcome: &Outcome| Line {
        marks: outcome.runs[0].resets.iter().map(|&step| step as f64).collect(),
        ..outcome.line(|point| (point.step as f64, point.loss))
    };
    let note = lab
        .plan
        .note("Dots mark resets with seed 1; any before the curve's start sit on its first point.");
    lab.output.figure(
        name,
        &Plot {
            title,
            note: &note,
            x: "Batches",
            y: LOSS_AXIS,
            lines: outcomes.map(line).collect(),
        }
        .svg()?,
    )
}

fn tabulate(lab: &mut Lab, name: &str, outcomes: &[Outcome]) -> Result<()> {
    let row = |outcome: &Outcome| {
        let distinct =
            outcome.each(|run| run.curve.last().map_or(0, |point| point.distinct) as f64);
        vec![
            outcome.label.clone(),
            outcome.loss(),
            spread(&outcome.each(|run| run.resets.len() as f64), 0),
            spread(&distinct, 0),
        ]
    };
    lab.output
        .table(&["Run", "Test loss", "Resets", "Different examples"], outcomes.iter().map(row));
    lab.output.record(name, &outcomes)
}
