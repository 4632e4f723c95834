//! The training loop: Algorithm 1 of the BBTADD paper, of which classic epochs are a special case.

use crate::learner::{Learner, mean};
use crate::snapshot::RunState;
use crate::stream::Stream;
use crate::teacher::Teacher;
use crate::{Error, Generator, Observer, Recipe, Sampler, Settings, Signal, Snapshot, Step};
use crate::{Task, Updates};
use limpid_models::Network;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const LARGEST_BATCH: usize = 1 << 20;

/// What a run did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Batches learnt.
    pub steps: u64,
    /// Times the detector reset the pods.
    pub resets: u64,
    /// Training time, not counting the observer's.
    pub elapsed: Duration,
}

/// Trains `network` on `task`, on the current rayon pool.
///
/// With a budget of steps, the same network and settings give the same weights on one machine,
/// whatever the number of threads.
pub fn train(
    network: &mut Network,
    task: &Task,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    // From inside the pool, handing work to a thread takes no system call.
    rayon::scope(|_| run(network, task, settings, observer))
}

fn run(
    network: &mut Network,
    task: &Task,
    &Settings { recipe, budget, seed }: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let mut clock = Instant::now();
    let mut run = Run::new(network, task, recipe, seed)?;
    if let Some(Snapshot { parameters, summary, state }) = observer.resume() {
        *network = Network::with_parameters(network.architecture().clone(), parameters)?;
        let Some(state) = state else { return Ok(summary) };
        run.restore(network, summary, state)?;
        clock = Instant::now();
    }
    let mut spent = budget.spent(run.summary.steps, run.summary.elapsed);
    while spent < 1.0 {
        let (loss, reset) = run.step(network, spent)?;
        run.summary.elapsed += clock.elapsed();
        spent = budget.spent(run.summary.steps, run.summary.elapsed);
        let Summary { steps: number, elapsed, .. } = run.summary;
        let step =
            Step { number, spent, elapsed, drawn: &run.drawn, loss, reset, network, run: &run };
        if observer.observe(&step).is_break() {
            break;
        }
        clock = Instant::now();
    }
    // No loss has seen the last update.
    if network.parameters().iter().all(|weight| weight.is_finite()) {
        Ok(run.summary)
    } else {
        Err(Error::Diverged { step: run.summary.steps })
    }
}

/// What the loop carries from step to step.
#[derive(Debug)]
pub(crate) struct Run<'a> {
    task: Task<'a>,
    recipe: Recipe,
    /// The examples that the detector watches, and the steps between two looks.
    validation: Option<(Task<'a>, u64)>,
    generator: Generator,
    stream: Stream,
    pub learner: Learner,
    teacher: Teacher,
    pub summary: Summary,
    drawn: Vec<usize>,
    losses: Vec<f32>,
}

impl<'a> Run<'a> {
    fn new(network: &Network, task: &Task<'a>, recipe: Recipe, seed: u64) -> Result<Self, Error> {
        task.check(network.architecture())?;
        if !(1..=LARGEST_BATCH).contains(&recipe.batch) {
            return Err(Error::BatchSize(recipe.batch));
        }
        let validation = match recipe.sampler {
            Sampler::Pods { watch: Some(watch), .. }
                if let Signal::Validation { every } = watch.signal =>
            {
                Some((*task.validation.ok_or(Error::NoValidation)?, every.get()))
            }
            _ => None,
        };
        let mut generator = Generator::seed_from_u64(seed);
        // `Network::new` may have been given the same seed.
        generator.jump();
        Ok(Self {
            task: *task,
            recipe,
            validation,
            generator,
            stream: Stream::new(recipe.sampler, task.count())?,
            learner: Learner::new(recipe.method, network.architecture())?,
            teacher: Teacher::default(),
            summary: Summary::default(),
            drawn: vec![0; recipe.batch],
            losses: vec![0.0; recipe.batch],
        })
    }

    /// Learns one batch. Returns its mean loss, and whether the detector reset the pods.
    fn step(&mut self, network: &mut Network, spent: f64) -> Result<(f32, bool), Error> {
        let Self { task, recipe, generator, stream, learner, summary, drawn, losses, .. } = self;
        let factor = recipe.schedule.factor(summary.steps, spent);
        summary.steps += 1;
        let step = summary.steps;
        let finite =
            |loss: f64| if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { step }) };
        if let Some(source) = task.self_taught() {
            self.teacher.advance(network, source, spent)?;
        }

        stream.draw(generator, drawn)?;
        let per_update = if recipe.updates == Updates::PerExample { 1 } else { recipe.batch };
        for (indices, losses) in drawn.chunks(per_update).zip(losses.chunks_mut(per_update)) {
            let batch = task.batch(network.architecture(), indices, generator.next_u64());
            learner.learn(network, &batch, factor, generator, losses).map_err(
                |error| match error {
                    Error::Optimizer(limpid_optim::Error::NotFinite) => Error::Diverged { step },
                    other => other,
                },
            )?;
        }
        let loss = finite(mean(losses).into())?;
        stream.rescore(drawn, losses)?;
        let reset = match self.validation {
            None => stream.watch(loss)?,
            Some((validation, every)) => {
                step.is_multiple_of(every)
                    && stream.watch(finite(validation.loss_by(&mut learner.engine, network)?)?)?
            }
        };
        summary.resets += u64::from(reset);
        Ok((loss as f32, reset))
    }

    pub(crate) fn state(&self) -> RunState {
        RunState {
            generator: self.generator.clone(),
            stream: self.stream.clone(),
            rule: self.learner.state(),
            teacher: self.teacher.clone(),
        }
    }

    fn restore(&mut self, network: &Network, done: Summary, state: RunState) -> Result<(), Error> {
        if !state.stream.is_like(&self.stream) {
            return Err(Error::OtherSnapshot);
        }
        self.learner.restore(state.rule)?;
        if let Some(source) = self.task.self_taught() {
            state.teacher.show(network, source)?;
        }
        (self.generator, self.stream) = (state.generator, state.stream);
        (self.teacher, self.summary) = (state.teacher, done);
        Ok(())
    }
}
