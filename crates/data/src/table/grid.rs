//! A text, and where each of its table's cells lies in it.

use super::header::Header;
use super::layout::Layout;
use super::record::{self, Cells};
use super::{number, source, words};
use crate::Problem;
use encoding_rs::Encoding;

/// The most lines of notes below a table.
const MOST_NOTES: usize = 50;

/// Takes the text's own size, four bytes a cell and sixteen a row.
#[derive(Debug)]
pub(super) struct Grid {
    pub text: String,
    pub encoding: &'static Encoding,
    pub layout: Layout,
    /// Where each row starts. The header counts as a row.
    pub starts: Vec<usize>,
    pub lines: Vec<u64>,
    /// For each row in turn, where its cells end, counted from its start.
    ends: Vec<u32>,
    /// Rows of nothing but separators, which are left out.
    pub empty_rows: usize,
}

/// What rows of nothing but separators are.
#[derive(Clone, Copy, PartialEq)]
enum EmptyRows {
    LeftOut,
    Gaps,
}

impl Grid {
    pub(super) fn new(bytes: Vec<u8>, header: Header) -> Result<Self, Problem> {
        let (mut text, encoding) = source::decode(bytes)?;
        let layout = Layout::find(&text, header)?;
        if layout.has_row_names {
            // The writer takes it out again.
            text.insert_str(layout.start, &layout.missing_name());
        }
        let mut grid = Self::index(text, encoding, layout, EmptyRows::LeftOut)?;
        if grid.empty_rows > 0 && grid.empty_rows as f64 <= 3.0 * grid.rows_of_gaps_by_chance() {
            grid = Self::index(grid.text, encoding, layout, EmptyRows::Gaps)?;
        }
        if grid.ends_in_totals() {
            grid.starts.pop();
        }
        Ok(grid)
    }

    fn index(
        text: String,
        encoding: &'static Encoding,
        layout: Layout,
        empty: EmptyRows,
    ) -> Result<Self, Problem> {
        let Layout { separator, width, mut start, mut line, .. } = layout;
        let most_rows = 1 + memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let most_rows = most_rows.min(1 + text.len() / width);
        let mut starts = Vec::with_capacity(most_rows);
        let mut lines = Vec::with_capacity(most_rows);
        let mut ends = Vec::with_capacity(most_rows * width);
        let (mut row, mut empty_rows, mut kept) = (Vec::new(), 0, 0);
        let mut follows_empty = false;
        while start < text.len() {
            let rest = &text[start..];
            let record = record::cut(rest, separator, &mut row).map_err(|fault| fault.at(line))?;
            let cells = Cells { text: rest, ends: &row };
            let is_empty = cells.width() == 0 && (empty == EmptyRows::LeftOut || row.len() < width);
            if follows_empty && !is_empty && width >= 3 && are_notes(rest, separator) {
                break;
            }
            follows_empty = is_empty;
            // In a single column a blank line is a gap, unless nothing comes after it.
            if !is_empty || width == 1 {
                cells.fit(width).map_err(|fault| fault.at(line))?;
                starts.push(start);
                lines.push(line);
                ends.extend_from_slice(&row[..width]);
                if !is_empty || cells.raw(0).contains('"') {
                    kept = starts.len();
                }
            } else {
                empty_rows += usize::from(row.len() > 1);
            }
            (start, line) = (start + record.length, line + record.lines);
        }
        starts.truncate(kept);
        Ok(Self { text, encoding, layout, starts, lines, ends, empty_rows })
    }

    /// How many rows would be all blank, if the blanks in the others fell by chance.
    fn rows_of_gaps_by_chance(&self) -> f64 {
        let rows = self.head()..self.starts.len();
        let sample = rows.clone().step_by(rows.len().div_ceil(10_000).max(1));
        let blanks =
            |column| sample.clone().filter(move |&row| self.record(row).get(column).is_empty());
        let share = |column| blanks(column).count() as f64 / sample.len().max(1) as f64;
        rows.len() as f64 * (0..self.layout.width).map(share).product::<f64>()
    }

    /// Whether the last row calls itself a total, and adds up some column.
    fn ends_in_totals(&self) -> bool {
        let Some(last) = self.starts.len().checked_sub(1) else { return false };
        let is_label = |column| {
            ["total", "totals", "grand total", "sum"]
                .contains(&words::folded(&self.record(last).get(column)).trim_end_matches(':'))
        };
        let value = |row, column| number::guess(&self.record(row).get(column));
        let adds_up = |column| {
            let sum: f64 = (self.head()..last).filter_map(|row| value(row, column)).sum();
            value(last, column)
                .is_some_and(|total| total != 0.0 && (total - sum).abs() <= 1e-3 * total.abs())
        };
        (0..self.layout.width).any(is_label) && (0..self.layout.width).any(adds_up)
    }

    /// The cells of a row, where the header counts as one.
    #[inline]
    pub(super) fn record(&self, index: usize) -> Cells<'_, '_> {
        let width = self.layout.width;
        Cells { text: &self.text[self.starts[index]..], ends: &self.ends[index * width..][..width] }
    }

    /// The number of rows above the first row of data: 1 or 0.
    #[inline]
    pub(super) fn head(&self) -> usize {
        usize::from(self.layout.has_header)
    }
}

/// Whether all of `text` is a few lines of remarks, such as a table's source.
fn are_notes(mut text: &str, separator: u8) -> bool {
    let mut ends = Vec::new();
    for _ in 0..MOST_NOTES {
        let Ok(record) = record::cut(text, separator, &mut ends) else { break };
        let cells = Cells { text, ends: &ends };
        let is_phrase =
            cells.get(0).contains([' ', '#']) && !super::header::is_value(&cells.get(0));
        if cells.width() > usize::from(is_phrase) {
            break;
        }
        text = &text[record.length..];
    }
    text.is_empty()
}
