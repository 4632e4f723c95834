//! `cargo xtask gpu`: all that there is to learn from a GPU, in one run.

mod cases;
mod gradients;
mod speed;
mod training;

use crate::bench::table::{Table, say};
use crate::datasets::mnist;
use anyhow::{Result, ensure};
use limpid_runner::Device;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only compare small cases with the CPU, and time nothing
    #[arg(long)]
    checks: bool,
    /// Four IDX files named as MNIST's are [default: xtask/mnist, where this was built]
    #[arg(long, value_name = "DIR", conflicts_with = "checks")]
    mnist: Option<PathBuf>,
    /// A Python with PyTorch and JAX for CUDA, to time those too
    #[arg(long, value_name = "PATH", conflicts_with = "checks")]
    python: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    say(&format!("# {}\n", Device::gpu_name()?))?;
    let digits = (!args.checks).then(|| mnist(args.mnist.as_deref())).transpose()?;
    let mut failures = Failures::default();
    gradients::compare(!args.checks, &mut failures)?;
    training::compare(&mut failures)?;
    if let Some(digits) = digits {
        speed::paper_runs(&digits, &mut failures)?;
        speed::benchmarks(args.python.as_deref(), &mut failures)?;
    }
    ensure!(failures.0.is_empty(), "these failed:\n{}", failures.0.join("\n"));
    Ok(())
}

/// One case's failure does not stop the others, since a GPU may be hard to come by.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    /// Prints a case's row.
    fn row(&mut self, table: &Table, case: &str, cells: Result<Vec<String>>) -> Result<()> {
        let cells = cells.unwrap_or_else(|error| {
            self.0.push(format!("{case}: {error:#}"));
            vec!["FAILED".into()]
        });
        table.row(&[vec![case.to_owned()], cells].concat())
    }
}

/// A cell for an error that may be at most `bound`.
fn within(error: f32, bound: f32) -> Result<String> {
    ensure!(error <= bound, "an error of {error:.1e} is over {bound:.0e}");
    Ok(format!("{error:.1e}"))
}
