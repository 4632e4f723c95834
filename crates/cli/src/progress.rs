//! A progress bar on standard error.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const TICKS: u64 = 10_000;

/// Clears itself when dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new(doing: &str) -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {percent:>3}%, {eta} left")
            .expect("a valid template");
        let bar = ProgressBar::new(TICKS).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.set_message(doing.to_owned());
        Self(bar)
    }

    pub(crate) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    /// Shows that `share` of the work is done.
    pub(crate) fn set(&self, share: f64) {
        self.0.set_position((share * TICKS as f64) as u64);
    }

    /// Takes the bar away while `print` writes.
    pub(crate) fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
