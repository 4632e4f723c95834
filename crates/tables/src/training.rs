//! The caller's choices about training, and the runs that follow from them.

use crate::plan::Plan;
use crate::{Error, Job};
use limpid_models::Network;
use limpid_runner::{Budget, Device, Observer, Recipe, Settings, Snapshot, Source, Step, Task};
use rayon::prelude::*;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering};

type Adjust<'a> = &'a (dyn Fn(Recipe) -> Recipe + Sync);
type Report<'a> = &'a (dyn Fn(f64) + Sync);

/// What to train a [`Model`](crate::Model) for, and how. Only the jobs need be given.
#[must_use]
pub struct Training<'a> {
    pub(crate) jobs: Vec<Job>,
    pub(crate) label: Option<String>,
    pub(crate) dims: Option<usize>,
    pub(crate) seed: u64,
    device: Device,
    pub(crate) budget: Option<Budget>,
    pub(crate) hidden: Option<Vec<usize>>,
    adjust: Adjust<'a>,
    report: Report<'a>,
    observer: Option<&'a mut dyn Observer>,
    /// The part of the whole work that the current job is.
    share: Range<f64>,
}

impl<'a> Training<'a> {
    /// Trains networks for each of `jobs`.
    pub fn new(jobs: &[Job]) -> Self {
        Self {
            jobs: Job::ALL.into_iter().filter(|job| jobs.contains(job)).collect(),
            label: None,
            dims: None,
            seed: 1,
            device: Device::Cpu,
            budget: None,
            hidden: None,
            adjust: &std::convert::identity,
            report: &drop,
            observer: None,
            share: 0.0..1.0,
        }
    }

    /// Names the column that [`Job::Classify`] is to predict. No job reads it as an input.
    pub fn label(self, column: impl Into<String>) -> Self {
        Self { label: Some(column.into()), ..self }
    }

    /// The number of codes for [`Job::Encode`]. The default is half the columns, and at most 16.
    pub fn dims(self, dims: usize) -> Self {
        Self { dims: Some(dims), ..self }
    }

    /// The source of all randomness. The default is 1.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where the networks learn. The default is the CPU, which does the rest of the work in any case.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Steps for each network, or time for all together. By default the steps follow the table.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// The widths of the hidden layers. An encoder has them on each side of its codes.
    pub fn hidden(self, widths: &[usize]) -> Self {
        Self { hidden: Some(widths.to_vec()), ..self }
    }

    /// Changes each job's default recipe.
    pub fn recipe(self, adjust: &'a (dyn Fn(Recipe) -> Recipe + Sync)) -> Self {
        Self { adjust, ..self }
    }

    /// Calls `report`, from any thread, with the share of the training that is done.
    pub fn progress(self, report: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { report, ..self }
    }

    /// Shows `observer` every run, so that it can save and resume them. Networks then train
    /// one after another in a fixed order, and not side by side; the model is the same.
    pub fn observer(self, observer: &'a mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Turns to the job at `index`.
    pub(crate) fn begin(&mut self, index: usize) {
        let share = |index: usize| index as f64 / self.jobs.len() as f64;
        self.share = share(index)..share(index + 1);
    }

    /// Trains a network on each of `sources`. That is `part` of what is left of the current job.
    pub(crate) fn run<S: Source>(
        &mut self,
        plan: &Plan,
        sources: &[S],
        part: f64,
    ) -> Result<Vec<Network>, Error> {
        let Range { start, end } = self.share;
        self.share.start += (end - start) * part;
        let lanes = if self.observer.is_some() { 1 } else { rayon::current_num_threads() };
        let budget = match self.budget.unwrap_or(Budget::Steps(plan.steps)) {
            Budget::Time(all) => {
                Budget::Time(all.mul_f64((end - start) / sources.len().div_ceil(lanes) as f64))
            }
            steps => steps,
        };
        let (recipe, seed, report) = ((self.adjust)(plan.recipe), self.seed, self.report);
        let device = self.device;
        let spent: Vec<_> = sources.iter().map(|_| AtomicU64::new(0)).collect();
        let member = |index: usize, outer: Option<&mut (dyn Observer + 'a)>| {
            let seed = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(index as u64);
            let report = |own: f64| {
                spent[index].store(own.to_bits(), Ordering::Relaxed);
                let all = spent.iter().map(|bits| f64::from_bits(bits.load(Ordering::Relaxed)));
                report(start + (end - start) * part * all.sum::<f64>() / spent.len() as f64);
            };
            let mut relay = Relay { outer, report };
            let (mut network, task) = (fresh(plan, seed), Task::custom(&sources[index]));
            device.train(&mut network, &task, &Settings { recipe, budget, seed }, &mut relay)?;
            Ok(network)
        };
        match &mut self.observer {
            Some(observer) => (0..sources.len()).map(|at| member(at, Some(*observer))).collect(),
            None => (0..sources.len()).into_par_iter().map(|at| member(at, None)).collect(),
        }
    }
}

impl std::fmt::Debug for Training<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Training").field("jobs", &self.jobs).finish_non_exhaustive()
    }
}

/// A network whose first answers are near each column's centre. What training does not change of
/// the first layer stays as noise, so that starts small too.
fn fresh(plan: &Plan, seed: u64) -> Network {
    let mut network = Network::new(plan.architecture.clone(), seed);
    let last = plan.architecture.layers().last().map_or(0, |layer| layer.parameter_count());
    network.parameters_mut().iter_mut().rev().take(last).for_each(|weight| *weight *= 0.1);
    let first = plan.architecture.layers()[0].parameter_count();
    network.parameters_mut().iter_mut().take(first).for_each(|weight| *weight *= 0.3);
    network
}

/// Reports a run's progress, and passes its steps on.
struct Relay<'a, 'b, F> {
    outer: Option<&'a mut (dyn Observer + 'b)>,
    report: F,
}

impl<F: Fn(f64) + Send> Observer for Relay<'_, '_, F> {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        (self.report)(step.spent);
        self.outer.as_mut().map_or(ControlFlow::Continue(()), |outer| outer.observe(step))
    }

    fn resume(&mut self) -> Option<Snapshot> {
        self.outer.as_mut()?.resume()
    }
}
