//! Files that appear whole or not at all.

use crate::Error;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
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
        let (folder, prefix) = draft_place(path);
        // `tempfile`'s own files are private to their owner; a result should follow the umask.
        let draft = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path))?;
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

/// Removes the hidden files that killed processes left while writing `paths`. Nothing may be
/// writing them now.
pub fn remove_drafts<'a>(paths: impl IntoIterator<Item = &'a Path>) {
    let mut folders = HashMap::<_, HashSet<_>>::new();
    for (folder, prefix) in paths.into_iter().map(draft_place) {
        folders.entry(folder).or_default().insert(prefix);
    }
    for (folder, prefixes) in folders {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let start = name.to_str().and_then(|name| name.rfind('-').map(|at| &name[..=at]));
            if start.is_some_and(|start| prefixes.contains(start)) {
                // A draft that stays only takes up room.
                _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

/// The folder of the drafts of `path`, and how their names start. Its own name may be too long.
fn draft_place(path: &Path) -> (&Path, String) {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(path.file_name());
    (folder.unwrap_or(Path::new(".")), format!(".limpid-{hash:016x}-"))
}
