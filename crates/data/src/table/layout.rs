//! Finding the table in a CSV file: its separator, and its first row.

use crate::Problem;
use csv::{ReaderBuilder, StringRecord};

/// Rows that decide the separator and the table's width.
const SAMPLE_ROWS: usize = 50;

/// A row that is not empty.
pub(super) struct Row {
    pub line: u64,
    cells: StringRecord,
}

impl Row {
    /// A cell without the spaces around it. Cells past the end are empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    /// Cells up to the last that is not empty.
    pub(super) fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|&column| !self.cell(column).is_empty())
            .map_or(0, |last| last + 1)
    }

    pub(super) fn problem(&self, cause: String) -> Problem {
        Problem::Line { line: self.line, cause }
    }
}

/// The rows of the table, from its header or first row of data on.
pub(super) fn rows(text: &str) -> impl Iterator<Item = Row> {
    // The comma is tried last, because a file with decimal commas splits at it too.
    let (separator, width) = (b"\t;|,".iter())
        .map(|&separator| (separator, usual_width(text, separator)))
        .find(|&(_, width)| width >= 2)
        .unwrap_or((b',', 2));
    // A narrower row that holds a number is data, and its fault must be reported.
    let is_title = move |row: &Row| {
        row.width() < 2 || row.width() < width && !super::number::looks_like_one(row.cell(0))
    };
    split(text, separator).skip_while(is_title)
}

fn usual_width(text: &str, separator: u8) -> usize {
    let mut widths: Vec<_> =
        split(text, separator).take(SAMPLE_ROWS).map(|row| row.width()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Valid text in memory, with rows of any length, leaves the reader nothing to fail on.
    let rows = reader.into_records().flatten().map(|cells| {
        // A record's position is where the reader stood, which is before any blank lines.
        let (line, start) =
            cells.position().map_or((1, 0), |position| (position.line(), position.byte() as usize));
        let breaks = text.as_bytes()[start..].iter().take_while(|byte| b"\r\n".contains(byte));
        Row { line: line + breaks.filter(|&&byte| byte == b'\n').count() as u64, cells }
    });
    rows.filter(|row| row.width() > 0)
}
