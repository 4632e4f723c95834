//! From a file's bytes to its text.

use super::record::{Fault, is_break};
use super::{MAX_FILE_BYTES, MAX_ROW_BYTES};
use crate::array::NPY_MAGIC;
use crate::{Problem, gzip};
use encoding_rs::{Encoding, UTF_8};
use std::io::{BufReader, Read};
use std::path::Path;

pub(super) const NOT_TEXT: &str = "it is not UTF-8 text; save it as \"CSV UTF-8\"";

/// What kind of file holds a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CSV, TSV and the like.
    Text,
    /// The same, packed by gzip.
    Gzip,
    /// A NumPy array, which holds only numbers.
    Npy,
}

impl Format {
    /// The format that a file of this name should have.
    pub fn of_path(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("gz") => Self::Gzip,
            Some(extension) if extension.eq_ignore_ascii_case("npy") => Self::Npy,
            _ => Self::Text,
        }
    }
}

/// Reads to the end, but stops as soon as a limit is passed. `size` is that of the file, if known.
pub(super) fn read_all(reader: impl Read, size: u64) -> Result<(Vec<u8>, Format), Problem> {
    let too_large = || {
        let limit = MAX_FILE_BYTES >> 30;
        Problem::Format(format!("it is larger than the limit of {limit} GiB; split it by rows"))
    };
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let (mut reader, is_gzipped) = gzip::unpack(BufReader::new(reader))?;
    let format = if is_gzipped { Format::Gzip } else { Format::Text };
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(std::io::Error::from)?;
    // Twice the limit, since UTF-16 takes two bytes for a letter.
    let block = 2 * MAX_ROW_BYTES + 4;
    loop {
        let start = bytes.len();
        let is_last = reader.by_ref().take(block as u64).read_to_end(&mut bytes)? < block;
        let is_array = bytes.starts_with(NPY_MAGIC);
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(too_large());
        } else if is_last {
            return Ok((bytes, if is_array { Format::Npy } else { format }));
        } else if !is_array && !bytes[start..].iter().any(|&byte| is_break(byte)) {
            return Err(Fault::Long.at(line_at(&bytes, start)));
        }
    }
}

/// The text, which keeps its byte-order mark, and the encoding that the mark names.
pub(super) fn decode(bytes: Vec<u8>) -> Result<(String, &'static Encoding), Problem> {
    let not_text = |line| Problem::Line { line, cause: NOT_TEXT.into() };
    let encoding = Encoding::for_bom(&bytes).map_or(UTF_8, |(encoding, _)| encoding);
    let text = if encoding == UTF_8 {
        // Takes the bytes over, where the library call below would have them copied.
        String::from_utf8(bytes).map_err(|error| {
            not_text(line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
        })?
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        text.ok_or_else(|| Problem::Format(NOT_TEXT.into()))?.into_owned()
    };
    match memchr::memchr(0, text.as_bytes()) {
        Some(at) => Err(Problem::Line {
            line: line_at(text.as_bytes(), at),
            cause: format!("it holds a NUL byte, so {NOT_TEXT}"),
        }),
        None => Ok((text, encoding)),
    }
}

fn line_at(bytes: &[u8], at: usize) -> u64 {
    1 + memchr::memchr_iter(b'\n', &bytes[..at]).count() as u64
}
