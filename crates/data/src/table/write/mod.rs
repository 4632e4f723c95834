//! Writing a table back.

mod array;
mod text;

use super::style::Style;
use super::{Edits, Format, Sheet};
use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;
use std::io::{self, Write};
use std::ops::Range;

/// About this many cells are prepared at a time by each thread.
const BLOCK_CELLS: usize = 1 << 16;

impl Sheet {
    /// Writes the table with `edits`, in large pieces, and flushes `out`.
    ///
    /// As text, all else stays as it was, byte for byte. An array keeps its type, unless added
    /// columns need `float64`; text that is no number cannot go into one, and is an error of the
    /// kind [`InvalidInput`](io::ErrorKind::InvalidInput).
    pub fn write(&self, mut out: impl Write, format: Format, edits: &Edits) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, edits, &mut out)?,
            Format::Npy => array::write(self, edits, &mut out)?,
            Format::Gzip => {
                let mut packer = GzEncoder::new(&mut out, Compression::fast());
                text::write(self, edits, &mut packer)?;
                packer.finish()?;
            }
        }
        out.flush()
    }
}

/// Prepares blocks of rows in parallel, and writes them in order.
fn in_blocks(
    sheet: &Sheet,
    edits: &Edits,
    out: &mut dyn Write,
    prepare: impl Fn(Range<usize>) -> io::Result<Vec<u8>> + Sync,
) -> io::Result<()> {
    let size = BLOCK_CELLS.div_ceil(sheet.names().len() + edits.added.len());
    let firsts: Vec<_> = (0..sheet.rows()).step_by(size).collect();
    for round in firsts.chunks(4 * rayon::current_num_threads()) {
        let blocks = round.par_iter().map(|&first| prepare(first..sheet.rows().min(first + size)));
        blocks.collect::<Vec<_>>().into_iter().try_for_each(|block| out.write_all(&block?))?;
    }
    Ok(())
}

/// How a column's replaced numbers are written.
fn style(sheet: &Sheet, edits: &Edits, column: usize) -> Style {
    if edits.keeps_fractions { sheet.unrounded(column) } else { sheet.columns[column].style }
}

/// The columns of the file that are written.
fn kept_columns(sheet: &Sheet, edits: &Edits) -> Vec<usize> {
    edits.kept.clone().unwrap_or_else(|| (0..sheet.names().len()).collect())
}
