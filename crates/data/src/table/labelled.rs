//! Tables of plain numbers with no gaps, as examples for the experiments.

use super::grid::Grid;
use super::number::{self, DecimalMark, Numeral};
use super::record::{self, BLANKS, Cells};
use super::sheet::read_file;
use super::store::Store;
use super::style::Doubt;
use super::{Header, Sheet, layout, source, words};
use crate::error::in_file;
use crate::{Error, Examples, Labelled, Problem, Shape};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const LABEL_NAMES: [&str; 2] = ["label", "class"];
const GROUP_NAMES: [&str; 3] = ["recording", "subject", "group"];

/// What a labelled CSV file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The rows. Classes are numbered in the sorted order of their names.
    pub rows: Labelled,
    /// Each row's group, if the file has such a column. Rows of one group must not be split
    /// between training and testing.
    pub groups: Option<Vec<usize>>,
}

/// Reads a CSV or TSV file of numbers with a class in each row.
///
/// The class is in the column named `label` or `class`, or else in the last one. A column named
/// `recording`, `subject` or `group` gives the groups, and one with no name is skipped. Separators
/// may be commas, semicolons, tabs or bars, with decimal points or decimal commas. A title above
/// the table and empty rows are skipped.
pub fn read_labelled(path: &Path) -> Result<Table, Error> {
    in_file(path, || {
        let (bytes, format) = read_file(path)?;
        let mut grid = Grid::new(bytes, Header::Guess)?;
        if grid.layout.width < 2 {
            return Err(Problem::Format("found no row with a number and a label".into()));
        }
        let columns = Columns::of(grid.record(0));
        grid.layout.has_header = columns.has_header;
        let sheet = Sheet::new(path, format, Store::Text(grid), None);
        for &column in &columns.features {
            let Some((row, doubt)) = sheet.columns[column].style.doubt else { continue };
            let cause = doubt.cause(&sheet.cell(row, column));
            match doubt {
                // Here a point is always a decimal point.
                Doubt::Mark(DecimalMark::Point) => {}
                Doubt::Mark(_) => return Err(Problem::Line { line: sheet.line(row), cause }),
                _ => return Err(problem(&sheet, row, column, &cause)),
            }
        }
        let (mut values, mut labels, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..sheet.rows() {
            for &column in &columns.features {
                let value = plain(&sheet.cell(row, column), sheet.columns[column].style.mark);
                values.push(value.map_err(|cause| problem(&sheet, row, column, &cause))?);
            }
            labels.push(name(&sheet, row, columns.label)?);
            groups.extend(columns.group.map(|column| name(&sheet, row, column)).transpose()?);
        }
        // A header of numbers, such as wavelengths, shows only as a class that never comes again.
        if !columns.has_header && labels.iter().skip(1).all(|label| *label != labels[0]) {
            let cause = "this may be a header or the only row of its class; add a header that names the class's column `label`";
            return Err(Problem::Line { line: sheet.line(0), cause: cause.into() });
        }
        if values.is_empty() {
            return Err(Problem::Format("found no numbers under the header".into()));
        }
        let examples = Examples::from_floats(Shape::flat(columns.features.len()), values)?;
        Ok(Table {
            rows: Labelled::new(examples, number_names(&labels))?,
            groups: columns.group.map(|_| number_names(&groups)),
        })
    })
}

/// Reads rows of numbers separated by spaces, as in the official HAPT files.
pub fn read_spaced(path: &Path) -> Result<Examples, Error> {
    in_file(path, || {
        let (text, _) = source::decode(read_file(path)?.0)?;
        let (mut values, mut width, mut ends) = (Vec::new(), 0, Vec::new());
        for (line, text) in (1..).zip(layout::without_mark(&text).lines()) {
            record::cut(text, BLANKS, &mut ends).map_err(|fault| fault.at(line))?;
            let cells = Cells { text, ends: &ends };
            let found = cells.width();
            for column in 0..found {
                let value = plain(&cells.get(column), DecimalMark::Point);
                values.push(value.map_err(|cause| Problem::Line { line, cause })?);
            }
            if width == 0 {
                width = found;
            } else if found != width && found > 0 {
                let cause = format!("it has {found} numbers, but the first row has {width}");
                return Err(Problem::Line { line, cause });
            }
        }
        Ok(Examples::from_floats(Shape::flat(width), values)?)
    })
}

/// A finite number with no unit and no thousands separators.
fn plain(cell: &str, mark: DecimalMark) -> Result<f32, String> {
    match number::read(cell, mark) {
        Some(Numeral { grouped: true, .. }) => Err(Doubt::OtherMark.cause(cell)),
        Some(Numeral { value, unit: None, .. }) if (value as f32).is_finite() => Ok(value as f32),
        _ if cell.is_empty() => Err("a number is missing".into()),
        _ => Err(format!("{} is not a plain, finite number", words::shown(cell))),
    }
}

fn problem(sheet: &Sheet, row: usize, column: usize, cause: &str) -> Problem {
    Problem::Line { line: sheet.line(row), cause: format!("column {}: {cause}", column + 1) }
}

/// What each column is for.
struct Columns {
    has_header: bool,
    label: usize,
    group: Option<usize>,
    features: Vec<usize>,
}

impl Columns {
    fn of(first: Cells) -> Self {
        let width = first.ends.len();
        let named = |names: &[&str]| {
            names.iter().find_map(|name| {
                (0..width).find(|&column| first.get(column).eq_ignore_ascii_case(name))
            })
        };
        let (label, group) = (named(&LABEL_NAMES), named(&GROUP_NAMES));
        // One stray word among numbers is a fault in a row of data, not a header.
        let words = (0..width - 1).filter(|&column| !number::is_one(&first.get(column))).count();
        let has_header = label.is_some() || 2 * words > width - 1;
        let label = label.unwrap_or(width - 1);
        let is_feature = |&column: &usize| {
            column != label
                && Some(column) != group
                && !(has_header && first.get(column).is_empty())
        };
        Self { has_header, label, group, features: (0..width).filter(is_feature).collect() }
    }
}

/// A class or group, spelt so that `Yes.` equals `yes`, `1.0` equals `1`, and accents have one form.
fn name(sheet: &Sheet, row: usize, column: usize) -> Result<String, Problem> {
    let cell = words::folded(&sheet.cell(row, column));
    if ["", "na", "n/a", "#n/a", "nan", "null"].contains(&cell.as_str()) {
        return Err(problem(sheet, row, column, "the class or group is missing"));
    }
    Ok(cell.replace(',', ".").parse::<f64>().map_or(cell, |number| number.to_string()))
}

fn number_names(names: &[String]) -> Vec<usize> {
    let numbers: BTreeMap<_, _> =
        names.iter().collect::<BTreeSet<_>>().into_iter().zip(0..).collect();
    names.iter().map(|name| numbers[name]).collect()
}
