//! The worker that learns on a GPU.

mod check;
mod supply;

use crate::device::Job;
use crate::learner::{Learner, mean};
use crate::queue::Worker;
use crate::task::Drawn;
use crate::{Agreement, Error, Generator, Method, Task};
use limpid_kernels::cuda::{Gpu, Orders, Sampled, Setup, Trainer};
use limpid_models::{Architecture, Network};
use limpid_optim::Config;
use rand::Rng;

#[derive(Debug)]
struct GpuWorker {
    trainer: Trainer,
    /// Counts the steps, and takes those that factorise a matrix.
    learner: Learner,
    sampled: Sampled,
    /// The model, until a batch has been checked against the CPU.
    unchecked: Option<Architecture>,
}

pub(crate) fn name() -> Result<&'static str, Error> {
    Ok(Gpu::get()?.name())
}

pub(crate) fn worker(learner: Learner, job: Job) -> Result<Box<dyn Worker>, Error> {
    Ok(Box::new(GpuWorker::new(learner, job)?))
}

pub(crate) fn compare(
    architecture: &Architecture,
    task: &Task,
    batch: usize,
) -> Result<Agreement, Error> {
    let network = &Network::new(architecture.clone(), 0);
    task.check(architecture, batch)?;
    let learner = Learner::new(Method::Gradient(Config::sgd(0.0)), architecture)?;
    let mut worker = GpuWorker::new(learner, Job { network, task, batch, round: 1 })?;
    let indices: Vec<_> = (0..task.count()).cycle().take(batch).collect();
    let agreement = worker.agreement(architecture, &task.batch(architecture, &indices, 0))?;
    Ok(agreement.expect("SGD has a gradient"))
}

impl GpuWorker {
    fn new(mut learner: Learner, Job { network, task, batch, round }: Job) -> Result<Self, Error> {
        let (architecture, rule) = (network.architecture(), learner.gpu_rule());
        let sampled = architecture.probed(batch);
        let setup = Setup {
            model: &architecture.for_cuda(),
            parameters: network.parameters(),
            rule: &rule.describe(sampled),
            state: &rule.store(),
            supply: supply::of(task),
            batch,
            round,
        };
        Ok(Self {
            trainer: Trainer::new(Gpu::get()?, setup)?,
            learner,
            sampled,
            unchecked: Some(architecture.clone()),
        })
    }
}

impl Worker for GpuWorker {
    fn learn(&mut self, batch: &Drawn, factor: f32, rng: &mut Generator) -> Result<(), Error> {
        if let Some(architecture) = self.unchecked.take() {
            self.agreement(&architecture, batch)?.map_or(Ok(()), check::trust)?;
        }
        let rule = self.learner.gpu_rule();
        let (orders, work) = rule.order(factor, self.sampled)?;
        if work.probe {
            // The CPU's probe draws this, and both devices are to draw the same batches.
            rng.next_u64();
        }
        supply::write(batch, self.trainer.push(&Orders { seed: batch.seed, ..orders }, work)?);
        if work.on_host {
            self.trainer.step_on_host(|parameters, state, gradient, losses| {
                rule.load(state);
                let stepped = rule.step_on_host(parameters, gradient, mean(losses), factor);
                *state = rule.store();
                stepped
            })??;
        }
        Ok(())
    }

    fn end_round(&mut self) -> Result<(), Error> {
        Ok(self.trainer.end_round()?)
    }

    fn collect(&mut self) -> Result<(Vec<f32>, Vec<f32>), Error> {
        let learnt = self.trainer.collect()?;
        Ok((learnt.losses, learnt.parameters))
    }

    fn settle(&mut self) -> Result<(), Error> {
        self.learner.gpu_rule().load(&self.trainer.state()?);
        Ok(())
    }

    fn learner(&self) -> &Learner {
        &self.learner
    }

    fn is_busy(&self) -> bool {
        self.trainer.is_busy()
    }
}
