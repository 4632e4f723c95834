//! Cutting one row of text into cells.
//!
//! The `csv` crate hands out copies of cells and drops blank lines. Writing a file back unchanged
//! needs each cell's place in it, so the cutting is done here, and tested against that crate.

use super::{MAX_COLUMNS, MAX_ROW_BYTES};
use crate::Problem;
use std::borrow::Cow;
use std::ops::Range;

/// As a separator, stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// A row, which quoted line breaks may spread over several lines.
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// Its bytes, with the line end.
    pub length: usize,
    /// Its lines.
    pub lines: u64,
}

/// Why text is not a row.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Fault {
    /// More text may yet close it.
    #[error("column {0}: the quote that opens this cell is not closed")]
    OpenQuote(usize),
    #[error("column {0}: the quote that opens this cell is not closed")]
    StrayQuote(usize),
    #[error("it is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20)]
    Long,
    #[error("it has more than the limit of {MAX_COLUMNS} columns")]
    Wide,
    #[error("it has {found} cells, but the first row has {expected}")]
    Ragged { found: usize, expected: usize },
}

impl Fault {
    pub(super) fn at(self, line: u64) -> Problem {
        Problem::Line { line, cause: self.to_string() }
    }
}

/// Cuts the row that `text` starts with, and replaces `ends` with where each of its cells ends.
pub(super) fn cut(text: &str, separator: u8, ends: &mut Vec<u32>) -> Result<Record, Fault> {
    let bytes = &text.as_bytes()[..text.len().min(MAX_ROW_BYTES + 3)];
    let other = if separator == BLANKS { b'\t' } else { separator };
    let ends_cell = |byte: u8| byte == separator || byte == other || is_break(byte);
    let is_padding = |byte: u8| byte == b' ' || byte == b'\t' && separator != b'\t';
    let run = |from: usize, within: &dyn Fn(u8) -> bool| {
        from + bytes[from..].iter().take_while(|&&byte| within(byte)).count()
    };
    let (mut at, mut lines) = (0, 1);
    ends.clear();
    loop {
        // Padding and the quote all sort before digits, signs and letters.
        if bytes.get(at).is_some_and(|&byte| byte <= b'"') {
            at = run(at, &is_padding);
            if bytes.get(at) == Some(&b'"') {
                let column = ends.len() + 1;
                let close = closing_quote(bytes, at + 1).ok_or(Fault::OpenQuote(column))?;
                let breaks = count_breaks(&bytes[at..close]);
                (at, lines) = (close + 1, lines + breaks);
                // Otherwise two stray quotes would swallow the rows between them.
                let after = if separator == BLANKS { at } else { run(at, &is_padding) };
                if breaks > 0 && bytes.get(after).is_some_and(|&byte| !ends_cell(byte)) {
                    return Err(Fault::StrayQuote(column));
                }
            }
        }
        at += bytes[at..].iter().position(|&byte| ends_cell(byte)).unwrap_or(bytes.len() - at);
        if at > MAX_ROW_BYTES {
            return Err(Fault::Long);
        }
        ends.push(at as u32);
        let length = match bytes[at..] {
            [] => at,
            // Python's `csv` module doubles the carriage return on Windows.
            [b'\r', b'\r', b'\n', ..] => at + 3,
            [b'\r', b'\n', ..] => at + 2,
            [b'\r' | b'\n', ..] => at + 1,
            _ if ends.len() > MAX_COLUMNS => return Err(Fault::Wide),
            _ => {
                at += 1;
                continue;
            }
        };
        return Ok(Record { length, lines });
    }
}

pub(super) fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

fn count_breaks(bytes: &[u8]) -> u64 {
    let count = |wanted: u8| bytes.iter().filter(|&&byte| byte == wanted).count() as u64;
    count(b'\n').max(count(b'\r'))
}

fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// The cells of a row that has been cut.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a, 'e> {
    /// Text that starts with the row.
    pub text: &'a str,
    pub ends: &'e [u32],
}

impl<'a> Cells<'a, '_> {
    #[inline]
    pub(super) fn span(self, column: usize) -> Range<usize> {
        let start = if column == 0 { 0 } else { self.ends[column - 1] as usize + 1 };
        start..self.ends[column] as usize
    }

    /// A cell as it stands in the file.
    #[inline]
    pub(super) fn raw(self, column: usize) -> &'a str {
        &self.text[self.span(column)]
    }

    /// A cell without its quotes and the spaces around it.
    #[inline]
    pub(super) fn get(self, column: usize) -> Cow<'a, str> {
        let raw = self.raw(column);
        let is_bare = |byte: Option<&u8>| byte.is_none_or(|byte| (b'#'..=b'~').contains(byte));
        if is_bare(raw.as_bytes().first()) && is_bare(raw.as_bytes().last()) {
            return Cow::Borrowed(raw);
        }
        unquote(raw)
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn width(self) -> usize {
        (0..self.ends.len())
            .rfind(|&column| !self.get(column).is_empty())
            .map_or(0, |last| last + 1)
    }

    /// Checks that the row has `expected` cells, or more that are empty.
    pub(super) fn fit(self, expected: usize) -> Result<(), Fault> {
        match self.ends.len() {
            found if found < expected => Err(Fault::Ragged { found, expected }),
            found if found > expected && self.width() > expected => {
                Err(Fault::Ragged { found: self.width(), expected })
            }
            _ => Ok(()),
        }
    }
}

fn unquote(raw: &str) -> Cow<'_, str> {
    let cell = trim(raw);
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(trim) {
        Some(inner) if inner.contains(['"', '\r']) => {
            Cow::Owned(inner.replace("\"\"", "\"").replace("\r\n", "\n"))
        }
        inner => Cow::Borrowed(inner.unwrap_or(cell)),
    }
}

/// Also trims what cannot be seen: zero-width spaces, byte-order marks and DOS's end of file.
fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}' | '\u{1a}')
    })
}
