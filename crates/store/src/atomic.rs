//! Files that appear whole or not at all.

use crate::Error;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

/// What a new file must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The death of the process, and a full disk.
    Process,
    /// A power cut too. Waiting for the disk takes milliseconds.
    Power,
}

/// Lets `write` fill a hidden file beside `path`, and then gives it that name. On an error the
/// hidden file is removed, and whatever was at `path` stays.
pub fn write_atomically(
    path: &Path,
    durability: Durability,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Error> {
    let attempt = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        // `tempfile`'s own files are private to their owner; a result should follow the umask.
        let draft = tempfile::Builder::new()
            .prefix(".limpid-")
            .suffix(".part")
            .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
        let old = std::fs::metadata(path).ok();
        if let Some(old) = &old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        let mut writer = BufWriter::with_capacity(1 << 16, draft.as_file());
        write(&mut writer)?;
        let file = writer.into_inner()?;
        // A power cut must not leave an empty file in the place of a good one.
        if durability == Durability::Power || old.is_some() {
            file.sync_all()?;
        }
        draft.persist(path)?;
        Ok(())
    };
    attempt().map_err(Error::io(path))
}
