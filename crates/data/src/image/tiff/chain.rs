//! Reads the chain of directories in a TIFF file or an EXIF block.

use super::directory::{Dialect, Directory, Field, size_of_kind};
use super::{damaged, tag};
use crate::Problem;
use crate::scalar::Endian;
use std::collections::{HashMap, HashSet};
use std::io::{Read, Seek};
use std::sync::Arc;

/// Tags from here up are private to some program.
const FIRST_PRIVATE_TAG: u16 = 1 << 15;

pub(super) struct Chain<R> {
    source: R,
    len: u64,
    pub(super) order: Endian,
    pub(super) dialect: Dialect,
    next: u64,
    visited: HashSet<u64>,
    /// The values read so far, by offset and length.
    values: HashMap<(u64, u64), Arc<[u8]>>,
    /// Bytes that may still be read, so that overlapping values cannot fill memory.
    budget: u64,
}

impl<R: Read + Seek> Chain<R> {
    /// Reads the header of `source`, which has `len` bytes.
    pub(super) fn new(mut source: R, len: u64) -> Result<Self, Problem> {
        let mut header = [0; 16];
        source.read_exact(&mut header)?;
        let order = if header[0] == b'M' { Endian::Big } else { Endian::Little };
        let dialect = if order.get(&header[2..4]) == 43 { Dialect::Big } else { Dialect::Classic };
        let next = order.get(&header[dialect.word()..][..dialect.word()]);
        let (visited, values) = Default::default();
        Ok(Self { source, len, order, dialect, next, visited, values, budget: 4 * len })
    }

    /// The next image's directory, if there is one.
    pub(super) fn next(&mut self) -> Result<Option<Directory>, Problem> {
        if self.next == 0 {
            return Ok(None);
        } else if !self.visited.insert(self.next) {
            return Err(damaged("its pages form a loop"));
        }
        let (mut directory, next) = self.directory(self.next)?;
        self.next = next;
        for tag in [tag::EXIF, tag::GPS] {
            // Programs often leave these dangling, which does the picture no harm.
            if let Some(Ok((child, _))) = directory.number(tag).map(|at| self.directory(at)) {
                directory.children.insert(tag, child);
            }
            directory.fields.remove(&tag);
        }
        Ok(Some(directory))
    }

    /// The directory at `offset`, and the offset of the one after it.
    fn directory(&mut self, offset: u64) -> Result<(Directory, u64), Problem> {
        let (order, dialect, word) = (self.order, self.dialect, self.dialect.word());
        let count = order.get(&self.bytes(offset, dialect.count() as u64)?);
        let len = count.saturating_mul(dialect.entry() as u64).saturating_add(word as u64);
        let table = self.bytes(offset + dialect.count() as u64, len)?;
        let (entries, link) = table.split_at(table.len() - word);
        let mut directory = Directory::new(order);
        for entry in entries.chunks(dialect.entry()) {
            let (tag, kind) = (order.get(&entry[..2]) as u16, order.get(&entry[2..4]) as u16);
            let (count, value) = entry[4..].split_at(word);
            let Some(size) = size_of_kind(kind) else { continue };
            let len = order.get(count).saturating_mul(size as u64);
            let bytes = match len <= word as u64 {
                true => value[..len as usize].into(),
                false => match self.shared(order.get(value), len) {
                    Err(Problem::Cut) if tag >= FIRST_PRIVATE_TAG => continue,
                    bytes => bytes?,
                },
            };
            directory.fields.entry(tag).or_insert(Field { kind, bytes });
        }
        Ok((directory, order.get(link)))
    }

    fn shared(&mut self, offset: u64, len: u64) -> Result<Arc<[u8]>, Problem> {
        if let Some(bytes) = self.values.get(&(offset, len)) {
            return Ok(bytes.clone());
        }
        let bytes: Arc<[u8]> = self.bytes(offset, len)?.into();
        self.values.insert((offset, len), bytes.clone());
        Ok(bytes)
    }

    fn bytes(&mut self, offset: u64, len: u64) -> Result<Vec<u8>, Problem> {
        if offset.saturating_add(len) > self.len {
            return Err(Problem::Cut);
        }
        self.budget = self.budget.checked_sub(len).ok_or_else(|| damaged("its tags overlap"))?;
        let mut bytes = vec![0; len as usize];
        seek(&mut self.source, offset)?;
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Moves to `offset`, keeping what a buffered reader has read ahead.
pub(super) fn seek(source: &mut impl Seek, offset: u64) -> std::io::Result<()> {
    let here = source.stream_position()?;
    source.seek_relative(offset.wrapping_sub(here) as i64)
}
