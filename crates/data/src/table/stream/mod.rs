//! Rows of numbers from a table that has no end.

mod lines;
mod parser;

use crate::error::in_file;
use crate::table::layout::Layout;
use crate::table::record::{self, Cells, Fault};
use crate::table::{MAX_ROW_BYTES, ReadOptions, header, number};
use crate::{Error, Problem};
use lines::Lines;
use parser::Parser;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The most lines that a quoted cell may span, or that are awaited to find the table.
const PATIENCE: usize = 100;

/// Reads a CSV or TSV stream in bounded memory, and hands out each row as soon as it has arrived.
///
/// Gaps, dates, identifiers and columns of words give NaN. A word among numbers makes its line bad;
/// if words keep coming, the column counts as one of words until numbers come back.
///
/// ```
/// use limpid_data::table::{ReadOptions, RowStream};
///
/// let input = "host,load\na,0.5\nb,oops\nc,0.7\n";
/// let mut stream = RowStream::new("load.csv", input.as_bytes(), ReadOptions::default())?;
/// let rows = stream.next_rows()?.unwrap();
/// assert_eq!((rows.lines, rows.values[1], rows.values[3]), (vec![2, 4], 0.5, 0.7));
/// assert!(rows.skipped[0].to_string().starts_with("load.csv: line 3: column 2 (`load`)"));
/// # Ok::<(), limpid_data::Error>(())
/// ```
pub struct RowStream<'a> {
    path: PathBuf,
    lines: Lines<'a>,
    /// The header as it stands in the file, if there is one.
    header: Option<String>,
    parser: Parser,
    ends: Vec<u32>,
}

/// The rows that had arrived.
#[derive(Debug, Default)]
pub struct Rows {
    /// The rows, one after another, with a value for each column.
    pub values: Vec<f64>,
    /// The line on which each row starts.
    pub lines: Vec<u64>,
    /// What was wrong with each line that was left out.
    pub skipped: Vec<Error>,
}

impl<'a> RowStream<'a> {
    /// Waits for the first row of data, which shows the layout. Messages call the stream `name`.
    /// One that ends with no row at all has no columns.
    pub fn new(
        name: impl AsRef<Path>,
        reader: impl Read + 'a,
        options: ReadOptions,
    ) -> Result<Self, Error> {
        let path = name.as_ref();
        in_file(path, || {
            let mut lines = Lines::new(reader)?;
            let layout = find_layout(&mut lines, options)?;
            let Layout { separator, width, start, line, has_header, .. } = layout;
            lines.pass(start, line - 1);
            let (mut ends, mut header, mut names) =
                (Vec::new(), None, header::names(vec![""; width]));
            if has_header {
                let missing = layout.missing_name();
                let text = missing.clone() + lines.whole();
                let record =
                    record::cut(&text, separator, &mut ends).map_err(|fault| fault.at(line))?;
                let cells = Cells { text: &text, ends: &ends };
                cells.fit(width).map_err(|fault| fault.at(line))?;
                names = header::names((0..width).map(|column| cells.get(column)));
                header = Some(text[missing.len()..cells.span(width - 1).end].to_owned());
                lines.pass(record.length - missing.len(), record.lines);
            }
            let mut parser = Parser::new(separator, options.decimal_mark);
            parser.start(names, lines.whole());
            Ok(Self { path: path.to_owned(), lines, header, parser, ends })
        })
    }

    /// Each column's name, as [`Sheet::names`](super::Sheet::names) gives them.
    pub fn names(&self) -> &[String] {
        &self.parser.names
    }

    /// Gives a stream that has no header the names of an earlier one, if they are as many.
    pub fn assume_names(&mut self, names: &[String]) {
        if self.header.is_none() && names.len() == self.names().len() {
            self.parser.start(names.to_vec(), self.lines.whole());
        }
    }

    /// Whether each column has lately held numbers that are read.
    pub fn numeric(&self) -> impl Iterator<Item = bool> {
        (0..self.names().len()).map(|column| self.parser.is_numeric(column))
    }

    /// The rows at hand. It waits only while there is none, and gives `None` at the end.
    pub fn next_rows(&mut self) -> Result<Option<Rows>, Error> {
        let mut rows = Rows::default();
        loop {
            while !self.lines.whole().is_empty() && self.take_row(&mut rows) {}
            if !rows.lines.is_empty() || !rows.skipped.is_empty() {
                return Ok(Some(rows));
            } else if self.lines.has_ended {
                return Ok(None);
            }
            let long = in_file(&self.path, || self.lines.wait())?;
            rows.skipped
                .extend(long.map(|problem| Error::File { path: self.path.clone(), problem }));
        }
    }

    /// Passes one row, unless the rest of a quoted cell is yet to come.
    fn take_row(&mut self, rows: &mut Rows) -> bool {
        let (text, line, width) = (self.lines.whole(), self.lines.line, self.names().len());
        let mut skip = |cause: String| {
            rows.skipped.push(Error::File {
                path: self.path.clone(),
                problem: Problem::Line { line, cause },
            });
        };
        let cut = record::cut(text, self.parser.separator, &mut self.ends);
        let cells = Cells { text, ends: &self.ends };
        // A stray quote among numbers must not hold up or swallow the rows after it.
        let is_numeric = |column: usize| column >= width || self.parser.is_numeric(column);
        let stray =
            |column: &usize| is_numeric(*column) && cells.raw(*column).contains(['\r', '\n']);
        let record = cut.and_then(|record| {
            match (0..cells.ends.len()).take_while(|_| record.lines > 1).find(stray) {
                Some(column) => Err(Fault::OpenQuote(column + 1)),
                None if cells.width() == 0 => Ok(record),
                None => cells.fit(width).map(|()| record),
            }
        });
        match record {
            Ok(record) => {
                // Files that are joined or rotated repeat their header.
                let is_header = self.header.as_ref().is_some_and(|header| {
                    text.trim_start_matches('\u{feff}')
                        .strip_prefix(header)
                        .is_some_and(|rest| rest.starts_with(['\r', '\n']))
                });
                if !is_header && (width == 1 || cells.width() > 0) {
                    match self.parser.parse(cells, &mut rows.values) {
                        Ok(()) => rows.lines.push(line),
                        Err(cause) => skip(cause),
                    }
                }
                self.lines.pass(record.length, record.lines);
            }
            Err(Fault::OpenQuote(column)) if !is_numeric(column - 1) && may_go_on(&self.lines) => {
                return false;
            }
            Err(fault) => {
                skip(fault.to_string());
                self.lines.pass_one();
            }
        }
        true
    }
}

/// Whether it is worth waiting for more lines than those at hand.
fn may_go_on(lines: &Lines) -> bool {
    let text = lines.whole();
    !lines.has_ended
        && text.len() <= MAX_ROW_BYTES
        && text.split_terminator(['\r', '\n']).nth(PATIENCE).is_none()
}

fn find_layout(lines: &mut Lines, options: ReadOptions) -> Result<Layout, Problem> {
    let mut tried = 0;
    loop {
        lines.wait()?.map_or(Ok(()), Err)?;
        let text = lines.whole();
        if text.len() > tried || lines.has_ended {
            lines.check_is_text()?;
            if lines.has_ended && text.trim().is_empty() {
                return Ok(Layout {
                    separator: b',',
                    width: 0,
                    start: text.len(),
                    line: 1,
                    has_header: false,
                    has_row_names: false,
                });
            }
            let layout = Layout::find(text, options.header);
            if !may_go_on(lines) || layout.as_ref().is_ok_and(|layout| shows_data(text, layout)) {
                return layout;
            }
            tried = text.len();
        }
    }
}

/// Whether the table so far holds a row of data, and not just what may be a title.
fn shows_data(text: &str, layout: &Layout) -> bool {
    let (mut text, mut ends, mut rows) = (&text[layout.start..], Vec::new(), 0);
    while let Ok(record) = record::cut(text, layout.separator, &mut ends)
        && record.length > 0
    {
        let cells = Cells { text, ends: &ends };
        let values = (0..ends.len()).filter(|&column| header::is_value(&cells.get(column))).count();
        let has_number = (0..ends.len()).any(|column| number::is_one(&cells.get(column)));
        if has_number && (rows > 0 || !layout.has_header && 2 * values > ends.len()) {
            return true;
        }
        (text, rows) = (&text[record.length..], rows + usize::from(cells.width() > 0));
    }
    false
}
