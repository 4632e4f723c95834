//! What each column is.

use super::store::Store;
use super::style::{Doubt, Style};
use super::survey::Tally;
use super::{header, number, words};
use std::collections::HashSet;
use std::fmt;

/// Cells that decide whether a column of words is a category.
const SAMPLE_CELLS: usize = 20_000;
/// From here up, a number that is named as a time is one: 20240131, or seconds since 1970.
pub(super) const LEAST_TIME: f64 = 1e7;

/// How a column is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Quantities.
    Number {
        /// Whether all are whole, even if written like `41.0`.
        whole: bool,
        /// The most decimals that a cell has.
        decimals: u16,
    },
    /// Names from a set.
    Category,
    /// Nothing to learn from.
    Unused(Unused),
}

/// Why a column is not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// It names or numbers the rows.
    Identifier,
    /// It holds dates or times.
    Date,
    /// It holds phrases that seldom repeat.
    FreeText,
    /// It holds only gaps.
    Empty,
    /// The caller said so.
    Ignored,
}

/// What a caller may say that a column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Quantities.
    Number,
    /// Names from a set, even if they look like numbers.
    Category,
    /// Not to be used.
    Ignored,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Number { whole: true, .. } => "whole number",
            Self::Number { .. } => "number",
            Self::Category => "category",
            Self::Unused(Unused::Identifier) => "identifier",
            Self::Unused(Unused::Date) => "date",
            Self::Unused(Unused::FreeText) => "free text",
            Self::Unused(Unused::Empty) => "empty",
            Self::Unused(Unused::Ignored) => "ignored",
        })
    }
}

/// A kind, or the row that leaves it open.
pub(super) type Verdict = Result<Kind, (usize, Doubt)>;

pub(super) fn as_numbers(tally: &Tally, style: &Style) -> Verdict {
    match tally.words.first.map(|row| (row, Doubt::Word)).or(style.doubt) {
        Some(doubt) => Err(doubt),
        None => Ok(Kind::Number { whole: style.whole, decimals: style.decimals }),
    }
}

pub(super) fn infer(
    store: &Store,
    column: usize,
    name: &str,
    tally: &Tally,
    style: &Style,
) -> Verdict {
    let (numbers, strays) = (tally.numbers(), tally.words.times);
    if numbers + strays == 0 {
        return Ok(Kind::Unused(Unused::Empty));
    } else if matches!(store, Store::Array(_)) {
        return as_numbers(tally, style);
    }
    let step = store.rows().div_ceil(SAMPLE_CELLS);
    let sample = || -> Vec<_> {
        // The shift within each stride keeps a cycle in the rows from hiding values.
        let rows = (0..store.rows() / step).map(|at| at * step + at * at / 7 % step);
        rows.map(|row| store.cell(row, column)).filter(|cell| !words::is_gap(cell)).collect()
    };
    if strays == 0 {
        let is_index = column == 0 && store.has_header() && name == header::unnamed(0);
        let values = || sample().into_iter().filter_map(|cell| number::guess(&cell));
        let is_code = tally.has_padding || is_index || names_identifier(name);
        return match style.whole && style.doubt.is_none() {
            true if is_code => Ok(of_words(&sample(), if tally.has_padding { 8 } else { 2 })),
            true if names_time(name) && values().all(|value| value >= LEAST_TIME) => {
                Ok(Kind::Unused(Unused::Date))
            }
            // A spreadsheet's count of days.
            true if last_word(name) == "date" && values().all(|days| days >= 1e4) => {
                Ok(Kind::Unused(Unused::Date))
            }
            _ => as_numbers(tally, style),
        };
    }
    let cells = sample();
    let distinct = |numeric: bool| {
        let cells = cells.iter().filter(|cell| number::is_one(cell) == numeric);
        cells.collect::<HashSet<_>>().len()
    };
    let is_words = numbers == 0 || 10 * numbers < strays || {
        let (values, names) = (distinct(true), distinct(false));
        // Such as 0, 1, 2 and `3+`.
        let is_scale = values <= 10 && strays >= 3 * names.max(1) && 20 * strays >= numbers;
        // Such as tickets, of which some have letters.
        let is_code =
            names > 10 && 10 * strays >= numbers || tally.has_padding || names_identifier(name);
        values <= 10 && numbers < strays || style.whole && (is_scale || is_code)
    };
    if is_words {
        Ok(of_words(&cells, if names_identifier(name) { 2 } else { 8 }))
    } else {
        as_numbers(tally, style)
    }
}

/// It takes `enough` cells for a lack of repeats to mean anything.
fn of_words(cells: &[impl AsRef<str>], enough: usize) -> Kind {
    let cells = || cells.iter().map(AsRef::as_ref);
    let (known, distinct) = (cells().count(), cells().collect::<HashSet<_>>().len());
    let is_varied =
        known >= enough && 10 * distinct >= 9 * known || distinct > 50 && 2 * distinct > known;
    let spaces: usize = cells().map(|cell| cell.matches(' ').count()).sum();
    if known > 0
        && 5 * cells().take(500).filter(|cell| words::is_date(cell)).count() >= 4 * known.min(500)
    {
        Kind::Unused(Unused::Date)
    } else if is_varied && spaces >= known || distinct == known && known > 1 && spaces >= 3 * known
    {
        Kind::Unused(Unused::FreeText)
    } else if is_varied {
        Kind::Unused(Unused::Identifier)
    } else {
        Kind::Category
    }
}

fn last_word(name: &str) -> String {
    name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name).to_lowercase()
}

pub(super) fn names_identifier(name: &str) -> bool {
    let is_camel = |rest: &str| rest.ends_with(char::is_lowercase);
    ["id", "uuid"].contains(&last_word(name).as_str())
        || ["index", "idx", "row", "rownames", "#", "unnamed: 0"]
            .contains(&name.to_lowercase().as_str())
        || ["Id", "ID"].iter().any(|end| name.strip_suffix(end).is_some_and(is_camel))
}

pub(super) fn names_time(name: &str) -> bool {
    ["date", "time", "timestamp", "datetime", "ts", "epoch"].contains(&last_word(name).as_str())
}
