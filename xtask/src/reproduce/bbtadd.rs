//! Figures 1 to 5 of the BBTADD paper.

use super::outcome::{Outcome, Run, mean, spread};
use super::output::escape;
use super::plan::Plan;
use super::trial::{Trial, run_all, total_cost};
use super::verdict::Verdict;
use super::{Experiment, Lab};
use crate::datasets::{Dataset, Digits};
use crate::figures::{Plot, digit_rows, layer_table};
use anyhow::Result;
use limpid_data::{Examples, Noise};
use limpid_models::{Architecture, Engine, Loss, Network};
use limpid_runner::{Budget, Recipe, Task};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) const NOISE: Noise = Noise::Clipped(0.5);
pub(super) const LOSS_AXIS: &str = "Test cross-entropy";
/// The paper's batch sizes, and its seconds for each.
const BATCHES: [(usize, u32); 4] = [(128, 2555), (256, 1311), (512, 719), (1024, 1024)];
const SHOWN_DIGITS: usize = 10;

/// The images, and the paper's network at their size.
pub(super) struct Images<'a> {
    pub digits: &'a Digits,
    /// The same with a validation set held out.
    pub split: &'a Dataset,
    pub architecture: Architecture,
}

impl<'a> Images<'a> {
    pub(super) fn new(digits: &'a Digits, split: &'a Dataset) -> Result<Self> {
        let architecture =
            Architecture::conv(digits.train.examples().shape(), &[16, 8, 8], Loss::CrossEntropy)?;
        Ok(Self { digits, split, architecture })
    }

    /// The classic run, for `steps` batches.
    pub(super) fn classic(&self, steps: u64, plan: &Plan) -> Trial<'a> {
        Trial {
            label: "Classic".into(),
            architecture: self.architecture.clone(),
            train: Task::denoise(self.digits.train.examples(), NOISE),
            test: Task::denoise(self.digits.test.examples(), NOISE),
            recipe: Recipe::classic(),
            budget: Budget::Steps(steps),
            seeds: plan.seeds,
            validation: None,
        }
    }
}

pub(super) struct Paper<'a> {
    images: &'a Images<'a>,
    classic: Trial<'a>,
    /// BBTADD at each of [`BATCHES`], on equal numbers of examples.
    batches: [Trial<'a>; 4],
}

impl<'a> Paper<'a> {
    pub(super) fn new(images: &'a Images<'a>, plan: &Plan) -> Self {
        let classic = images.classic(plan.paper_steps, plan);
        let batches = BATCHES.map(|(batch, _)| Trial {
            budget: Budget::Steps((plan.paper_steps * 128).div_ceil(batch as u64)),
            ..classic.with(&format!("BBTADD, batch {batch}"), Recipe { batch, ..Recipe::bbtadd() })
        });
        Self { images, classic, batches }
    }

    /// Draws figure 3 or 4, and returns the gain in PSNR over the noisy images.
    fn show_digits(
        &self,
        lab: &mut Lab,
        number: u8,
        method: &str,
        network: &Network,
    ) -> Result<f64> {
        let test: &Examples = self.images.digits.test.examples();
        let clean = test.values(0..test.count().min(1000))?;
        let mut noisy = clean.clone();
        NOISE.apply(&mut Xoshiro256PlusPlus::seed_from_u64(0), &clean, &mut noisy);
        let denoised = Engine::new(network.architecture()).outputs(network, &noisy)?;
        let shown = clean.len().min(SHOWN_DIGITS * test.shape().values());
        let rows = [
            ("Original", &clean[..shown]),
            ("Noisy", &noisy[..shown]),
            ("Denoised", &denoised[..shown]),
        ];
        let title = format!("Figure {number}. Test images denoised after {method} training");
        let note = lab.plan.note(&format!(
            "{} batches, seed 1. Gaussian noise of deviation 0.5, clipped.",
            lab.plan.paper_steps
        ));
        lab.output.figure(
            &format!("figure-{number}"),
            &digit_rows(&title, &note, test.shape(), &rows)?,
        )?;
        let error = |values: &[f32]| {
            values.iter().zip(&clean).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>()
        };
        Ok(10.0 * (error(&noisy) / error(&denoised)).log10())
    }

    fn compare_batches(&self, lab: &mut Lab, outcomes: &[Outcome]) -> Result<()> {
        let plot = Plot {
            title: "Figure 5. BBTADD at four batch sizes",
            note: &lab.plan.note("Every run draws the same number of examples."),
            x: "Examples",
            y: LOSS_AXIS,
            lines: outcomes
                .iter()
                .map(|outcome| outcome.line(|point| (point.examples as f64, point.loss)))
                .collect(),
        };
        lab.output.figure("figure-5", &plot.svg()?)?;
        let seconds = |outcome: &Outcome| mean(&outcome.each(|run| run.seconds));
        let list = |show: &dyn Fn(&Outcome) -> String| {
            outcomes.iter().map(show).collect::<Vec<_>>().join(", ")
        };
        let (smallest, largest) = (&outcomes[0], &outcomes[outcomes.len() - 1]);
        lab.output.claim(
            "BBTADD: smaller batches are more accurate",
            &format!(
                "Test loss {} at batches of 128 to 1,024",
                list(&|outcome| format!("{:.4}", outcome.mean_loss()))
            ),
            Verdict::lower(smallest, largest, |run| run.loss).0,
        );
        let (faster, gain) = Verdict::lower(largest, smallest, |run| run.seconds);
        lab.output.claim(
            "BBTADD: larger batches are faster, by a quarter or more (the paper has 60%)",
            &format!(
                "{} s; 1,024 takes {}",
                list(&|outcome| format!("{:.1}", seconds(outcome))),
                change(gain, "less", "more")
            ),
            Verdict::of(faster == Verdict::Held && gain > 0.25),
        );
        Ok(())
    }
}

impl Experiment for Paper<'_> {
    fn cost(&self, plan: &Plan) -> f64 {
        self.classic.cost(plan) + total_cost(&self.batches, plan)
    }

    fn run(&self, lab: &mut Lab) -> Result<()> {
        let name = &self.images.digits.name;
        lab.output.text("## The BBTADD paper");
        lab.output.text(&format!(
            "The paper's network learns from all the training images of {}, with Adam at 0.001.",
            escape(name)
        ));
        lab.output.figure(
            "figure-1",
            &layer_table("Figure 1. The convolutional auto-encoder", &self.images.architecture)?,
        )?;

        let classic = self.classic.run(lab, "Figure 2")?;
        let mut outcomes = run_all(&self.batches[..1], lab, "Figure 2")?;
        let plot = Plot {
            title: "Figure 2. Test loss of classic training and of BBTADD",
            note: &lab.plan.note(&format!("{name}, {} batches of 128.", lab.plan.paper_steps)),
            x: "Batches",
            y: LOSS_AXIS,
            lines: [&classic, &outcomes[0]]
                .map(|outcome| outcome.line(|point| (point.step as f64, point.loss)))
                .into(),
        };
        lab.output.figure("figure-2", &plot.svg()?)?;
        let (held, measured) = falls_faster(&outcomes[0], &classic);
        lab.output.claim(
            "BBTADD: the test loss falls faster than with classic epochs",
            &measured,
            held,
        );

        let gains = [
            self.show_digits(lab, 3, "classic", &classic.runs[0].network)?,
            self.show_digits(lab, 4, "BBTADD", &outcomes[0].runs[0].network)?,
        ];
        let measured = format!(
            "PSNR rises by {:.1} dB after classic training and {:.1} dB after BBTADD",
            gains[0], gains[1]
        );
        lab.output.claim(
            "BBTADD: the network removes noise, by 3 dB or more",
            &measured,
            Verdict::of(gains[1] > 3.0),
        );

        outcomes.extend(run_all(&self.batches[1..], lab, "Figure 5")?);
        self.compare_batches(lab, &outcomes)?;
        outcomes.insert(0, classic.clone());
        let papers =
            std::iter::once(String::new()).chain(BATCHES.map(|(_, seconds)| seconds.to_string()));
        let row = |(outcome, paper): (&Outcome, String)| {
            let resets = spread(&outcome.each(|run| run.resets.len() as f64), 0);
            vec![
                outcome.label.clone(),
                outcome.loss(),
                resets,
                spread(&outcome.each(|run| run.seconds), 1),
                paper,
            ]
        };
        lab.output.table(
            &["Run", "Test loss", "Resets", "Seconds", "The paper's seconds, in full"],
            outcomes.iter().zip(papers).map(row),
        );
        lab.classic = Some(classic);
        lab.output.record("bbtadd", &outcomes)
    }
}

/// Whether the curve of `ours` lies clearly below that of `classic`, and the figures that say so.
pub(super) fn falls_faster(ours: &Outcome, classic: &Outcome) -> (Verdict, String) {
    let (held, gain) = Verdict::lower(ours, classic, Run::curve_mean);
    let (ours, classic) = (ours.mean_loss(), classic.mean_loss());
    (
        held,
        format!(
            "The curve lies {} on average, and ends at {ours:.4} against {classic:.4}",
            change(gain, "lower", "higher")
        ),
    )
}

fn change(gain: f64, better: &str, worse: &str) -> String {
    format!("{:.1}% {}", 100.0 * gain.abs(), if gain > 0.0 { better } else { worse })
}
