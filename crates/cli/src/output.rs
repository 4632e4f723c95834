//! Keeping the user's files safe from our output.

use anyhow::{Context, Result, bail};
use clap::Args;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Args, Clone, Copy)]
pub(crate) struct Overwrite {
    /// Replace files that exist. Inputs are never replaced
    #[arg(long, short)]
    force: bool,
}

/// Says which paths may be written. Ask it before the work starts.
pub(crate) struct Guard {
    inputs: HashSet<PathBuf>,
    force: bool,
}

impl Overwrite {
    /// A guard over `inputs`: every file that the run reads, its model included.
    pub(crate) fn guard(self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Guard {
        let inputs = inputs.into_iter().filter_map(|path| path.as_ref().canonicalize().ok());
        Guard { inputs: inputs.collect(), force: self.force }
    }
}

impl Guard {
    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.inputs.contains(&real))
    }

    /// Refuses a path that is taken.
    pub(crate) fn check(&self, path: &Path) -> Result<()> {
        if !path.exists() {
            return Ok(());
        } else if self.is_input(path) {
            bail!("{} is an input, and inputs are never replaced; write elsewhere", path.display());
        } else if !path.is_file() {
            bail!("{} is a folder or a device; name a file", path.display());
        } else if !self.force {
            bail!("{} exists; give --force to replace it", path.display());
        }
        Ok(())
    }

    /// [`prepare`](Self::prepare) for a report, which must be none of the run's `results`. A
    /// `resumed` run replaces its own.
    pub(crate) fn prepare_report(
        &self,
        path: &Path,
        resumed: bool,
        results: impl IntoIterator<Item = PathBuf>,
    ) -> Result<()> {
        let ours =
            || std::fs::read_to_string(path).is_ok_and(|page| page.contains("<title>Limpid: "));
        if !(resumed && ours()) {
            self.prepare(path)?;
        }
        let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
        if results
            .into_iter()
            .any(|result| result.file_name() == path.file_name() && folder(&result) == folder(path))
        {
            bail!("{} is a result of this run; give --report another name", path.display());
        }
        Ok(())
    }

    /// Checks `path` and makes its folder, so that a long run does not fail at its end.
    pub(crate) fn prepare(&self, path: &Path) -> Result<()> {
        self.check(path)?;
        prepare_folder(path.parent().unwrap_or(path))
    }
}

/// Makes `folder` if need be, and makes sure that it takes files.
pub(crate) fn prepare_folder(folder: &Path) -> Result<()> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder).map(drop))
        .with_context(|| format!("cannot write in {}", folder.display()))
}
