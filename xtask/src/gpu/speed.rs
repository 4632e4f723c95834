//! The paper's runs in full, and the benchmarks.

use super::Failures;
use crate::bench::table::Table;
use crate::bench::train::{self, peers};
use crate::datasets::Digits;
use crate::reproduce::{NOISE, PAPER_STEPS};
use anyhow::{Result, ensure};
use clap::Parser;
use limpid_models::{Architecture, Loss, Network};
use limpid_runner::{Budget, Device, Recipe, Settings, Task};
use std::path::Path;
use std::time::Instant;

/// The options of `bench train`, and whether the peers can take the same step.
const BENCHMARKS: [(&str, bool); 10] = [
    ("--batch=128", true),
    ("--sampler=pods", false),
    ("--batch=1024", true),
    ("--model=conv:12,20,12 --size=24", true),
    ("--model=conv:32,32,32 --size=64", true),
    ("--model=dense:784,256,784", true),
    ("--optimizer=soap", false),
    ("--optimizer=saosa", false),
    ("--model=dense:784,256,784 --optimizer=saosa", false),
    ("--model=unet --size=48 --batch=12 --optimizer=soap", false),
];

pub(super) fn paper_runs(digits: &Digits, failures: &mut Failures) -> Result<()> {
    let note = "Seconds are on the clock, from the examples in memory to the weights. The first run also compiles.";
    let table =
        Table::start("The paper's 100 epochs", note, &["Run", "Seconds", "Test loss", "Resets"])?;
    let [train, test] =
        [&digits.train, &digits.test].map(|part| Task::denoise(part.examples(), NOISE));
    let architecture =
        Architecture::conv(digits.train.examples().shape(), &[16, 8, 8], Loss::CrossEntropy)?;
    let mut first = None;
    for (case, recipe) in [
        ("Classic", Recipe::classic()),
        ("Classic again", Recipe::classic()),
        ("BBTADD", Recipe::bbtadd()),
    ] {
        let mut run = || {
            let (mut network, start) = (Network::new(architecture.clone(), 1), Instant::now());
            let settings = Settings { recipe, budget: Budget::Steps(PAPER_STEPS), seed: 1 };
            let summary = Device::Cuda.train(&mut network, &train, &settings, &mut ())?;
            let seconds = start.elapsed().as_secs_f64();
            let repeats =
                recipe != Recipe::classic() || *first.get_or_insert(network.clone()) == network;
            ensure!(repeats, "the same seed gave other weights");
            Ok(vec![
                format!("{seconds:.2}"),
                format!("{:.4}", test.loss(&network)?),
                summary.resets.to_string(),
            ])
        };
        failures.row(&table, case, run())?;
    }
    table.end()
}

pub(super) fn benchmarks(python: Option<&Path>, failures: &mut Failures) -> Result<()> {
    let columns = ["bench train --device=cuda", "  Limpid", "Fastest peer", "Its rate", "Ratio"];
    let table = Table::start("Examples a second", "Each peer runs just after Limpid.", &columns)?;
    for (options, peers_too) in BENCHMARKS {
        let args = train::Args::try_parse_from(
            format!("train --device=cuda --seconds=1.5 {options}").split(' '),
        )?;
        let cells = train::measure(&args).map(|rate| {
            // A peer that fails is named, and the others still count.
            let timed = python
                .filter(|_| peers_too)
                .into_iter()
                .flat_map(|python| peers::time(python, &args));
            let timed =
                timed.filter_map(|peer| peer.inspect_err(|error| eprintln!("{error:#}")).ok());
            let fastest = timed.max_by(|a, b| a.rate.total_cmp(&b.rate));
            let beside = fastest.map(|peer| {
                [peer.name.into(), format!("{:.0}", peer.rate), format!("{:.1}", rate / peer.rate)]
            });
            [format!("{rate:.0}")].into_iter().chain(beside.unwrap_or_default()).collect()
        });
        failures.row(&table, options, cells)?;
    }
    table.end()
}
