//! The training loop: Algorithm 1 of the BBTADD paper, of which classic epochs are a special case.

use crate::device::Job;
use crate::learner::{Learner, mean};
use crate::lessons::Lessons;
use crate::queue::{Queue, Round, untold_batches};
use crate::snapshot::RunState;
use crate::{Device, Error, Observer, Rate, Settings, Snapshot, Step, Task};
use limpid_models::{Engine, Network};

use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// What a run did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Batches learnt.
    pub steps: u64,
    /// Times the detector reset the pods.
    pub resets: u64,
    /// Training time. It leaves out the observer's, except as far as a GPU worked meanwhile, and the
    /// compiling and checking of a GPU's kernels.
    pub elapsed: Duration,
}

/// Trains `network` on `task`, on the current rayon pool. [`Device::train`] does it on a GPU.
///
/// With a budget of steps, the same network and settings give the same weights on one machine,
/// whatever the number of threads.
pub fn train(
    network: &mut Network,
    task: &Task,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    Device::Cpu.train(network, task, settings, observer)
}

pub(crate) fn run(
    device: Device,
    network: &mut Network,
    task: &Task,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let mut clock = Instant::now();
    let mut lessons = Lessons::new(network, task, settings)?;
    let mut learner = Learner::new(settings.recipe.method, network.architecture())?;
    let (mut done, mut sent) = (Summary::default(), VecDeque::new());
    if let Some(Snapshot { parameters, summary, state }) = observer.resume() {
        *network = Network::with_parameters(network.architecture().clone(), parameters)?;
        let Some(state) = state else { return Ok(summary) };
        (done, sent) = (summary, lessons.restore(network, &mut learner, state)?);
        clock = Instant::now();
    }
    let mut run = Run::new(device, network, lessons, learner, done, sent)?;
    let mut starting_gpu = device == Device::Cuda;
    while run.spent() < 1.0 {
        let (loss, reset) = run.step(network)?;
        let observed = Instant::now();
        if !std::mem::take(&mut starting_gpu) {
            run.summary.elapsed += observed - clock;
        }
        let (Summary { steps: number, elapsed, .. }, drawn) = (run.summary, &run.drawn);
        let (spent, ahead) = (run.spent(), run.ask_queue(Queue::ahead));
        let step = Step { number, spent, elapsed, drawn, loss, reset, network, ahead, run: &run };
        if observer.observe(&step).is_break() {
            run.summary.steps += ahead;
            break;
        }
        clock = Instant::now();
        if let Learning::Away(queue) = &mut run.learning {
            clock -= queue.get_mut().worked_during(clock - observed, run.summary);
        }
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
    lessons: Lessons<'a>,
    learning: Learning,
    /// The engine for the validation set, if the detector watches one.
    examiner: Option<Engine>,
    pub summary: Summary,
    drawn: Vec<usize>,
    losses: Vec<f32>,
}

#[derive(Debug)]
enum Learning {
    Here(Box<Learner>),
    /// An observer's snapshot has to wait for the device.
    Away(RefCell<Queue>),
}

impl<'a> Run<'a> {
    /// `sent` are the rounds that a resumed run's device had learnt ahead of the loop.
    fn new(
        device: Device,
        network: &mut Network,
        lessons: Lessons<'a>,
        learner: Learner,
        mut summary: Summary,
        sent: VecDeque<Round>,
    ) -> Result<Self, Error> {
        let (batch, architecture) = (lessons.settings.recipe.batch, network.architecture().clone());
        let latest = sent
            .back()
            .map(|round| Network::with_parameters(architecture, round.parameters.clone()));
        let latest = latest.transpose()?;
        let learning = match device.worker() {
            Some(new) => {
                let round = lessons.round as usize * batch / lessons.per_update();
                let (network, task) = (latest.as_ref().unwrap_or(network), &lessons.task);
                let worker =
                    new(learner, Job { network, task, batch: lessons.per_update(), round })?;
                Learning::Away(RefCell::new(Queue::new(worker, sent, batch)))
            }
            None => {
                summary.steps += untold_batches(&sent, batch);
                latest.into_iter().for_each(|latest| *network = latest);
                Learning::Here(Box::new(learner))
            }
        };
        let examiner = lessons.validation.map(|_| Engine::new(network.architecture()));
        Ok(Self {
            lessons,
            learning,
            examiner,
            summary,
            drawn: vec![0; batch],
            losses: vec![0.0; batch],
        })
    }

    /// Learns one batch. Returns its mean loss, and whether the detector reset the pods.
    fn step(&mut self, network: &mut Network) -> Result<(f32, bool), Error> {
        let Self { lessons, learning, examiner, summary, drawn, losses } = self;
        let step = summary.steps + 1;
        let learnt = match learning {
            Learning::Here(learner) => lessons.learn(learner, network, *summary, drawn, losses),
            Learning::Away(queue) => {
                let queue = queue.get_mut();
                lessons
                    .send(queue, network, *summary)
                    .and_then(|()| queue.tell(network, drawn, losses))
            }
        };
        learnt.map_err(|error| match error {
            Error::Optimizer(limpid_optim::Error::NotFinite) => Error::Diverged { step },
            other => other,
        })?;
        summary.steps = step;

        let finite =
            |loss: f64| if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { step }) };
        let (loss, stream) = (finite(mean(losses).into())?, &mut lessons.stream);
        stream.rescore(drawn, losses)?;
        let reset = match lessons.validation.zip(examiner.as_mut()) {
            None => stream.watch(loss)?,
            Some(((validation, every), engine)) => {
                step.is_multiple_of(every)
                    && stream.watch(finite(validation.loss_by(engine, network)?)?)?
            }
        };
        summary.resets += u64::from(reset);
        Ok((loss as f32, reset))
    }

    /// The share of the budget that is gone. It stays under 1 while batches are on their way.
    fn spent(&self) -> f64 {
        let spent = self.lessons.settings.budget.spent(self.summary.steps, self.summary.elapsed);
        if self.ask_queue(Queue::waiting) > 0 { spent.min(1_f64.next_down()) } else { spent }
    }

    /// Zero or false if there is no queue.
    fn ask_queue<T: Default>(&self, question: impl FnOnce(&Queue) -> T) -> T {
        match &self.learning {
            Learning::Here(_) => T::default(),
            Learning::Away(queue) => question(&queue.borrow()),
        }
    }

    /// Shows the learner as it is after all that was sent, and the rounds that are still to tell.
    fn settled<T>(&self, look: impl FnOnce(&Learner, &VecDeque<Round>) -> T) -> Result<T, Error> {
        match &self.learning {
            Learning::Here(learner) => Ok(look(learner, &VecDeque::new())),
            Learning::Away(queue) => {
                let mut queue = queue.borrow_mut();
                queue.settle().map(|()| look(queue.worker.learner(), &queue.rounds))
            }
        }
    }

    pub(crate) fn rates(&self) -> Result<Vec<Rate>, Error> {
        self.settled(|learner, _| learner.rates())
    }

    pub(crate) fn state(&self) -> Result<RunState, Error> {
        self.settled(|learner, sent| self.lessons.state(learner, sent.clone()))
    }
}
