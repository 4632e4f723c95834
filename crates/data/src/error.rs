//! What can go wrong with data.

use std::path::{Path, PathBuf};

/// Data that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: Problem,
    },
    /// The values do not make whole examples.
    #[error("{values} values do not make one or more whole examples of {each}")]
    Ragged {
        /// Values given.
        values: usize,
        /// Values in an example.
        each: usize,
    },
    /// The values do not fill one page.
    #[error("{values} values do not make a page of {shape}")]
    PageSize {
        /// Values given.
        values: usize,
        /// The page's shape.
        shape: crate::Shape,
    },
    /// An example holds a NaN or an infinity.
    #[error("example {0} (counting from 0) holds a value that is not finite")]
    NotFinite(usize),
    /// There is not one label for each example.
    #[error("there are {examples} examples but {labels} labels")]
    LabelCount {
        /// Examples given.
        examples: usize,
        /// Labels given.
        labels: usize,
    },
    /// An index is past the last example.
    #[error("there is no example {index} among {count}")]
    NoSuchExample {
        /// The index asked for.
        index: usize,
        /// The number of examples.
        count: usize,
    },
    /// A noise level is out of range.
    #[error(
        "{0} is out of range: a deviation is finite and not negative, a peak is positive, and a share lies in 0 to 1"
    )]
    Noise(crate::Noise),
    /// The text does not name a noise.
    #[error(
        "`{0}` is not a noise; write gaussian:S, clipped:S, poisson:PEAK, mask:P or salt-pepper:P"
    )]
    NoiseName(String),
}

/// Why a file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The system could not read it.
    #[error("{0}")]
    Io(std::io::Error),
    /// It ends before the data that it promises.
    #[error("the file is cut short; copy or download it again")]
    Cut,
    /// It is not of the expected format.
    #[error("{0}")]
    Format(String),
    /// One line of a text file is wrong.
    #[error("line {line}: {cause}")]
    Line {
        /// The line, counting from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::UnexpectedEof { Self::Cut } else { Self::Io(error) }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Format(error.to_string())
    }
}

/// Runs `read`, and blames its failure on `path`.
pub(crate) fn in_file<T>(
    path: &Path,
    read: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Error> {
    read().map_err(|problem| Error::File { path: path.to_owned(), problem })
}
