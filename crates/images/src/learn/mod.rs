//! Training a model on images.

mod consensus;
mod corpus;
mod normalise;
mod pairs;
mod patches;
mod plan;

pub use corpus::Corpus;
pub use plan::Plan;

use crate::{Error, ImageModel, Scaling, Taming};
use corpus::Excerpt;
use limpid_data::Noise;
use limpid_models::{Loss, Network};
use limpid_runner::{Budget, Device, Observer, Settings, Summary, Task};
use patches::Patches;

/// What the images are, and so how a network learns from them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lesson {
    /// They are noisy, and there is nothing else. Their noise is measured, and the network learns
    /// to take it off shrunken copies of its own results, in rounds.
    Alone,
    /// They are clean, and this noise is put on them, over a full range from 0 to 1.
    Noise(Noise),
    /// Each has a target: a clean image, or another noisy one of the same scene.
    Pairs,
}

impl Corpus {
    /// Scales the images for `plan`.
    pub fn prepare(mut self, plan: Plan) -> Result<Course, Error> {
        match self.lesson {
            _ if self.excerpts.is_empty() => return Err(Error::NothingToLearn),
            Lesson::Alone if plan.loss != Loss::Squared => return Err(Error::NeedsSquaredLoss),
            Lesson::Noise(noise) => noise.check()?,
            _ => {}
        }
        let (scaling, taming) = normalise::normalise(&mut self.excerpts, self.lesson, plan.loss);
        Ok(Course { excerpts: self.excerpts, lesson: self.lesson, plan, scaling, taming })
    }
}

/// Scaled images and a plan, ready to learn.
#[derive(Debug)]
pub struct Course {
    excerpts: Vec<Excerpt>,
    lesson: Lesson,
    plan: Plan,
    scaling: Scaling,
    taming: Taming,
}

impl Course {
    /// Trains a network for the grey pictures and one for the colour ones, as far as there are
    /// any. They share the budget by their pixels.
    pub fn learn(&self, observer: &mut dyn Observer) -> Result<(ImageModel, Summary), Error> {
        self.learn_on(Device::Cpu, observer)
    }

    /// [`learn`](Self::learn), with the networks on `device`. The CPU cuts the patches in any case.
    pub fn learn_on(
        &self,
        device: Device,
        observer: &mut dyn Observer,
    ) -> Result<(ImageModel, Summary), Error> {
        let (excerpts, plan, scaling, taming) =
            (&self.excerpts, &self.plan, self.scaling, self.taming);
        let group = |channels| {
            excerpts.iter().filter(|excerpt| excerpt.scales.len() == channels).collect::<Vec<_>>()
        };
        let groups: Vec<_> =
            [group(1), group(3)].into_iter().filter(|group| !group.is_empty()).collect();
        // The default effort grows with the root of the data.
        let weight = |group: &[&Excerpt]| {
            (group.iter().map(|excerpt| excerpt.raster.values.len()).sum::<usize>() as f64).sqrt()
        };
        let whole: f64 = groups.iter().map(|group| weight(group)).sum();
        let (mut networks, mut total) = (Vec::new(), Summary::default());
        for group in groups {
            let share = weight(&group) / whole;
            let budget = match plan.settings.budget {
                Budget::Steps(steps) => {
                    Budget::Steps(((steps as f64 * share).round() as u64).max(1))
                }
                Budget::Time(time) => Budget::Time(time.mul_f64(share)),
            };
            let (architecture, shape, framing) = plan::frame(&group, &plan.spec, plan.loss)?;
            let mut network = Network::new(architecture, plan.settings.seed);
            let patches = Patches::new(group, shape, framing, self.lesson, scaling, taming);
            let summary = device.train(
                &mut network,
                &Task::custom(&patches),
                &Settings { budget, ..plan.settings },
                observer,
            )?;
            total.steps += summary.steps;
            total.resets += summary.resets;
            total.elapsed += summary.elapsed;
            networks.push(network);
        }
        let fading = normalise::fading(excerpts, self.lesson);
        Ok((ImageModel { networks, scaling, taming, fading }, total))
    }
}
