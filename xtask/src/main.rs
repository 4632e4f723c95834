//! Experiments, figures and benchmarks.

mod bench;

use clap::Parser;
use std::process::ExitCode;

/// Limpid's experiments and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Time one part of Limpid.
    #[command(subcommand)]
    Bench(bench::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Bench(command) => bench::run(&command),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
