//! Draws batches, and hands them to whoever learns them.

use crate::learner::Learner;
use crate::queue::{Queue, Round, round_len};
use crate::snapshot::RunState;
use crate::stream::Stream;
use crate::teacher::Teacher;
use crate::{Error, Generator, Sampler, Settings, Signal, Summary, Task, Updates};
use limpid_models::Network;
use rand::{Rng, SeedableRng};
use std::collections::VecDeque;

#[derive(Debug)]
pub(crate) struct Lessons<'a> {
    pub task: Task<'a>,
    pub settings: Settings,
    /// The examples that the detector watches, and the steps between two looks.
    pub validation: Option<(Task<'a>, u64)>,
    /// The batches in a whole round, if they are sent ahead.
    pub round: u64,
    pub stream: Stream,
    generator: Generator,
    teacher: Teacher,
}

impl<'a> Lessons<'a> {
    pub(crate) fn new(
        network: &Network,
        task: &Task<'a>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let recipe = &settings.recipe;
        task.check(network.architecture(), recipe.batch)?;
        let validation = match recipe.sampler {
            Sampler::Pods { watch: Some(watch), .. }
                if let Signal::Validation { every } = watch.signal =>
            {
                Some((*task.validation.ok_or(Error::NoValidation)?, every.get()))
            }
            _ => None,
        };
        let mut generator = Generator::seed_from_u64(settings.seed);
        // `Network::new` may have been given the same seed.
        generator.jump();
        Ok(Self {
            task: *task,
            settings: *settings,
            validation,
            round: round_len(network.architecture(), task, recipe),
            stream: Stream::new(recipe.sampler, task.count())?,
            generator,
            teacher: Teacher::default(),
        })
    }

    /// The examples in one update.
    pub(crate) fn per_update(&self) -> usize {
        let recipe = &self.settings.recipe;
        if recipe.updates == Updates::PerExample { 1 } else { recipe.batch }
    }

    /// Draws the batch that follows what is `done`, and learns it at once.
    pub(crate) fn learn(
        &mut self,
        learner: &mut Learner,
        network: &mut Network,
        done: Summary,
        drawn: &mut [usize],
        losses: &mut [f32],
    ) -> Result<(), Error> {
        let spent = self.settings.budget.spent(done.steps, done.elapsed);
        let (factor, len) = (self.draw(network, done.steps, spent, drawn)?, self.per_update());
        for (indices, losses) in drawn.chunks(len).zip(losses.chunks_mut(len)) {
            let batch = self.task.batch(network.architecture(), indices, self.generator.next_u64());
            learner.learn(network, &batch, factor, &mut self.generator, losses)?;
        }
        Ok(())
    }

    /// Sends rounds ahead, while `queue` has room and the budget will last.
    pub(crate) fn send(
        &mut self,
        queue: &mut Queue,
        network: &Network,
        done: Summary,
    ) -> Result<(), Error> {
        while queue.has_room() {
            let mut drawn = Vec::new();
            for steps in done.steps + queue.waiting().. {
                let waiting = (steps - done.steps) as f64 / done.steps.max(1) as f64;
                let spent =
                    self.settings.budget.spent(steps, done.elapsed + done.elapsed.mul_f64(waiting));
                if spent >= 1.0 {
                    break;
                }
                let start = drawn.len();
                drawn.resize(start + queue.batch, 0);
                let factor = self.draw(network, steps, spent, &mut drawn[start..])?;
                for indices in drawn[start..].chunks(self.per_update()) {
                    let batch =
                        self.task.batch(network.architecture(), indices, self.generator.next_u64());
                    queue.worker.learn(&batch, factor, &mut self.generator)?;
                }
                if self.ends_round(steps + 1) {
                    break;
                }
            }
            if drawn.is_empty() {
                break;
            }
            queue.end_round(drawn)?;
        }
        Ok(())
    }

    /// The first rounds are short, since the network changes fastest then.
    fn ends_round(&self, step: u64) -> bool {
        let examined = self.validation.is_some_and(|(_, every)| step.is_multiple_of(every));
        step.is_power_of_two() || step.is_multiple_of(self.round) || examined
    }

    /// Draws the batch after so many `steps`, and returns the factor on its rate.
    fn draw(
        &mut self,
        network: &Network,
        steps: u64,
        spent: f64,
        drawn: &mut [usize],
    ) -> Result<f32, Error> {
        if let Some(source) = self.task.self_taught() {
            self.teacher.advance(network, source, spent)?;
        }
        self.stream.draw(&mut self.generator, drawn)?;
        Ok(self.settings.recipe.schedule.factor(steps, spent))
    }

    pub(crate) fn state(&self, learner: &Learner, sent: VecDeque<Round>) -> RunState {
        RunState {
            generator: self.generator.clone(),
            stream: self.stream.clone(),
            rule: learner.state(),
            teacher: self.teacher.clone(),
            sent,
        }
    }

    /// Goes on from `state`, and returns the rounds that it had sent ahead.
    pub(crate) fn restore(
        &mut self,
        network: &Network,
        learner: &mut Learner,
        state: RunState,
    ) -> Result<VecDeque<Round>, Error> {
        let fits = |round: &Round| round.fits(network, &self.task, self.settings.recipe.batch);
        if !state.stream.is_like(&self.stream) || !state.sent.iter().all(fits) {
            return Err(Error::OtherSnapshot);
        }
        learner.restore(state.rule)?;
        if let Some(source) = self.task.self_taught() {
            state.teacher.show(network, source)?;
        }
        (self.generator, self.stream, self.teacher) =
            (state.generator, state.stream, state.teacher);
        Ok(state.sent)
    }
}
