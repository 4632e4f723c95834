//! `limpid export`.

use crate::console::Console;
use crate::output::Overwrite;
use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use limpid_images::ImageModel;
use limpid_store::{Durability, ModelFile, write_atomically};
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:\n  limpid export photos.safetensors --out photos.onnx")]
pub(crate) struct Export {
    /// A file that `limpid train` saved
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Which network, for a model that has both [default: grey, which takes each channel alone]
    #[arg(long)]
    network: Option<Network>,
    #[command(flatten)]
    overwrite: Overwrite,
}

#[derive(Clone, Copy, ValueEnum)]
enum Network {
    Grey = 1,
    Colour = 3,
}

impl Export {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let file = ModelFile::load(&self.model)?;
        self.overwrite.guard([&self.model]).prepare(&self.out)?;
        let bytes = self.graph(&file).with_context(|| self.model.display().to_string())?;
        write_atomically(&self.out, Durability::Power, |out| out.write_all(&bytes))?;
        console.summary(
            format_args!("Wrote {}", self.out.display()),
            json!({ "out": self.out.to_string_lossy() }),
        )
    }

    fn graph(&self, file: &ModelFile) -> Result<Vec<u8>> {
        let model = ImageModel::from_file(file)?;
        let first = if model.network(1).is_some() { Network::Grey } else { Network::Colour };
        Ok(limpid_onnx::image_model(&model, self.network.unwrap_or(first) as usize)?)
    }
}
