//! The command's speed and memory, fed through a pipe.

use super::streams::{Kind, Stream};
use crate::bench::table::{Table, say};
use anyhow::{Context, Result, ensure};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use sysinfo::{Pid, ProcessesToUpdate, System};

const COLUMNS: usize = 30;
/// Rows are drawn from this many that were printed beforehand, so that the feeder costs little.
const PRINTED: usize = 100_000;

pub(super) fn speed_and_memory(limpid: &Path) -> Result<()> {
    let mut stream = Stream::new(Kind::Factors(5), COLUMNS, 1);
    let print = |_| {
        stream.row(None).iter().map(|value| format!("{value:.5}")).collect::<Vec<_>>().join(",")
    };
    let lines: Vec<_> = (0..PRINTED).map(print).collect();
    let mut child = (Command::new(limpid).args(["watch", "--quiet"]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", limpid.display()))?;
    let mut input = BufWriter::with_capacity(1 << 16, child.stdin.take().context("no pipe")?);
    let pid = Pid::from_u32(child.id());
    let listener = std::thread::spawn(|| child.wait_with_output());

    let note = format!("{COLUMNS} correlated columns with five decimals, through a pipe.");
    let table = Table::start("The command", &note, &["Rows", "Rows a second", "Memory, MB"])?;
    let (mut rng, mut system) = (Xoshiro256PlusPlus::seed_from_u64(1), System::new());
    let start = Instant::now();
    for (row, line) in (1..=10_000_000_u32).zip(lines.choose_iter(&mut rng).context("no rows")?) {
        writeln!(input, "{line}")?;
        if [100_000, 1_000_000, 10_000_000].contains(&row) {
            let speed = f64::from(row) / start.elapsed().as_secs_f64();
            system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
            let memory = system.process(pid).context("the command has ended")?.memory();
            table.row(&[
                row.to_string(),
                format!("{speed:.0}"),
                format!("{:.1}", memory as f64 / 1e6),
            ])?;
        }
    }
    drop(input);
    table.end()?;
    let output = listener.join().ok().context("lost the command's output")??;
    ensure!(output.status.success(), "the command failed");
    let count = |kind| String::from_utf8_lossy(&output.stdout).matches(kind).count();
    say(&format!(
        "{} false drifts and {} anomalies in all.",
        count("\"drift\""),
        count("\"anomaly\"")
    ))
}
