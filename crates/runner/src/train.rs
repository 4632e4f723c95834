//! The training loop: Algorithm 1 of the BBTADD paper, of which classic epochs are a special case.

use crate::learner::{Learner, mean};
use crate::stream::Stream;
use crate::{Error, Observer, Sampler, Settings, Signal, Step, Task, Updates};
use limpid_models::Network;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::time::{Duration, Instant};

const LARGEST_BATCH: usize = 1 << 20;

/// What a run did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
    task.check(network.architecture())?;
    if !(1..=LARGEST_BATCH).contains(&recipe.batch) {
        return Err(Error::BatchSize(recipe.batch));
    }
    let validation = match recipe.sampler {
        Sampler::Pods { watch: Some(watch), .. }
            if let Signal::Validation { every } = watch.signal =>
        {
            Some((task.validation.ok_or(Error::NoValidation)?, every.get()))
        }
        _ => None,
    };
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    // `Network::new` may have been given the same seed.
    rng.jump();
    let mut stream = Stream::new(recipe.sampler, task.count())?;
    let mut learner = Learner::new(recipe.method, network.architecture())?;
    let (mut drawn, mut losses) = (vec![0; recipe.batch], vec![0.0; recipe.batch]);
    let per_update = if recipe.updates == Updates::PerExample { 1 } else { recipe.batch };
    let mut summary = Summary::default();
    let mut spent = budget.spent(0, Duration::ZERO);

    while spent < 1.0 {
        let factor = recipe.schedule.factor(summary.steps, spent);
        summary.steps += 1;
        let step = summary.steps;
        let finite =
            |loss: f64| if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { step }) };

        stream.draw(&mut rng, &mut drawn)?;
        for (indices, losses) in drawn.chunks(per_update).zip(losses.chunks_mut(per_update)) {
            let batch = task.batch(network.architecture(), indices, rng.next_u64());
            learner.learn(network, &batch, factor, &mut rng, losses).map_err(
                |error| match error {
                    Error::Optimizer(limpid_optim::Error::NotFinite) => Error::Diverged { step },
                    other => other,
                },
            )?;
        }
        let loss = finite(mean(&losses).into())?;
        stream.rescore(&drawn, &losses)?;
        let reset = match validation {
            None => stream.watch(loss)?,
            Some((validation, every)) => {
                step.is_multiple_of(every)
                    && stream.watch(finite(validation.loss_by(&mut learner.engine, network)?)?)?
            }
        };

        summary.resets += u64::from(reset);
        summary.elapsed += clock.elapsed();
        spent = budget.spent(step, summary.elapsed);
        let report = Step {
            number: step,
            spent,
            elapsed: summary.elapsed,
            drawn: &drawn,
            loss: loss as f32,
            reset,
            network,
            learner: &learner,
        };
        if observer.observe(&report).is_break() {
            break;
        }
        clock = Instant::now();
    }
    // No loss has seen the last update.
    if network.parameters().iter().all(|weight| weight.is_finite()) {
        Ok(summary)
    } else {
        Err(Error::Diverged { step: summary.steps })
    }
}
