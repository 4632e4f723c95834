//! A directory of tags, kept in its file's byte order.
//!
//! The `tiff` crate writes the machine's byte order only, and that would garble opaque values
//! such as ImageJ's labels and look-up tables.

use crate::scalar::Endian;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// The tags of one image.
#[derive(Clone, Debug)]
pub(super) struct Directory {
    pub(super) order: Endian,
    pub(super) fields: BTreeMap<u16, Field>,
    /// The directories that tags point to: EXIF and GPS.
    pub(super) children: BTreeMap<u16, Directory>,
}

/// A tag's value. Directories may share its bytes, as those of an ImageJ stack do.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) kind: u16,
    pub(super) bytes: Arc<[u8]>,
}

pub(super) const SHORT: u16 = 3;
pub(super) const LONG: u16 = 4;
pub(super) const LONG8: u16 = 16;

/// The bytes in one value of a field's `kind`.
pub(super) fn size_of_kind(kind: u16) -> Option<usize> {
    match kind {
        1 | 2 | 6 | 7 => Some(1),
        3 | 8 => Some(2),
        4 | 9 | 11 | 13 => Some(4),
        5 | 10 | 12 | 16..=18 => Some(8),
        _ => None,
    }
}

impl Field {
    fn size(&self) -> usize {
        size_of_kind(self.kind).unwrap_or(1)
    }
}

/// The two kinds of TIFF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Classic,
    Big,
}

impl Dialect {
    /// Bytes in an offset.
    pub(super) fn word(self) -> usize {
        if self == Self::Big { 8 } else { 4 }
    }

    /// Bytes in a directory's count of entries.
    pub(super) fn count(self) -> usize {
        if self == Self::Big { 8 } else { 2 }
    }

    /// Bytes in an entry.
    pub(super) fn entry(self) -> usize {
        4 + 2 * self.word()
    }

    /// The kind of a field of offsets.
    pub(super) fn offsets(self) -> u16 {
        if self == Self::Big { LONG8 } else { LONG }
    }
}

impl Directory {
    pub(super) fn new(order: Endian) -> Self {
        Self { order, fields: BTreeMap::new(), children: BTreeMap::new() }
    }

    pub(super) fn has(&self, tag: u16) -> bool {
        self.fields.contains_key(&tag)
    }

    /// The bytes of a tag's value; none if it is absent.
    pub(super) fn bytes(&self, tag: u16) -> &[u8] {
        self.fields.get(&tag).map_or(&[], |field| &field.bytes)
    }

    /// A tag's values, read as unsigned numbers; none if it is absent.
    pub(super) fn numbers(&self, tag: u16) -> impl ExactSizeIterator<Item = u64> + Clone {
        let size = self.fields.get(&tag).map_or(1, Field::size);
        self.bytes(tag).chunks(size).map(|bytes| self.order.get(bytes))
    }

    pub(super) fn number(&self, tag: u16) -> Option<u64> {
        self.numbers(tag).next()
    }

    pub(super) fn set(&mut self, tag: u16, kind: u16, numbers: &[u64]) {
        let size = size_of_kind(kind).unwrap_or(1);
        let mut bytes = vec![0; numbers.len() * size];
        bytes.chunks_mut(size).zip(numbers).for_each(|(bytes, &n)| self.order.set(bytes, n));
        self.fields.insert(tag, Field { kind, bytes: bytes.into() });
    }

    /// Keeps the tags that `keep` accepts, here and in the children.
    pub(super) fn retain(&mut self, keep: &dyn Fn(u16) -> bool) {
        // Kinds 13 and 18 point to directories that we have not read.
        self.fields.retain(|&tag, field| keep(tag) && !matches!(field.kind, 13 | 18));
        self.children.retain(|&tag, _| keep(tag));
        self.children.values_mut().for_each(|child| child.retain(keep));
    }
}

/// The start of a file: its header, and the chain of `directories` with their values.
pub(super) fn encode(directories: &[Directory], order: Endian, dialect: Dialect) -> Vec<u8> {
    let mut head =
        Head { bytes: vec![0; 2 * dialect.word()], order, dialect, seen: HashMap::new() };
    head.bytes[..2].copy_from_slice(if order == Endian::Big { b"MM" } else { b"II" });
    head.set(2, 2, if dialect == Dialect::Big { 43 } else { 42 });
    head.set(4, 2, 8); // BigTIFF's size of an offset. In a classic file the link replaces it.
    directories.iter().fold(dialect.word(), |link, directory| head.append(directory, link));
    head.bytes
}

struct Head {
    bytes: Vec<u8>,
    order: Endian,
    dialect: Dialect,
    /// Where the values written so far are, so that shared ones stay shared.
    seen: HashMap<*const u8, usize>,
}

impl Head {
    fn set(&mut self, at: usize, len: usize, number: usize) {
        self.order.set(&mut self.bytes[at..][..len], number as u64);
    }

    /// Adds `len` bytes at an even offset, which it returns.
    fn grow(&mut self, len: usize) -> usize {
        let start = self.bytes.len();
        self.bytes.resize(start + len.next_multiple_of(2), 0);
        start
    }

    /// Adds `directory`, points the offset at `link` to it, and returns the place of its own link.
    fn append(&mut self, directory: &Directory, link: usize) -> usize {
        let (dialect, word) = (self.dialect, self.dialect.word());
        let mut tags: Vec<_> = directory.fields.keys().chain(directory.children.keys()).collect();
        tags.sort_unstable();
        let start = self.grow(dialect.count() + tags.len() * dialect.entry() + word);
        self.set(link, word, start);
        self.set(start, dialect.count(), tags.len());
        let mut entry = start + dialect.count();
        for tag in tags {
            let value = entry + 4 + word;
            let (kind, count) = if let Some(field) = directory.fields.get(tag) {
                self.append_value(&field.bytes, value);
                (field.kind, field.bytes.len() / field.size())
            } else {
                self.append(&directory.children[tag], value);
                (dialect.offsets(), 1)
            };
            self.set(entry, 2, (*tag).into());
            self.set(entry + 2, 2, kind.into());
            self.set(entry + 4, word, count);
            entry += dialect.entry();
        }
        entry
    }

    /// Puts `bytes` in the word at `slot` if they fit, and their offset if not.
    fn append_value(&mut self, bytes: &[u8], slot: usize) {
        let word = self.dialect.word();
        if bytes.len() <= word {
            return self.bytes[slot..][..bytes.len()].copy_from_slice(bytes);
        }
        let start = self.seen.get(&bytes.as_ptr()).copied().unwrap_or_else(|| {
            let start = self.grow(bytes.len());
            self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
            self.seen.insert(bytes.as_ptr(), start);
            start
        });
        self.set(slot, word, start);
    }
}
