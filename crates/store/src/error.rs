//! What can go wrong with a stored file.

use std::path::{Path, PathBuf};

/// A file that cannot be written or read, or a model that is not the one wanted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        error: std::io::Error,
    },
    /// The file is of another kind, or damaged.
    #[error("{}: not a Limpid {kind}, or a damaged one: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What it should have been.
        kind: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The file is one of Limpid's, of another kind.
    #[error("{}: it is a {found}, not a {expected}", path.display())]
    OtherFile {
        /// The file.
        path: PathBuf,
        /// What it should have been.
        expected: &'static str,
        /// What it is.
        found: String,
    },
    /// A later release wrote the file.
    #[error("{}: its format is {found}, and this Limpid reads up to {known}; upgrade it", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format.
        found: u32,
        /// The latest format that this release reads.
        known: u32,
    },
    /// The model is for another job.
    #[error("the model is for {found}, not for {expected}")]
    OtherKind {
        /// The kind asked for.
        expected: String,
        /// The model's kind.
        found: String,
    },
    /// The model has no network of this name.
    #[error("the model has no network named `{0}`")]
    NoNetwork(String),
    /// The description does not fit its type.
    #[error("the model's description is not valid: {0}")]
    Description(#[from] serde_json::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn unreadable(path: &Path, kind: &'static str, cause: impl ToString) -> Self {
        Self::Unreadable { path: path.to_owned(), kind, cause: cause.to_string() }
    }

    pub(crate) fn check_format(path: &Path, found: u32, known: u32) -> Result<(), Self> {
        if found <= known {
            Ok(())
        } else {
            Err(Self::Newer { path: path.to_owned(), found, known })
        }
    }
}
