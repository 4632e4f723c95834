//! Progress and the time left, on standard error.

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use limpid_models::{Architecture, Layer};
use limpid_runner::{Budget, Method, Recipe, Step, Updates};
use std::ops::ControlFlow;
use std::time::Duration;

const TICKS: f64 = 10_000.0;

/// Counts work in estimated seconds, and corrects the estimate by the pace so far.
pub(super) struct Progress {
    bar: ProgressBar,
    total: f64,
    done: f64,
}

impl Progress {
    pub(super) fn new(total: f64) -> Self {
        let style =
            ProgressStyle::with_template("{bar:30} {percent:>3}%, about {prefix} left  {wide_msg}")
                .expect("a valid template");
        Self { bar: ProgressBar::new(TICKS as u64).with_style(style), total, done: 0.0 }
    }

    /// Names what comes next. Without a terminal, that is a line of its own.
    pub(super) fn announce(&self, name: &str) {
        self.bar.set_message(name.to_owned());
        if self.bar.is_hidden() {
            eprintln!(
                "[{:3.0}%, about {} left] {name}",
                100.0 * self.done / self.total,
                self.left(self.done)
            );
        }
    }

    /// Adds work that the plan did not foresee.
    pub(super) fn extend(&mut self, cost: f64) {
        self.total += cost;
    }

    /// An observer that counts a run of this `cost` as it goes.
    pub(super) fn follow(&mut self, cost: f64) -> impl FnMut(&Step) -> ControlFlow<()> + Send + '_ {
        let start = self.done;
        self.done += cost;
        move |step| {
            let done = start + cost * step.spent;
            let position = (TICKS * done / self.total) as u64;
            if position != self.bar.position() {
                self.bar.set_prefix(self.left(done).to_string());
                self.bar.set_position(position);
            }
            ControlFlow::Continue(())
        }
    }

    pub(super) fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn left(&self, done: f64) -> HumanDuration {
        // The extra second steadies the pace while little is done.
        let pace = (self.bar.elapsed().as_secs_f64() + 1.0) / (done + 1.0);
        HumanDuration(Duration::from_secs_f64((self.total - done).max(0.0) * pace))
    }
}

/// A run's rough seconds on two cores, for the progress bar alone.
pub(super) fn run_cost(architecture: &Architecture, recipe: &Recipe, budget: Budget) -> f64 {
    let steps = match budget {
        Budget::Steps(steps) => steps as f64,
        Budget::Time(time) => return time.as_secs_f64(),
    };
    let size = architecture.parameter_count() as f64;
    let (example, update) = match architecture.layers()[0] {
        Layer::Conv(conv) => (conv.input.values() as f64 * 2.3e-8, 6e-5),
        _ => (size * 6e-11, size * 1e-9),
    };
    let updates = if recipe.updates == Updates::PerExample { recipe.batch as f64 } else { 1.0 };
    let effort = if recipe.method == Method::Saosa { 2.0 } else { 1.0 };
    steps * effort * (example * recipe.batch as f64 + update * updates)
}
