//! The file from which a stopped training goes on.

use super::checksum::Checksum;
use crate::curve::Curve;
use anyhow::{Result, bail};
use limpid_runner::Snapshot;
use limpid_store::StateFormat;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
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
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    /// The flags that were set, by name.
    flags: BTreeMap<String, Value>,
    /// A [`Checksum`] of all that was read. Saved files depend on its wording.
    data: String,
}

/// Where the checkpoint of the model `out` lies.
pub(super) fn path_for(out: &Path) -> PathBuf {
    out.with_added_extension("checkpoint")
}

impl Origin {
    pub(super) fn new(flags: &impl Serialize, data: &Checksum) -> Result<Self> {
        let mut flags: BTreeMap<String, Value> =
            serde_json::from_value(serde_json::to_value(flags)?)?;
        flags.retain(|_, value| !value.is_null() && *value != Value::Array(Vec::new()));
        Ok(Self { flags, data: data.to_string() })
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
        // The first checkpoints of format 1 have the sum of nothing for a piped table.
        if self.data != saved.data && saved.data != Checksum::default().to_string() {
            bail!(
                "{path} is of other data: it had {}, and the inputs have {}",
                saved.data,
                self.data
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_checkpoint_without_a_sum_takes_any_data() {
        let of = |data: &str| Origin { flags: BTreeMap::new(), data: data.into() };
        let accepts =
            |saved| of("9 bytes, CRC-32 cbf43926").check(&of(saved), Path::new("m")).is_ok();
        assert!(accepts("0 bytes, CRC-32 00000000") && !accepts("9 bytes, CRC-32 00000001"));
    }
}
