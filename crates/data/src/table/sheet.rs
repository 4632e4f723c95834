//! A whole table in memory.

use super::MAX_COLUMNS;
use super::grid::Grid;
use super::header::{self, Header};
use super::kind::{self, Kind, Role, Unused, Verdict};
use super::number::{self, DecimalMark};
use super::source::{self, Format};
use super::store::Store;
use super::style::{self, Doubt, Style};
use super::survey::{self, Tally};
use super::words::{self, Gaps};
use crate::error::in_file;
use crate::npy::Array;
use crate::{Error, Problem};
use rayon::prelude::*;
use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// What a caller may know better than the file shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether the first row names the columns.
    pub header: Header,
    /// The decimal mark. By default the cells show it.
    pub decimal_mark: Option<DecimalMark>,
}

/// A table from a CSV, TSV or `.npy` file, gzipped or not, with at least one column.
///
/// Rows and columns count from 0, and rows leave out the header, titles and empty rows. As with a
/// slice, an index past the end panics.
pub struct Sheet {
    path: PathBuf,
    format: Format,
    pub(super) store: Store,
    names: Vec<String>,
    pub(super) columns: Vec<Column>,
    /// The decimal mark of columns that we add.
    pub(super) mark: DecimalMark,
    /// How the columns of numbers spell their gaps.
    pub(super) gaps: Gaps,
}

pub(super) struct Column {
    pub tally: Tally,
    pub style: Style,
    verdict: Verdict,
}

impl Sheet {
    /// Reads a file, whose bytes show its format.
    pub fn open(path: &Path, options: ReadOptions) -> Result<Self, Error> {
        in_file(path, || Self::from_bytes(path, read_file(path)?, options))
    }

    /// Reads to the end of `reader`. Messages call it `name`.
    pub fn read(
        name: impl AsRef<Path>,
        reader: impl Read,
        options: ReadOptions,
    ) -> Result<Self, Error> {
        let path = name.as_ref();
        in_file(path, || Self::from_bytes(path, source::read_all(reader, 0)?, options))
    }

    fn from_bytes(
        path: &Path,
        (bytes, format): (Vec<u8>, Format),
        options: ReadOptions,
    ) -> Result<Self, Problem> {
        let store = match format {
            Format::Npy => Store::Array(Array::new(bytes)?),
            _ => Store::Text(Grid::new(bytes, options.header)?),
        };
        if store.rows() == 0 || store.width() == 0 {
            return Err(Problem::Format("found no row of data".into()));
        } else if store.width() > MAX_COLUMNS {
            return Err(Problem::Format(super::record::Fault::Wide.to_string()));
        }
        Ok(Self::new(path, format, store, options.decimal_mark))
    }

    pub(super) fn new(
        path: &Path,
        format: Format,
        store: Store,
        given: Option<DecimalMark>,
    ) -> Self {
        let names = header::names((0..store.width()).map(|column| match &store {
            Store::Text(grid) if store.has_header() => grid.record(0).get(column),
            _ => Cow::Borrowed(""),
        }));
        let tallies = survey::survey(&store);
        let shown = style::shown_mark(&tallies);
        let numeric = tallies.iter().filter(|tally| tally.numbers() > 0 && tally.words.times == 0);
        let gaps = numeric.clone().fold(Gaps::default(), |gaps, tally| gaps.with(tally.gaps));
        let has_points = numeric
            .clone()
            .any(|tally| tally.doubtful[DecimalMark::Point as usize].count.times > 0);
        let usual = if store.separator() == b';' && !has_points {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        };
        let columns = (tallies.into_par_iter().enumerate())
            .map(|(column, tally)| {
                let style = Style::of(&tally, given, shown, store.separator());
                let verdict = kind::infer(&store, column, &names[column], &tally, &style);
                Column { tally, style, verdict }
            })
            .collect();
        let mark = given.or(shown).unwrap_or(usual);
        Self { path: path.to_owned(), format, store, names, columns, mark, gaps }
    }

    /// The file, or the name that was given for it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The format that it was read from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of rows of data, which is at least 1.
    pub fn rows(&self) -> usize {
        self.store.rows()
    }

    /// The number of rows that hold nothing but separators, and so are left out.
    pub fn empty_rows(&self) -> usize {
        match &self.store {
            Store::Text(grid) => grid.empty_rows,
            Store::Array(_) => 0,
        }
    }

    /// Whether the file names its columns.
    pub fn has_header(&self) -> bool {
        self.store.has_header()
    }

    /// Each column's name. No two are equal: one without a name is `column 3`, counting from 1,
    /// and a second `x` is `x_2`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A cell's text, without its quotes and the spaces around it.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        self.store.cell(row, column)
    }

    /// The line on which a row starts, counting from 1. In an array it is the row's number.
    pub fn line(&self, row: usize) -> u64 {
        match &self.store {
            Store::Text(grid) => grid.lines[row + grid.head()],
            Store::Array(_) => row as u64 + 1,
        }
    }

    /// How a column is read. It fails if that is in doubt, as with a stray word among numbers.
    pub fn kind(&self, column: usize) -> Result<Kind, Error> {
        self.columns[column].verdict.map_err(|doubt| self.doubt(column, doubt))
    }

    /// Overrides what a column was taken for.
    pub fn set_role(&mut self, column: usize, role: Role) {
        let Column { tally, style, verdict } = &mut self.columns[column];
        *verdict = match role {
            Role::Number => kind::as_numbers(tally, style),
            Role::Category => Ok(Kind::Category),
            Role::Ignored => Ok(Kind::Unused(Unused::Ignored)),
        };
    }

    /// Does for one column, in every later write, what [`Edits::keep_fractions`](super::Edits::keep_fractions)
    /// does for all.
    pub fn keep_fractions(&mut self, column: usize) {
        self.columns[column].style = self.unrounded(column);
    }

    /// A column's style without its rounding, unless its type of number needs that.
    pub(super) fn unrounded(&self, column: usize) -> Style {
        let mut style = self.columns[column].style;
        if !matches!(&self.store, Store::Array(array) if !array.element.holds_results()) {
            (style.whole, style.decimals) = (false, u16::MAX);
        }
        style
    }

    /// A column as finite numbers, with NaN for a gap. It fails if any cell is neither.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, Error> {
        let Column { tally, style, .. } = &self.columns[column];
        kind::as_numbers(tally, style).map_err(|doubt| self.doubt(column, doubt))?;
        let rows = (0..self.rows()).into_par_iter().with_min_len(4096);
        Ok(rows.map(|row| self.number(row, column).unwrap_or(f64::NAN)).collect())
    }

    #[inline]
    pub(super) fn number(&self, row: usize, column: usize) -> Option<f64> {
        match &self.store {
            Store::Text(_) => {
                Some(number::read(&self.cell(row, column), self.columns[column].style.mark)?.value)
            }
            Store::Array(array) => Some(array.get(row, column)),
        }
    }

    /// An error that names the file, the line and the column of a cell.
    pub fn error_at(&self, row: usize, column: usize, cause: impl fmt::Display) -> Error {
        let cause = format!("{}: {cause}", describe(column, &self.names[column]));
        let problem = match self.store {
            Store::Text(_) => Problem::Line { line: self.line(row), cause },
            Store::Array(_) => Problem::Format(format!("row {}: {cause}", row + 1)),
        };
        Error::File { path: self.path.clone(), problem }
    }

    fn doubt(&self, column: usize, (row, doubt): (usize, Doubt)) -> Error {
        self.error_at(row, column, doubt.cause(&self.cell(row, column)))
    }
}

impl fmt::Debug for Sheet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Sheet({:?}, {} rows, {:?})", self.path, self.rows(), self.names)
    }
}

/// A column's number, and its name if it has one.
pub(super) fn describe(column: usize, name: &str) -> String {
    match header::unnamed(column) {
        number if number == name => number,
        number => format!("{number} ({})", words::shown(name)),
    }
}

pub(super) fn read_file(path: &Path) -> Result<(Vec<u8>, Format), Problem> {
    let file = File::open(path)?;
    source::read_all(&file, file.metadata()?.len())
}
