//! Transparency by a colour key: pixels of one exact colour are clear.

use crate::image::page::Page;
use crate::scalar::Endian;

/// The clear colour, and which pixels had it when the page was read.
#[derive(Clone, Debug)]
pub(super) struct ColourKey {
    /// One pixel, as it lies in memory.
    colour: Vec<u8>,
    /// The byte of a pixel that holds the lowest bit of a sample.
    lowest: usize,
    /// A bit for each pixel.
    clear: Vec<u8>,
}

impl ColourKey {
    /// The key that a `tRNS` chunk gives a grey or RGB page.
    pub(super) fn new(chunk: &[u8], page: &Page) -> Option<Self> {
        let layout = page.layout();
        if layout.extras > 0 || chunk.len() != 2 * layout.shape.channels {
            return None;
        }
        let size = layout.kind.size();
        let mut colour = vec![0; layout.step() * size];
        for (sample, stored) in colour.chunks_mut(size).zip(chunk.chunks(2)) {
            Endian::NATIVE.set(sample, Endian::Big.get(stored));
        }
        let clear = page.bytes().chunks(8 * colour.len()).map(|eight| {
            eight
                .chunks(colour.len())
                .rev()
                .fold(0, |bits, pixel| bits << 1 | u8::from(pixel == colour))
        });
        let lowest = if Endian::NATIVE == Endian::Big { size - 1 } else { 0 };
        Some(Self { clear: clear.collect(), colour, lowest })
    }

    /// Gives the key back to the clear pixels of row `y`, and moves others that have it by a step.
    pub(super) fn restore(&self, y: usize, row: &mut [u8]) {
        let first = y * (row.len() / self.colour.len());
        for (at, pixel) in (first..).zip(row.chunks_mut(self.colour.len())) {
            if self.clear[at / 8] >> (at % 8) & 1 == 1 {
                pixel.copy_from_slice(&self.colour);
            } else if *pixel == self.colour {
                pixel[self.lowest] ^= 1;
            }
        }
    }
}
