//! Saved states, such as checkpoints: a kind, a format and a value, in MessagePack.

use crate::{Durability, Error, write_atomically};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Read, Write};
use std::path::Path;

/// A state's first line is this and its kind.
const PREFIX: &str = "limpid ";

/// One kind of saved state, at its latest format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateFormat {
    /// What messages call it, such as `checkpoint`.
    pub kind: &'static str,
    /// The format that is written. Later ones are refused.
    pub version: u32,
}

impl StateFormat {
    /// Replaces the file at `path` by one that holds `state`.
    pub fn save(self, path: &Path, state: &impl Serialize) -> Result<(), Error> {
        let bytes = rmp_serde::to_vec_named(state).map_err(io::Error::other);
        write_atomically(path, Durability::Power, |out| {
            out.write_all(self.mark().as_bytes())?;
            out.write_all(&self.version.to_le_bytes())?;
            out.write_all(&bytes?)
        })
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn load<T: DeserializeOwned>(self, path: &Path) -> Result<T, Error> {
        let mut file = std::fs::File::open(path).map_err(Error::io(path))?;
        let (mut mark, mut version) = (vec![0; self.mark().len()], [0; 4]);
        let start = file.read_exact(&mut mark).and_then(|()| file.read_exact(&mut version));
        if start.is_err() || mark != self.mark().as_bytes() {
            return Err(Error::unreadable(path, self.kind, "it does not start like one"));
        }
        Error::check_format(path, u32::from_le_bytes(version), self.version)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::io(path))?;
        rmp_serde::from_slice(&bytes).map_err(|cause| Error::unreadable(path, self.kind, cause))
    }

    fn mark(self) -> String {
        format!("{PREFIX}{}\n", self.kind)
    }
}

/// The kind that a file's first line names, if it is a saved state.
pub(crate) fn kind_of(file: &[u8]) -> Option<String> {
    let kind = file.strip_prefix(PREFIX.as_bytes())?.split(|&byte| byte == b'\n').next()?;
    (kind.len() <= 40).then(|| kind.escape_ascii().to_string())
}
