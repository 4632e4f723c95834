//! The file from which a stopped training goes on.

use crate::curve::Curve;
use anyhow::{Context, Result, bail};
use limpid_runner::Snapshot;
use limpid_store::StateFormat;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

pub(super) const FORMAT: StateFormat = StateFormat { kind: "checkpoint", version: 1 };

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub origin: Origin,
    /// A job may train several networks. All but the last of these have ended.
    pub runs: Vec<Snapshot>,
    pub curve: Curve,
}

/// What a training was given.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    /// The flags that were set, by name.
    flags: BTreeMap<String, Value>,
    /// A checksum of the files that were read.
    data: String,
}

/// Where the checkpoint of the model `out` lies.
pub(super) fn path_for(out: &Path) -> PathBuf {
    out.with_added_extension("checkpoint")
}

impl Origin {
    pub(super) fn new(flags: &impl Serialize, files: &[PathBuf]) -> Result<Self> {
        let mut flags: BTreeMap<String, Value> =
            serde_json::from_value(serde_json::to_value(flags)?)?;
        flags.retain(|_, value| !value.is_null() && *value != Value::Array(Vec::new()));
        let (mut sum, mut bytes) = (crc32fast::Hasher::new(), 0);
        // Standard input cannot be read again.
        for path in files.iter().filter(|path| path.is_file()) {
            let file = std::fs::File::open(path).with_context(|| path.display().to_string())?;
            let mut reader = BufReader::with_capacity(1 << 16, file);
            while let chunk @ [_, ..] = reader.fill_buf()? {
                let len = chunk.len();
                sum.update(chunk);
                reader.consume(len);
                bytes += len;
            }
        }
        Ok(Self { flags, data: format!("{bytes} bytes, CRC-32 {:08x}", sum.finalize()) })
    }

    /// Refuses to go on from `path`, which `saved` describes, unless nothing has changed.
    pub(super) fn check(&self, saved: &Self, path: &Path) -> Result<()> {
        let path = path.display();
        for name in self.flags.keys().chain(saved.flags.keys()) {
            let [now, then] = [self, saved].map(|origin| origin.flags.get(name));
            if now != then {
                let [now, then] =
                    [now, then].map(|value| value.map_or("not set".into(), Value::to_string));
                bail!("{path} is of other settings: --{name} was {then}, and is now {now}");
            }
        }
        if self.data != saved.data {
            bail!(
                "{path} is of other data: it had {}, and the inputs have {}",
                saved.data,
                self.data
            );
        }
        Ok(())
    }
}
