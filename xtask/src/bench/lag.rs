//! `cargo xtask bench lag`: what it costs BBTADD to hear of its losses late, as it does on a GPU.

use super::table::Table;
use crate::datasets::mnist;
use crate::reproduce::{NOISE, mostly_blank};
use anyhow::Result;
use limpid_models::{Architecture, Network};
use limpid_runner::{Budget, Device, Recipe, Settings, Task};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Batches of 128 in each run
    #[arg(long, default_value_t = 5000)]
    steps: u64,
    /// Runs for each figure
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(2..))]
    seeds: u64,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let digits = mnist(None)?;
    let (blanked, test) =
        (mostly_blank(digits.train.examples())?, Task::denoise(digits.test.examples(), NOISE));
    let note = "BBTADD's test loss on the CPU: the mean over the seeds, and its standard error.";
    let columns =
        ["Training images", "On time          ", "Late             ", "Late less on time"];
    let table = Table::start("The pods' lag", note, &columns)?;
    for (name, examples) in [("MNIST", digits.train.examples()), ("MNIST, mostly blank", &blanked)]
    {
        let losses = |device: Device| {
            let loss = |seed| {
                let mut network = Network::new(Architecture::paper(), seed);
                let settings =
                    Settings { recipe: Recipe::bbtadd(), budget: Budget::Steps(args.steps), seed };
                device.train(&mut network, &Task::denoise(examples, NOISE), &settings, &mut ())?;
                test.loss(&network)
            };
            (1..=args.seeds).map(loss).collect::<Result<Vec<_>, _>>()
        };
        let (on_time, late) = (losses(Device::Cpu)?, losses(Device::LaggingCpu)?);
        let costs: Vec<_> =
            late.iter().zip(&on_time).map(|(late, on_time)| late - on_time).collect();
        table.row(&[name.into(), estimate(&on_time), estimate(&late), estimate(&costs)])?;
    }
    table.end()
}

fn estimate(values: &[f64]) -> String {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    format!("{mean:.5} ± {:.5}", (variance / count).sqrt())
}
