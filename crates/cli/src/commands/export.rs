//! `limpid export`.

use crate::console::Console;
use crate::output::Overwrite;
use crate::tables::list;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use limpid_images::ImageModel;
use limpid_store::{Durability, ModelFile, write_atomically};
use limpid_tables::{Job, Model};
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "\
A table model's graph takes raw cells, and can score, encode and classify, but not impute.

Examples:
  limpid export photos.safetensors --out photos.onnx
  limpid export sensors.safetensors --out sensors.onnx")]
pub(crate) struct Export {
    /// A file that `limpid train` saved
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Which network, for an image model with both [default: grey, which takes each channel alone]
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
        let graph = match file.kind() {
            Model::KIND => self.table(&file, console),
            _ => self.image(&file).map(|bytes| (bytes, vec!["denoise".to_owned()])),
        };
        let (bytes, jobs) = graph.with_context(|| self.model.display().to_string())?;
        write_atomically(&self.out, Durability::Power, |out| out.write_all(&bytes))?;
        console.summary(
            format_args!("Wrote {} for {}", self.out.display(), list(&jobs)),
            json!({ "out": self.out.to_string_lossy(), "jobs": jobs }),
        )
    }

    fn image(&self, file: &ModelFile) -> Result<Vec<u8>> {
        let model = ImageModel::from_file(file)?;
        let first = if model.network(1).is_some() { Network::Grey } else { Network::Colour };
        Ok(limpid_onnx::image_model(&model, self.network.unwrap_or(first) as usize)?)
    }

    /// The graph, and the jobs that it does.
    fn table(&self, file: &ModelFile, console: &Console) -> Result<(Vec<u8>, Vec<String>)> {
        ensure!(self.network.is_none(), "--network is for images, and this is a table model");
        let model = Model::from_file(file)?;
        let (bytes, mut jobs) = (limpid_onnx::table_model(&model)?, model.jobs());
        if jobs.contains(&Job::Impute) {
            console.note("impute has no ONNX form, and is left out");
            jobs.retain(|&job| job != Job::Impute);
        }
        Ok((bytes, jobs.iter().map(Job::to_string).collect()))
    }
}
