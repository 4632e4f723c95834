//! A path that may be `-`, for standard input or output.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// An input, as messages call it.
pub(crate) fn name(path: &Path) -> &Path {
    if is_standard(path) { Path::new("standard input") } else { path }
}

pub(crate) fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(match is_standard(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).with_context(|| path.display().to_string())?),
    })
}
