//! A module for each subcommand.

mod classify;
mod denoise;
mod encode;
mod export;
mod impute;
mod info;
mod score;
mod train;
mod watch;

use crate::console::Console;
use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use std::io::Write;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Denoise images, learning from the noisy images themselves or with a model
    Denoise(denoise::Denoise),
    /// Fill the gaps in a table
    Impute(impute::Impute),
    /// Say how odd each row of a table is, and why
    Score(score::Score),
    /// Turn each row of a table into a few numbers
    Encode(encode::Encode),
    /// Label the rows of a table, with a model from `limpid train --label`
    Classify(classify::Classify),
    /// Report drift and odd rows in a stream, as they come
    Watch(watch::Watch),
    /// Train a model on images or on a table, and save it
    Train(train::Train),
    /// Write a model as ONNX, for other tools
    Export(export::Export),
    /// Describe a model file
    Info(info::Info),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  limpid completions bash >> ~/.bash_completion")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Denoise(command) => command.run(console),
            Self::Impute(command) => command.run(console),
            Self::Score(command) => command.run(console),
            Self::Encode(command) => command.run(console),
            Self::Classify(command) => command.run(console),
            Self::Train(command) => command.run(console),
            Self::Export(command) => command.run(console),
            Self::Watch(_) if crate::machine::gpu_is_idle() => {
                anyhow::bail!("watch learns each row as it comes, on the CPU; drop --device cuda")
            }
            Self::Watch(command) => command.run(console),
            Self::Info(command) => command.run(console),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut crate::Arguments::command(),
                    "limpid",
                    &mut script,
                );
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}
