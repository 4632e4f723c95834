//! Finding the table in a text: its separator, its width and its first row.

use super::header::{self, Header};
use super::record::{self, BLANKS, Cells, Fault};
use super::{MAX_COLUMNS, number, words};
use crate::Problem;
use std::borrow::Cow;
use std::collections::HashSet;

/// Rows that decide the layout, unless they take more than `SAMPLE_BYTES`.
pub(super) const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;
/// The comma is last, because a file with decimal commas splits at it too.
const SEPARATORS: [u8; 4] = *b"\t;|,";

/// Where a table lies in its text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub separator: u8,
    pub width: usize,
    /// The byte at which the header, or else the first row, starts.
    pub start: usize,
    /// The line of that byte.
    pub line: u64,
    pub has_header: bool,
    /// The header has no cell for the first column, as R's `write.table` saves row names.
    pub has_row_names: bool,
}

/// A row of the sample. It is not empty.
pub(super) struct Row<'a> {
    start: usize,
    line: u64,
    follows_blank: bool,
    /// The number of cells up to the last that is not empty.
    pub width: usize,
    pub cells: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    /// Cells past the end are empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| number::is_one(cell)).count()
    }
}

impl Layout {
    /// What the header lacks at its start: an empty cell above row names, or nothing.
    pub(super) fn missing_name(&self) -> String {
        if self.has_row_names {
            format!("\"\"{}", char::from(self.separator))
        } else {
            String::new()
        }
    }

    pub(super) fn find(text: &str, header: Header) -> Result<Self, Problem> {
        let sample = match Sample::declared(text).or_else(|| Sample::of_quoted_words(text)) {
            Some(sample) => sample,
            None => Sample::best(text)?,
        };
        let (rows, width) = (&sample.rows, sample.width());
        if rows.is_empty() {
            return Err(sample.fault.map_or_else(
                || Problem::Format("found no row of a table".into()),
                |(line, fault)| fault.at(line),
            ));
        }
        let mut first = (0..rows.len()).find(|&at| !is_title(&rows[at..], width)).unwrap_or(0);
        let is_unlike = header != Header::Absent && header::is_present(&rows[first..], width);
        let has_row_names = header != Header::Absent
            && !is_unlike
            && first > 0
            && has_row_names(text, &rows[first - 1..], width)?;
        first -= usize::from(has_row_names);
        let has_header = is_unlike || has_row_names || header == Header::Present;
        // Several cells right above the data are a header or a row that does not fit, not a title.
        let is_misfit = |above: &Row| above.width >= 2 && !above.cell(0).starts_with('#');
        let width = match first.checked_sub(1).map(|above| &rows[above]) {
            Some(above) if !has_header && !rows[first].follows_blank && is_misfit(above) => {
                first -= 1;
                above.width
            }
            _ => width,
        };
        let Row { start, line, .. } = rows[first];
        if width > MAX_COLUMNS {
            return Err(Fault::Wide.at(line));
        }
        Ok(Self { separator: sample.separator, width, start, line, has_header, has_row_names })
    }
}

/// Whether the first of `rows` names all columns but the first. Only R's quotes show that it is not
/// the last name that is missing.
fn has_row_names(text: &str, rows: &[Row], width: usize) -> Result<bool, Problem> {
    let (header, data) = (&rows[0], &rows[1..]);
    let mut names = HashSet::new();
    let is_one_short = header.cells.len() + 1 == width
        && header.width >= 2
        && !header.cell(0).starts_with('#')
        && !data[0].follows_blank
        && data.iter().all(|row| row.cells.len() == width && names.insert(row.cell(0)));
    let is_quoted = rows.iter().all(|row| text[row.start..].starts_with('"'));
    if is_one_short && !is_quoted && data.len() > 1 && header.numbers() == 0 {
        let fault = Fault::Ragged { found: width, expected: width - 1 };
        let cause = format!("{fault}; name each column, which for R's row names means the first");
        return Err(Problem::Line { line: data[0].line, cause });
    }
    Ok(is_one_short && is_quoted)
}

/// Whether the first of `rows` stands above the table.
fn is_title(rows: &[Row], width: usize) -> bool {
    let row = &rows[0];
    // A row that starts with a number is data, and its fault must be reported.
    if number::is_one(row.cell(0)) {
        return false;
    }
    // Only numbers below it can show that a later row is the header.
    let above_numbers = rows.iter().skip(1).position(|row| row.numbers() > 0).unwrap_or(0);
    let is_remark = row.width < width || row.cell(0).starts_with('#');
    let is_above_header = rows.iter().skip(1).take(above_numbers).any(|below| {
        let is_named = (width.min(2) - 1..width).all(|column| !words::is_gap(below.cell(column)));
        below.width == width && is_named && (is_remark || below.follows_blank)
    });
    row.cells.len() < width || row.width > width || row.width < width.min(2) || is_above_header
}

/// The first rows of a text, cut at one separator.
struct Sample<'a> {
    separator: u8,
    rows: Vec<Row<'a>>,
    /// What ended the sample early, and on which line.
    fault: Option<(u64, Fault)>,
}

impl<'a> Sample<'a> {
    fn cut(text: &'a str, separator: u8) -> Self {
        let mut sample = Self { separator, rows: Vec::new(), fault: None };
        let (mut start, mut line) = (text.len() - without_mark(text).len(), 1);
        let (mut ends, mut follows_blank) = (Vec::new(), false);
        let most = |start| if start < SAMPLE_BYTES { SAMPLE_ROWS } else { 8 };
        while start < text.len() && sample.rows.len() < most(start) {
            let record = match record::cut(&text[start..], separator, &mut ends) {
                Ok(record) => record,
                Err(fault) => return Self { fault: Some((line, fault)), ..sample },
            };
            let cells = Cells { text: &text[start..], ends: &ends };
            let width = cells.width();
            if width > 0 {
                let texts = (0..ends.len()).map(|column| cells.get(column));
                sample.rows.push(Row { start, line, follows_blank, width, cells: texts.collect() });
            }
            (start, line, follows_blank) = (start + record.length, line + record.lines, width == 0);
        }
        sample
    }

    /// Follows a first line such as `sep=;`, which Excel reads.
    fn declared(text: &'a str) -> Option<Self> {
        let rest = without_mark(text).trim_start_matches('"').strip_prefix("sep=")?;
        let separator = rest
            .bytes()
            .next()
            .filter(|&byte| byte == b'\t' || byte.is_ascii_punctuation() && byte != b'"')?;
        let mut sample = Self::cut(text, separator);
        sample.rows.retain(|row| row.line > 1);
        Some(sample)
    }

    /// Follows a first line such as `"a" "b"`, which R writes, whatever else the cells below hold.
    fn of_quoted_words(text: &'a str) -> Option<Self> {
        let (_, rest) = without_mark(text).lines().next()?.strip_prefix('"')?.split_once('"')?;
        rest.starts_with(" \"").then(|| Self::cut(text, BLANKS))
    }

    fn best(text: &'a str) -> Result<Self, Problem> {
        let mut best: Option<Self> = None;
        for separator in SEPARATORS {
            let sample = Self::cut(text, separator);
            if let Some((line, Fault::Wide)) = sample.fault {
                return Err(Fault::Wide.at(line));
            }
            // A later separator wins if it also cuts the header, as where cells hold `a;b`.
            let beats = |best: &Self| sample.is_even() && sample.first_line() < best.first_line();
            if sample.usual_cells() >= 2 && best.as_ref().is_none_or(beats) {
                best = Some(sample);
            }
        }
        let commas = Self::cut(text, b',');
        if best.as_ref().is_none_or(|best| best.separator == b',') && commas.is_one_column() {
            return Ok(Self::cut(text, b';'));
        }
        Ok(best.or_else(|| Some(Self::cut(text, BLANKS)).filter(Self::is_spaced)).unwrap_or(commas))
    }

    fn usual_cells(&self) -> usize {
        let mut counts: Vec<_> = self.rows.iter().map(|row| row.cells.len()).collect();
        counts.sort_unstable();
        // Of two rows, the first is the header, which sets the width.
        match self.rows.as_slice() {
            [header, _] if header.width >= 2 => header.cells.len(),
            _ => counts.get(counts.len() / 2).copied().unwrap_or(0),
        }
    }

    /// The table's columns, without those that trailing separators seem to make.
    fn width(&self) -> usize {
        let usual = self.usual_cells();
        let widths = self.rows.iter().map(|row| row.width);
        widths.filter(|&width| width <= usual).max().unwrap_or(usual)
    }

    /// The rows from where several in a row have more than one cell.
    fn body(&self) -> &[Row<'a>] {
        let is_cut = |at: &usize| self.rows[*at..].iter().take(3).all(|row| row.cells.len() >= 2);
        &self.rows[(0..self.rows.len()).find(is_cut).unwrap_or(self.rows.len())..]
    }

    fn first_line(&self) -> u64 {
        self.body().first().map_or(u64::MAX, |row| row.line)
    }

    fn is_even(&self) -> bool {
        self.body().windows(2).all(|pair| pair[0].cells.len() == pair[1].cells.len())
    }

    /// Whether this is one name above numbers with decimal commas, which were cut in two.
    fn is_one_column(&self) -> bool {
        let is_name = |row: &&Row| row.cells.len() == 1 && row.numbers() == 0;
        let data = &self.rows[self.rows.iter().take_while(is_name).count()..];
        let is_number = |row: &Row| {
            let joined = row.cells.join(",");
            row.cells.len() <= 2 && (number::is_one(&joined) || words::is_gap(&joined))
        };
        let has_commas = data.iter().any(|row| row.cells.len() == 2);
        data.len() < self.rows.len() && has_commas && data.iter().all(is_number)
    }

    /// Whether spaces set apart columns of numbers, and not the words of one column.
    fn is_spaced(&self) -> bool {
        let width = self.width();
        let rows = self.rows.iter().skip_while(|row| row.cell(0).starts_with('#'));
        let numeric = rows.clone().filter(|row| row.numbers() >= 2).count();
        let first_fits = rows.clone().next().is_some_and(|row| row.width == width);
        first_fits && 2 * numeric >= rows.count()
    }
}

/// The text after its byte-order mark.
pub(super) fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
