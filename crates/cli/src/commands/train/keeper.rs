//! Watches a training, so that neither a kill nor a divergence loses it.

use super::checkpoint::{Checkpoint, FORMAT};
use crate::console::Console;
use crate::curve::Curve;
use crate::progress::Progress;
use limpid_runner::{Observer, Snapshot, Step};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(3);
/// Training runs at least this many times as long as saving took.
pub(super) const PATIENCE: u32 = 55;
/// The shell's code for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

static STOP: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C and SIGTERM ask for a checkpoint. A second one ends the program at once.
pub(super) fn catch_signals() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED);
        }
    })
}

pub(super) struct Keeper<'a> {
    console: &'a Console,
    progress: Progress,
    path: &'a Path,
    pub checkpoint: Checkpoint,
    /// Runs begun.
    begun: usize,
    due: Instant,
    health: Health,
}

/// How the current run is doing.
#[derive(Default)]
struct Health {
    /// Of the steps seen of it.
    curve: Curve,
    /// Weights that no loss has judged yet.
    candidate: Option<Snapshot>,
    good: Option<Snapshot>,
    /// It ended with a loss that was finite, but far above its first.
    exploded: bool,
}

impl<'a> Keeper<'a> {
    pub(super) fn new(console: &'a Console, path: &'a Path, checkpoint: Checkpoint) -> Self {
        let progress = console.progress("Training");
        Self {
            console,
            progress,
            path,
            checkpoint,
            begun: 0,
            due: Instant::now() + INTERVAL,
            health: Health::default(),
        }
    }

    /// Whether a run ended worse than it began.
    pub(super) fn exploded(&self) -> bool {
        self.health.exploded
    }

    /// An observer that gives a job back its last good weights, and the step that they are from.
    pub(super) fn last_good(&self) -> Option<(Replay, u64)> {
        let good = self.health.good.clone()?;
        let (earlier, step) =
            (self.checkpoint.runs.iter().take(self.begun - 1), good.summary().steps);
        Some((Replay(earlier.cloned().chain([good]).collect::<Vec<_>>().into_iter()), step))
    }

    /// False if a GPU has failed, which the run is about to say.
    fn record(&mut self, step: &Step) -> bool {
        let Ok(snapshot) = step.try_snapshot() else { return false };
        self.checkpoint.runs.truncate(self.begun - 1);
        self.checkpoint.runs.push(snapshot);
        true
    }

    /// Saves the checkpoint, whose making began at `start`.
    fn save(&mut self, start: Instant) -> bool {
        let result = FORMAT.save(self.path, &self.checkpoint);
        if let Err(error) = &result {
            self.progress
                .suspend(|| self.console.warn(format_args!("no checkpoint was saved: {error}")));
        }
        self.due = Instant::now()
            + INTERVAL.max(PATIENCE * start.elapsed()) * if result.is_ok() { 1 } else { 20 };
        result.is_ok()
    }
}

impl Observer for Keeper<'_> {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        if self.health.exploded {
            return ControlFlow::Break(());
        }
        self.progress.set(step.spent);
        self.checkpoint.curve.add(step);
        let now = Instant::now();
        let (stop, due) = (STOP.load(Ordering::Relaxed), now >= self.due);
        self.health.judge(step, due);
        let recorded = (stop || due || step.spent >= 1.0) && self.record(step);
        let saved = recorded && (stop || due) && self.save(now);
        if stop {
            self.progress = Progress::hidden();
            if saved {
                let path = self.path.display();
                self.console.warn(format_args!(
                    "stopped at step {}, and saved {path}; add --resume to go on",
                    self.checkpoint.curve.steps
                ));
            }
            std::process::exit(INTERRUPTED);
        }
        ControlFlow::Continue(())
    }

    fn resume(&mut self) -> Option<Snapshot> {
        if self.health.exploded {
            return None;
        }
        self.begun += 1;
        self.health = Health::default();
        self.checkpoint.runs.get(self.begun - 1).cloned()
    }
}

impl Health {
    fn judge(&mut self, step: &Step, due: bool) {
        self.curve.add(step);
        // The first loss to judge them is that of the step after them.
        if let Some(candidate) =
            self.candidate.take_if(|weights| weights.summary().steps < step.number)
            && step.loss <= 2.0 * self.curve.losses[0]
        {
            self.good = Some(candidate);
        }
        self.exploded =
            step.spent >= 1.0 && self.curve.steps == step.number && self.curve.exploded();
        if due || step.number.is_power_of_two() {
            self.candidate = Some(step.ending());
        }
    }
}

/// Hands each run of a job its end. A run past the last stops after one step.
pub(super) struct Replay(std::vec::IntoIter<Snapshot>);

impl Observer for Replay {
    fn observe(&mut self, _: &Step) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn resume(&mut self) -> Option<Snapshot> {
        self.0.next()
    }
}
