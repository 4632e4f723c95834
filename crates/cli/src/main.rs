//! The `limpid` command: arguments, progress and messages. The work is done in the other crates.

mod commands;
mod console;
mod curve;
mod images;
mod machine;
mod output;
mod progress;
mod report;
mod tables;
mod training;

use clap::Parser;
use commands::Command;
use console::Console;
use machine::Machine;
use std::process::ExitCode;

/// Denoise images, fill gaps in tables and watch streams, in seconds on a laptop.
#[derive(Parser)]
#[command(name = "limpid", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "General")]
    console: Console,
    #[command(flatten, next_help_heading = "General")]
    machine: Machine,
}

const EXAMPLES: &str = "\
Examples:
  limpid denoise noisy/ --out clean/
  limpid train photos/ --noise gaussian:0.1 --out photos.safetensors
  limpid denoise scan.tif --model photos.safetensors --out clean/
  limpid impute survey.csv --out filled.csv
  tail -n +1 -f readings.csv | limpid watch";

fn main() -> ExitCode {
    let Arguments { command, console, machine } = Arguments::parse();
    match machine.start().and_then(|()| command.run(&console)) {
        Ok(()) => {
            if machine::gpu_is_idle() {
                console.warn(
                    "--device cuda is for training, and this trained nothing; it ran on the CPU",
                );
            }
            ExitCode::SUCCESS
        }
        Err(error) if console::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::FAILURE
        }
    }
}
