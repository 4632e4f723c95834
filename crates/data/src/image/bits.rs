//! Samples as files store them: in either byte order, or packed into fewer bits than their type.

use super::page::{Layout, Page};
use crate::scalar::Endian;
use std::io::{Read, Result};

impl Layout {
    /// Whether a file gives a sample fewer bits than memory does.
    pub(super) fn is_packed(self) -> bool {
        self.bits != self.kind.bits()
    }

    /// Bytes in a row of a plane, in a file.
    pub(super) fn stored_row_bytes(self) -> usize {
        (self.shape.width * self.step() * usize::from(self.bits)).div_ceil(8)
    }

    /// Appends whole `rows` to `out`, as a file stores them. Packed ones start at a byte's top bit.
    pub(super) fn store(self, rows: &[u8], order: Endian, out: &mut Vec<u8>) {
        if !self.is_packed() {
            let start = out.len();
            out.extend_from_slice(rows);
            return order.convert(&mut out[start..], self.kind.size());
        }
        for row in rows.chunks(self.row_bytes()) {
            let (mut pending, mut held) = (0_u64, 0);
            for sample in row.chunks(self.kind.size()) {
                pending = pending << self.bits | Endian::NATIVE.get(sample);
                held += self.bits;
                while held >= 8 {
                    held -= 8;
                    out.push((pending >> held) as u8);
                }
            }
            if held > 0 {
                out.push((pending << (8 - held)) as u8);
            }
        }
    }
}

impl Page {
    /// Fills the page from `source`, which holds its samples unpacked and in `order`.
    pub(super) fn fill(&mut self, source: &mut dyn Read, order: Endian) -> Result<()> {
        let size = self.layout().kind.size();
        source.read_exact(self.bytes_mut())?;
        order.convert(self.bytes_mut(), size);
        Ok(())
    }

    /// Spreads out any packed rows that a decoder has left at the start of the page's bytes.
    pub(super) fn unpack(&mut self) {
        let layout = self.layout();
        if !layout.is_packed() {
            return;
        }
        let (packed_len, len) = (layout.stored_row_bytes(), layout.row_bytes());
        let (bytes, mut packed) = (self.bytes_mut(), vec![0; packed_len]);
        // From the last row up, so that none is overwritten before it is read.
        for row in (0..bytes.len() / len).rev() {
            packed.copy_from_slice(&bytes[row * packed_len..][..packed_len]);
            let (mut next, mut pending, mut held) = (packed.iter(), 0_u64, 0);
            for sample in bytes[row * len..][..len].chunks_mut(layout.kind.size()) {
                while held < layout.bits {
                    pending = pending << 8 | next.next().map_or(0, |&byte| byte.into());
                    held += 8;
                }
                held -= layout.bits;
                Endian::NATIVE.set(sample, pending >> held & ((1 << layout.bits) - 1));
            }
        }
    }
}
