//! Experiments, figures and benchmarks.

mod bench;
mod datasets;
mod device;
mod figures;
mod gpu;
mod reproduce;

use clap::Parser;
use std::process::ExitCode;

/// Limpid's experiments and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run both papers' experiments, and write their figures, results.json and report.md.
    Reproduce(reproduce::Args),
    /// Time one part of Limpid.
    #[command(subcommand)]
    Bench(bench::Command),
    /// On a GPU: compare with the CPU, train the paper's two runs in full, and time the benchmarks.
    Gpu(gpu::Args),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Reproduce(args) => reproduce::run(&args),
        Command::Bench(command) => bench::run(&command),
        Command::Gpu(args) => gpu::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
