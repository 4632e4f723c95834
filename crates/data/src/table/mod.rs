//! Tables of numbers in text files.

mod layout;
mod number;

use crate::error::in_file;
use crate::{Error, Examples, Labelled, Problem, Shape};
use layout::Row;
use number::Numbers;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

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
        let text = read_text(path)?;
        let mut rows = layout::rows(&text).peekable();
        let first = rows
            .peek()
            .ok_or_else(|| Problem::Format("found no row with a number and a label".into()))?;
        let (columns, first_line) = (Columns::of(first), first.line);
        if columns.has_header {
            rows.next();
        }
        let (mut numbers, mut values, mut labels, mut groups) =
            (Numbers::default(), Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            if row.width() > columns.width {
                return Err(row.problem(format!(
                    "it has {} cells, but the first row has {}",
                    row.width(),
                    columns.width
                )));
            }
            for &column in &columns.features {
                values.push(
                    numbers
                        .parse(row.cell(column), row.line)
                        .map_err(|cause| row.problem(format!("column {}: {cause}", column + 1)))?,
                );
            }
            labels.push(name(&row, columns.label)?);
            groups.extend(columns.group.map(|column| name(&row, column)).transpose()?);
        }
        numbers.finish()?;
        // A header of numbers, such as wavelengths, shows only as a class that never comes again.
        if !columns.has_header && labels.iter().skip(1).all(|label| *label != labels[0]) {
            let cause = "this may be a header or the only row of its class; add a header that names the class's column `label`";
            return Err(Problem::Line { line: first_line, cause: cause.into() });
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
        let (mut values, mut width) = (Vec::new(), 0);
        for (line, text) in
            (1..).zip(read_text(path)?.lines()).filter(|(_, text)| !text.trim().is_empty())
        {
            let before = values.len();
            for cell in text.split_whitespace() {
                values.push(number::plain(cell).map_err(|cause| Problem::Line { line, cause })?);
            }
            let found = values.len() - before;
            if before == 0 {
                width = found;
            } else if found != width {
                return Err(Problem::Line {
                    line,
                    cause: format!("it has {found} numbers, but the first row has {width}"),
                });
            }
        }
        Ok(Examples::from_floats(Shape::flat(width), values)?)
    })
}

fn read_text(path: &Path) -> Result<String, Problem> {
    match encoding_rs::UTF_8.decode(&std::fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Problem::Format("it is not UTF-8 text; save it as \"CSV UTF-8\"".into())),
    }
}

/// What each column is for.
struct Columns {
    has_header: bool,
    width: usize,
    label: usize,
    group: Option<usize>,
    features: Vec<usize>,
}

impl Columns {
    fn of(first: &Row) -> Self {
        let width = first.width();
        let named = |names: &[&str]| {
            names.iter().find_map(|name| {
                (0..width).find(|&column| first.cell(column).eq_ignore_ascii_case(name))
            })
        };
        let (label, group) = (named(&LABEL_NAMES), named(&GROUP_NAMES));
        // One stray word among numbers is a fault in a row of data, not a header.
        let words =
            (0..width - 1).filter(|&column| !number::looks_like_one(first.cell(column))).count();
        let has_header = label.is_some() || 2 * words > width - 1;
        let label = label.unwrap_or(width - 1);
        let is_feature = |&column: &usize| {
            column != label
                && Some(column) != group
                && !(has_header && first.cell(column).is_empty())
        };
        Self { has_header, width, label, group, features: (0..width).filter(is_feature).collect() }
    }
}

/// A class or group, spelt so that `Yes.` equals `yes`, `1.0` equals `1`, and accents have one form.
fn name(row: &Row, column: usize) -> Result<String, Problem> {
    let cell = row.cell(column).nfkc().collect::<String>().to_lowercase();
    let cell = cell.trim_end_matches(['.', '\0']).to_owned();
    if ["", "na", "n/a", "#n/a", "nan", "null"].contains(&cell.as_str()) {
        return Err(row.problem(format!("column {}: the class or group is missing", column + 1)));
    }
    Ok(cell.replace(',', ".").parse::<f64>().map_or(cell, |number| number.to_string()))
}

fn number_names(names: &[String]) -> Vec<usize> {
    let numbers: BTreeMap<_, _> =
        names.iter().collect::<BTreeSet<_>>().into_iter().zip(0..).collect();
    names.iter().map(|name| numbers[name]).collect()
}
