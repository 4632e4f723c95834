//! `cargo xtask bench watch`: false alarms, delay, speed and memory.

mod command;
mod simulated;
mod streams;

use super::drift::{self, Engine, Found};
use anyhow::Result;
use limpid_watch::{Event, Watcher};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Streams for each figure. 0 leaves the simulations out
    #[arg(long, default_value_t = 20)]
    trials: u64,
    /// The first seed
    #[arg(long, default_value_t = 1000)]
    seed: u64,
    /// Add the labelled real series in DIR/tcpd and DIR/nab
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Add the speed and memory of this build of the command, over ten million rows
    #[arg(long, value_name = "PATH")]
    limpid: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if args.trials > 0 {
        let seeds = args.seed..args.seed + args.trials;
        simulated::quiet_streams(&seeds)?;
        simulated::changes(&seeds)?;
        simulated::spikes(&seeds)?;
    }
    if let Some(folder) = &args.data {
        let contenders =
            vec![("watch, drifts", engine(false)), ("watch, all events", engine(true))];
        drift::on_real_series(folder, contenders)?;
    }
    args.limpid.as_deref().map_or(Ok(()), command::speed_and_memory)
}

fn engine(with_anomalies: bool) -> Engine {
    Engine::Ours(Box::new(move |values| {
        let (mut watcher, mut found) = (Watcher::new(1)?, Vec::new());
        for (index, &value) in values.iter().enumerate() {
            found.extend(watcher.push(&[value])?.iter().filter_map(|event| match event {
                Event::Drift(drift) => Some(Found { index, onset: Some(drift.since as usize - 1) }),
                Event::Anomaly(_) => with_anomalies.then_some(Found { index, onset: Some(index) }),
            }));
        }
        Ok(found)
    }))
}
