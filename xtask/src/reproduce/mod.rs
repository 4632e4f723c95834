//! `cargo xtask reproduce`: both papers' experiments, their figures and a report.
//!
//! Each module plans its [`Experiment`]s as data, so that the time left is known from the start.

mod bbtadd;
mod outcome;
mod output;
mod plan;
mod pods;
mod progress;
mod recipe;
mod saosa;
mod stability;
mod stacks;
mod trial;
mod verdict;

pub(crate) use bbtadd::NOISE;
pub(crate) use plan::PAPER_STEPS;
pub(crate) use pods::mostly_blank;

use crate::datasets::{find_tables, mnist};
use crate::device::DeviceName;
use anyhow::Result;
use output::Output;
use plan::Plan;
use progress::Progress;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Train for as long as the paper does: about 13 minutes a seed on two cores
    #[arg(long)]
    full: bool,
    /// Repeat each run with this many seeds, and draw their range as a band
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// Where the figures, results.json and report.md go; files of those names are replaced
    #[arg(long, value_name = "DIR", default_value = "target/reproduce")]
    out: PathBuf,
    /// Four IDX files named as MNIST's are, gzipped or not [default: the MNIST in xtask/mnist]
    #[arg(long, value_name = "DIR")]
    mnist: Option<PathBuf>,
    /// More data sets for the SAOSA half: hapt/, eeg/, blog-gender/ or labelled CSV files
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where to train
    #[arg(long, value_enum, default_value_t)]
    device: DeviceName,
}

/// Some runs, and the figures and the section of the report that they make.
trait Experiment {
    /// Its rough time on two cores, in seconds.
    fn cost(&self, plan: &Plan) -> f64;
    fn run(&self, lab: &mut Lab) -> Result<()>;
}

/// What experiments work with.
struct Lab<'a> {
    plan: &'a Plan,
    progress: Progress,
    output: Output,
    /// The classic run, which the default recipe is later held against.
    classic: Option<outcome::Outcome>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let plan = if args.full { Plan::full(args.seeds) } else { Plan::short(args.seeds) };
    reproduce(args, &Plan { gpu: args.device.gpu()?, ..plan })
}

fn reproduce(args: &Args, plan: &Plan) -> Result<()> {
    let digits = mnist(args.mnist.as_deref())?;
    let mut sets = vec![digits.split()?];
    if let Some(folder) = &args.data {
        sets.extend(find_tables(folder)?);
    }
    let output = Output::create(&args.out, plan, &sets)?;

    let images = bbtadd::Images::new(&digits, &sets[0])?;
    let mut experiments: Vec<Box<dyn Experiment>> = vec![
        Box::new(bbtadd::Paper::new(&images, plan)),
        Box::new(pods::Additions::new(&images, plan)),
        Box::new(recipe::ForImages::new(&images, plan)),
    ];
    for (place, set) in sets.iter().enumerate() {
        experiments.push(Box::new(saosa::Comparison::new(set, place, plan)?));
    }
    experiments.push(Box::new(stacks::Stacks(&sets)));
    experiments.push(Box::new(recipe::ForTables::new(&sets, plan)?));
    experiments.push(Box::new(stability::Stability(&sets)));

    let progress = Progress::new(experiments.iter().map(|experiment| experiment.cost(plan)).sum());
    let mut lab = Lab { plan, progress, output, classic: None };
    for experiment in &experiments {
        experiment.run(&mut lab)?;
        lab.output.save()?;
    }
    lab.progress.finish();
    println!("Wrote {}", lab.output.finish()?.display());
    Ok(())
}

#[cfg(test)]
mod tests;
