//! `cargo xtask bench drift`: false alarms, delay and time per value, beside river.

mod calibration;
mod contenders;
mod datasets;
mod engine;
mod real;
mod river;
mod simulated;
mod streams;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::table;
use engine::Runner;
pub(super) use engine::{Engine, Found};
use river::River;

/// Measures the drift detectors, and prints the results as Markdown tables.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Add the labelled real series in DIR/tcpd and DIR/nab
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Add river's detectors, run by this Python
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    // Both are opened first, so that a wrong path fails at once.
    let datasets = args.data.as_deref().map(datasets::load).transpose()?;
    let mut runner = Runner::new(args.python.as_deref().map(River::start).transpose()?);

    calibration::run_lengths()?;
    calibration::asked_rates()?;
    simulated::usual_settings(&mut runner)?;
    simulated::equal_rates(&mut runner)?;
    match datasets {
        Some(datasets) => real::report(&datasets, Vec::new(), &mut runner)?,
        None => table::say("Left out: the real series. Add them with --data DIR.")?,
    }
    table::say(&match runner.river_version() {
        Some(version) => format!(
            "river {version}. Left out: its KSWIN, except on TCPD, as it is a thousand times \
             slower than its other detectors."
        ),
        None => "Left out: river. Add it with --python PATH.".to_owned(),
    })
}

/// Scores `others` beside the detectors on the real series in `folder`.
pub(super) fn on_real_series(folder: &Path, others: Vec<(&'static str, Engine)>) -> Result<()> {
    real::report(&datasets::load(folder)?, others, &mut Runner::new(None))
}
