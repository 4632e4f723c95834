//! Telling one training's data from another's.

use anyhow::{Context, Result};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Of all the bytes that it was shown.
#[derive(Default)]
pub(super) struct Checksum {
    sum: crc32fast::Hasher,
    bytes: u64,
}

impl Checksum {
    pub(super) fn of_files(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut checksum = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            File::open(path)
                .and_then(|file| io::copy(&mut checksum.over(file), &mut io::sink()))
                .with_context(|| path.display().to_string())?;
        }
        Ok(checksum)
    }

    /// `reader`, with all that is read from it added to the sum.
    pub(super) fn over(&mut self, reader: impl Read) -> impl Read {
        Summing { checksum: self, reader }
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes, CRC-32 {:08x}", self.bytes, self.sum.clone().finalize())
    }
}

struct Summing<'a, R> {
    checksum: &'a mut Checksum,
    reader: R,
}

impl<R: Read> Read for Summing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.checksum.sum.update(&buffer[..len]);
        self.checksum.bytes += len as u64;
        Ok(len)
    }
}
