//! `limpid info`.

use crate::console::Console;
use crate::tables::LONGEST_LIST;
use anyhow::Result;
use clap::Args;
use limpid_store::ModelFile;
use serde_json::{Map, Value, json};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:\n  limpid info photos.safetensors")]
pub(crate) struct Info {
    /// A file that `limpid train` saved
    model: PathBuf,
}

impl Info {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let model = ModelFile::load(&self.model)?;
        let mut networks = Map::new();
        for (name, network) in model.networks() {
            let mut entry = serde_json::to_value(network.architecture())?;
            entry["parameters"] = network.parameters().len().into();
            networks.insert(name.to_owned(), entry);
        }
        let facts = json!({
            "format": ModelFile::FORMAT,
            "kind": model.kind(),
            "networks": networks,
            "description": model.description::<Value>(model.kind())?,
            "training": model.training(),
        });
        let mut out = io::stdout().lock();
        if console.json {
            return Ok(writeln!(out, "{facts}")?);
        }
        for key in ["format", "kind", "networks", "description", "training"] {
            outline(&mut out, 0, key, &facts[key])?;
        }
        Ok(())
    }
}

/// Prints `value` as indented lines.
fn outline(out: &mut impl Write, indent: usize, key: &str, value: &Value) -> io::Result<()> {
    let nested = |value: &Value| value.is_object() || value.is_array();
    let entries: Vec<(String, &Value)> = match value {
        Value::Null => return Ok(()),
        Value::String(text) => {
            return writeln!(out, "{:indent$}{key}: {}", "", text.escape_debug());
        }
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) if items.len() > 8 && !items.iter().any(nested) => {
            return writeln!(out, "{:indent$}{key}: {} values", "", items.len());
        }
        Value::Array(items) if items.iter().any(nested) => {
            (1_usize..).map(|number| number.to_string()).zip(items).collect()
        }
        _ => return writeln!(out, "{:indent$}{key}: {value}", ""),
    };
    writeln!(out, "{:indent$}{key}:", "")?;
    for (key, value) in entries.iter().take(LONGEST_LIST) {
        outline(out, indent + 2, key, value)?;
    }
    if entries.len() > LONGEST_LIST {
        writeln!(out, "{:indent$}  and {} more", "", entries.len() - LONGEST_LIST)?;
    }
    Ok(())
}
