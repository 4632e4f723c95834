//! Whether the first row names the columns, and the names.

use super::layout::Row;
use super::{number, words};
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// Whether a table's first row names its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Header {
    /// It does if it is unlike the rows below it.
    #[default]
    Guess,
    /// It does.
    Present,
    /// It is data.
    Absent,
}

/// Whether the first of `rows` is a header.
pub(super) fn is_present(rows: &[Row], width: usize) -> bool {
    let (first, rest) = (&rows[0], &rows[1..]);
    let below =
        |column| rest.iter().map(move |row| row.cell(column)).filter(|cell| !words::is_gap(cell));
    let holds_values = |&column: &usize| {
        2 * below(column).filter(|cell| is_value(cell)).count() > below(column).count()
    };
    let mut columns: Vec<_> = (0..width).filter(holds_values).collect();
    if rest.is_empty() {
        columns = (0..width).collect();
    }
    let values = columns.iter().filter(|&&column| is_value(first.cell(column))).count();
    let gaps = columns.iter().filter(|&&column| words::is_gap(first.cell(column))).count();
    let names = columns.len() - values - gaps;
    if columns.is_empty() {
        // Among words, a name shows only by not coming again.
        let repeats = |&column: &usize| below(column).any(|cell| cell == first.cell(column));
        return 2 * (0..width).filter(repeats).count() <= width;
    }
    // One stray word among numbers is a fault in a row of data.
    if names > 0 && names >= values && (values == 0 || !rest.is_empty()) {
        return true;
    }
    // Years, wavelengths or pandas' 0, 1, 2 rise along the row, and are unlike their columns.
    let heads: Vec<_> = (columns.iter())
        .filter_map(|&column| Some((column, number::guess(first.cell(column))?)))
        .collect();
    let is_unlike = |&&(column, head): &&(usize, f64)| {
        let values: Vec<_> = below(column).filter_map(number::guess).collect();
        let (low, high) = (values.iter())
            .fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        let is_outside = values.len() >= 3 && (head < 2.0 * low - high || head > 2.0 * high - low);
        let fractions = values.iter().filter(|value| value.fract() != 0.0).count();
        is_outside || head.fract() == 0.0 && 2 * fractions > values.len()
    };
    let counts = (0..).zip(&heads).all(|(index, head)| first.cell(head.0) == index.to_string());
    let rises = heads.windows(2).all(|pair| pair[0].1 < pair[1].1);
    let unlike = heads.iter().filter(is_unlike).count();
    let is_pandas = counts && (heads.len() >= 3 || heads.len() == 2 && unlike > 0);
    let are_years = heads.iter().all(|head| (1800.0..2200.0).contains(&head.1));
    let enough = if are_years { 2 } else { 3 };
    // Years may stand above values of their own size, which do not step as a calendar does.
    let steps_evenly = |row: &Row| {
        let values: Vec<_> = heads.iter().map(|head| number::guess(row.cell(head.0))).collect();
        let steps_by = |step| values.windows(2).all(|pair| pair[0].map(|x| x + step) == pair[1]);
        [1.0, 5.0, 10.0, -1.0].into_iter().any(steps_by)
    };
    let is_calendar = are_years
        && heads.len() >= 3
        && steps_evenly(first)
        && 4 * rest.iter().filter(|row| steps_evenly(row)).count() < rest.len();
    is_pandas || is_calendar || rises && heads.len() >= enough && 4 * unlike >= 3 * heads.len()
}

/// Whether a cell is a number or a date, which names seldom are.
pub(super) fn is_value(cell: &str) -> bool {
    number::is_one(cell) || words::is_date(cell)
}

/// A name for each column that no other has: `column 3` for none, and `x_2` for a second `x`.
pub(super) fn names<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Vec<String> {
    let spell = |(cell, number): (S, usize)| match words::unguarded(cell.as_ref()) {
        "" => unnamed(number - 1),
        name => name.nfc().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" "),
    };
    let mut names: Vec<_> = cells.into_iter().zip(1..).map(spell).collect();
    let mut uses: HashMap<_, _> = names.iter().map(|name| (name.clone(), 0_usize)).collect();
    for name in &mut names {
        let mut count = uses[name] + 1;
        while count > 1 && uses.contains_key(&format!("{name}_{count}")) {
            count += 1;
        }
        uses.insert(name.clone(), count);
        if count > 1 {
            *name = format!("{name}_{count}");
        }
    }
    names
}

pub(super) fn unnamed(column: usize) -> String {
    format!("column {}", column + 1)
}
