//! The same step in Keras, JAX and PyTorch.

use super::Args;
use crate::device::DeviceName;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;

/// It is built in, so that a copy of this program needs no checkout.
const SCRIPT: &str = include_str!("../../../peers/train_step.py");

pub(crate) struct Timed {
    pub name: &'static str,
    /// Examples a second.
    pub rate: f64,
    /// The JSON that it printed.
    pub line: String,
}

/// Times each peer as it is asked for.
pub(crate) fn time(python: &Path, args: &Args) -> impl Iterator<Item = Result<Timed>> {
    let (device, names): (_, &[_]) = match args.device {
        DeviceName::Cpu => ("cpu", &["keras", "jax", "torch", "torch-compile"]),
        DeviceName::Cuda => ("cuda", &["jax", "torch-graph", "torch-compile"]),
    };
    names.iter().map(move |&name| {
        let script = tempfile::Builder::new().suffix(".py").tempfile()?;
        std::fs::write(&script, SCRIPT)?;
        let output = Command::new(python)
            .arg(script.path())
            .args([name, "--device", device, "--model", &args.model])
            .args([
                format!("--size={}", args.size),
                format!("--batch={}", args.batch),
                format!("--seconds={}", args.seconds),
            ])
            .output()
            .with_context(|| format!("cannot run {}", python.display()))?;
        let [line, complaint] = [&output.stdout, &output.stderr].map(|bytes| {
            String::from_utf8_lossy(bytes).lines().last().unwrap_or_default().to_owned()
        });
        ensure!(output.status.success(), "{name} failed: {complaint}");
        let rate = serde_json::from_str::<serde_json::Value>(&line)?["examples_per_s"].as_f64();
        Ok(Timed { name, rate: rate.with_context(|| format!("{name} printed no rate"))?, line })
    })
}
