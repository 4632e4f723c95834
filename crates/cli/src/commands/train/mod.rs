//! `limpid train`: what images and tables share.

use crate::console::Console;
use crate::output::Overwrite;
use crate::training::{Effort, Tuning};
use anyhow::{Result, bail};
use clap::Args;
use limpid_models::Spec;
use std::path::PathBuf;

#[derive(Args)]
pub(crate) struct Train {
    /// Images and folders of images, or one table
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
    /// The network, such as conv:16,8,8 (the paper's)
    #[arg(long, help_heading = "Training")]
    arch: Option<Spec>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    tuning: Tuning,
}

impl Train {
    pub(crate) fn run(self, _: &Console) -> Result<()> {
        self.overwrite.guard(&self.inputs).prepare(&self.out)?;
        bail!("{} is neither an image nor a table", self.inputs[0].display())
    }
}
