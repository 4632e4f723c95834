//! How a column writes its numbers, so that they are read right and new ones match.

use super::number::{DecimalMark, Unit};
use super::survey::Tally;
use super::words::shown;
use std::fmt::Write;

/// Why a cell keeps its column from being read as numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    Word,
    /// As in `1,234`, where nothing shows what this mark means.
    Mark(DecimalMark),
    OtherMark,
    OtherUnit,
}

impl Doubt {
    pub(super) fn cause(self, cell: &str) -> String {
        let cell = shown(cell);
        match self {
            Self::Word => format!(
                "{cell} is not a finite number, as others in this column are; correct it, empty it, or have the column read as a category"
            ),
            Self::Mark(mark) => format!(
                "the {} in {cell} may mark decimals or thousands; save the file with decimal points and no thousands separators",
                if mark == DecimalMark::Comma { "comma" } else { "point" }
            ),
            Self::OtherMark => format!(
                "{cell} has another decimal mark than the other cells; save the file with one decimal mark and no thousands separators"
            ),
            Self::OtherUnit => format!("{cell} has another unit than the cells before it"),
        }
    }
}

/// The form of a column's numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub mark: DecimalMark,
    pub whole: bool,
    pub decimals: u16,
    least_decimals: u16,
    unit: Option<Unit>,
    /// A row that makes the reading unsure, apart from words.
    pub doubt: Option<(usize, Doubt)>,
}

/// The decimal mark that a whole file shows, if it shows just one.
pub(super) fn shown_mark(tallies: &[Tally]) -> Option<DecimalMark> {
    let numeric = || tallies.iter().filter(|tally| tally.numbers() > tally.words.times);
    let shows = |mark| numeric().any(|tally| tally.marked[mark as usize].count.times > 0);
    match (shows(DecimalMark::Point), shows(DecimalMark::Comma)) {
        (true, false) => Some(DecimalMark::Point),
        (false, true) => Some(DecimalMark::Comma),
        _ => None,
    }
}

impl Style {
    /// The mark is the `given` one, or else the column's own, or else the one that the file has `shown`.
    pub(super) fn of(
        tally: &Tally,
        given: Option<DecimalMark>,
        shown: Option<DecimalMark>,
        separator: u8,
    ) -> Self {
        use DecimalMark::{Comma, Point};
        let [points, commas] = tally.marked.map(|digits| digits.count.times);
        let own = (points + commas > 0).then_some(if commas > points { Comma } else { Point });
        let known = given.or(own).or(shown);
        let mark = known.unwrap_or(Point);
        let first_doubtful = |mark: DecimalMark| {
            tally.doubtful[mark as usize].count.first.map(|row| (row, Doubt::Mark(mark)))
        };
        // Semicolons come from countries where `750` and `1.250` may well be whole numbers.
        let may_group = separator == b';' && tally.unmarked.count.times > 0;
        let open_mark = first_doubtful(Comma).or(first_doubtful(Point).filter(|_| may_group));
        let is_percent = |&(_, unit): &(usize, Unit)| unit.sign == '%';
        let without_percent = tally.unit.filter(is_percent).zip(tally.no_unit);
        let other_unit =
            tally.other_unit.or(without_percent.map(|((with, _), without)| with.max(without)));
        let other_mark = tally.marked[mark.other() as usize].count.first;
        let doubt = (other_mark.map(|row| (row, Doubt::OtherMark)))
            .or(open_mark.filter(|_| known.is_none()))
            .or(other_unit.map(|row| (row, Doubt::OtherUnit)));

        let mut digits = tally.unmarked;
        digits.merge(tally.marked[mark as usize]);
        digits.merge(tally.doubtful[mark as usize]);
        Self {
            mark,
            whole: !digits.has_fractions,
            decimals: digits.most_decimals,
            least_decimals: digits.least_decimals.unwrap_or(0),
            unit: tally.unit.map(|(_, unit)| unit),
            doubt,
        }
    }

    /// The style of a column with no numbers to follow.
    pub(super) fn free(mark: DecimalMark) -> Self {
        Self { mark, whole: false, decimals: u16::MAX, least_decimals: 0, unit: None, doubt: None }
    }

    pub(super) fn round(&self, value: f64) -> f64 {
        if self.whole { value.round() + 0.0 } else { value }
    }

    /// Appends a finite number, no more exact than the column's others.
    pub(super) fn write(&self, value: f64, out: &mut String) {
        let shift = if self.unit.is_some_and(|unit| unit.sign == '%') { 2 } else { 0 };
        let value = self.round(value) * if shift == 2 { 100.0 } else { 1.0 };
        let [least, most] = [self.least_decimals, self.decimals]
            .map(|count| usize::from(count.saturating_sub(shift)));
        let start = out.len();
        write_digits(value.abs(), least, most, out);
        if let Some(at) = out[start..].find('.').filter(|_| self.mark == DecimalMark::Comma) {
            out.replace_range(start + at..=start + at, ",");
        }
        let is_zero = out[start..].bytes().all(|byte| b"0.,".contains(&byte));
        if let Some(Unit { sign, leads, spaced }) = self.unit {
            let at = if leads { start } else { out.len() };
            out.insert_str(at, if spaced { " " } else { "" });
            out.insert(if leads { start } else { out.len() }, sign);
        }
        if value < 0.0 && !is_zero {
            out.insert(start, '-');
        }
    }
}

/// Appends a number that is not negative, with `least` to `most` decimals.
fn write_digits(value: f64, least: usize, most: usize, out: &mut String) {
    let start = out.len();
    // Rounding first lets the fast, shortest printing do the rest. Ten to the 22nd is exact.
    let scale = 10_f64.powi(most.min(22) as i32);
    let value =
        if most <= 22 && value * scale < 1e15 { (value * scale).round() / scale } else { value };
    // A model's single-precision result would otherwise show nine digits of noise.
    let is_single = most > 9 && value.fract() != 0.0 && f64::from(value as f32) == value;
    let is_extreme = value != 0.0 && !(1e-7..1e21).contains(&value);
    // Writing to a `String` cannot fail.
    let _ = match (is_single, is_extreme) {
        (true, true) => write!(out, "{:e}", value as f32),
        (true, false) => write!(out, "{}", value as f32),
        (false, true) => write!(out, "{value:e}"),
        (false, false) => write!(out, "{value}"),
    };
    let decimals = out[start..].find('.').map_or(0, |at| out.len() - start - at - 1);
    if decimals < least && !is_extreme {
        out.push_str(if decimals == 0 { "." } else { "" });
        out.extend(std::iter::repeat_n('0', least - decimals));
    }
}
