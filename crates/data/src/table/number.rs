//! One number, as people write it.

/// What stands between the whole part of a number and its fraction. The other mark may group
/// thousands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in `1,234.5`.
    #[default]
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl DecimalMark {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    pub(super) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

const POWERS: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const UNITS: [char; 12] = ['%', '$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₫', '¢'];

/// A percent or currency sign, and how it is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unit {
    pub sign: char,
    pub leads: bool,
    pub spaced: bool,
}

/// A finite number, and how it was written.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numeral {
    /// `12%` is 0.12, as in a spreadsheet.
    pub value: f64,
    /// The decimals that `value` needs to be as exact as the text.
    pub decimals: u16,
    pub unit: Option<Unit>,
    /// Whether the decimal mark occurs.
    pub marked: bool,
    /// Whether thousands are set apart.
    pub grouped: bool,
    /// Whether its mark might instead set thousands apart, as in `1.234`.
    pub may_be_grouped: bool,
    /// Whether it is a whole number with a leading zero, like a postcode.
    pub padded: bool,
}

/// Reads a cell whose decimal mark is `mark`.
#[inline(always)]
pub(super) fn read(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    bare(cell, mark).or_else(|| dressed(cell, mark))
}

/// The value under whichever mark fits, the point first.
pub(super) fn guess(cell: &str) -> Option<f64> {
    let numeral = read(cell, DecimalMark::Point).or_else(|| read(cell, DecimalMark::Comma))?;
    Some(numeral.value)
}

pub(super) fn is_one(cell: &str) -> bool {
    guess(cell).is_some()
}

/// A sign, digits, a mark and an exponent: nearly every number in a large file.
#[inline(always)]
fn bare(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    let first = *cell.as_bytes().first()?;
    let digits = &cell.as_bytes()[usize::from(first == b'-') + usize::from(first == b'+')..];
    let (mut mantissa, mut end, mut point) = (0_u64, 0, None);
    for &byte in digits {
        if byte.is_ascii_digit() {
            mantissa = mantissa.wrapping_mul(10).wrapping_add((byte - b'0').into());
        } else if byte == mark.byte() && point.is_none() {
            point = Some(end);
        } else {
            break;
        }
        end += 1;
    }
    let (whole, fraction) = point.map_or((end, 0), |point| (point, end - point - 1));
    let (value, decimals) =
        if end == digits.len() && (1..POWERS.len()).contains(&(whole + fraction)) {
            // Both are exact, so the one division rounds rightly.
            let size = mantissa as i64 as f64 / POWERS[fraction];
            (f64::from_bits(size.to_bits() | u64::from(first == b'-') << 63), fraction as u16)
        } else {
            long(cell, &digits[end..], fraction, mark)?
        };
    Some(Numeral {
        value,
        decimals,
        marked: point.is_some(),
        padded: whole > 1 && whole == cell.len() && first == b'0',
        may_be_grouped: fraction == 3
            && end == digits.len()
            && (1..=3).contains(&whole)
            && digits[0] != b'0',
        ..Numeral::default()
    })
}

/// The value and decimals of a number with many digits, or with an exponent in its `tail`.
fn long(cell: &str, tail: &[u8], fraction: usize, mark: DecimalMark) -> Option<(f64, u16)> {
    let exponent = match tail {
        [] => 0,
        [b'e' | b'E', rest @ ..] => cell[cell.len() - rest.len()..].parse::<i16>().ok()?,
        _ => return None,
    };
    let value: f64 = match mark {
        DecimalMark::Comma => cell.replacen(',', ".", 1).parse().ok()?,
        DecimalMark::Point => cell.parse().ok()?,
    };
    value
        .is_finite()
        .then_some((value, (fraction as i64 - i64::from(exponent)).clamp(0, 340) as u16))
}

/// With a unit, grouped thousands, a typeset minus or an accountant's brackets.
fn dressed(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        // Excel's format for accounts shows zero as `$ -`.
        let is_zero = |&(unit, rest): &(Unit, &str)| unit.sign != '%' && rest.trim() == "-";
        let (unit, _) =
            Some(cell).filter(|cell| cell.contains('-')).and_then(split_unit).filter(is_zero)?;
        return Some(Numeral { unit: Some(unit), ..Numeral::default() });
    }
    // Spreadsheets write `="007"` and `'007` to keep a number as it was typed.
    let kept = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let mut rest = kept.or_else(|| cell.strip_prefix('\'')).unwrap_or(cell);
    let (mut negative, mut unit) = (false, None);
    loop {
        let bracketed = rest.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        let signed = bracketed.or_else(|| rest.strip_prefix(['-', '−', '–']));
        let inner = if let Some(inner) = signed.filter(|_| !negative) {
            negative = true;
            inner
        } else if let Some((found, inner)) = split_unit(rest).filter(|_| unit.is_none()) {
            unit = Some(found);
            inner
        } else {
            break;
        };
        rest = inner.trim();
    }
    let rest = rest.strip_prefix('+').filter(|_| !negative).unwrap_or(rest);
    if rest.starts_with(['-', '+']) {
        return None;
    }
    let mut numeral = bare(rest, mark).or_else(|| grouped(rest, mark))?;
    if unit.is_some_and(|unit| unit.sign == '%') {
        // Dividing by 100 would round twice, and 12.3% would not equal 0.123.
        numeral.value = format!("{}e-2", numeral.value).parse().ok()?;
        numeral.decimals += 2;
    }
    Some(Numeral { value: if negative { -numeral.value } else { numeral.value }, unit, ..numeral })
}

fn split_unit(cell: &str) -> Option<(Unit, &str)> {
    UNITS.iter().find_map(|&sign| {
        let rest = cell.strip_prefix(sign).or_else(|| cell.strip_suffix(sign))?;
        Some((Unit { sign, leads: cell.starts_with(sign), spaced: rest.trim() != rest }, rest))
    })
}

fn grouped(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    let spacer = cell.chars().find(|c| !c.is_ascii_digit())?;
    if spacer != char::from(mark.other().byte()) && !" '’\u{a0}\u{202f}\u{2009}".contains(spacer)
    {
        return None;
    }
    let (whole, fraction) = cell.split_once(char::from(mark.byte())).unwrap_or((cell, ""));
    let (first, rest) = whole.split_once(spacer)?;
    let mut groups = rest.rsplit(spacer).map(str::len);
    // India groups by twos above the first thousand.
    let shortest = if spacer == ',' { 2 } else { 3 };
    let fits = groups.next() == Some(3) && groups.all(|digits| (shortest..=3).contains(&digits));
    if !fits
        || !(1..=3).contains(&first.len())
        || first.starts_with('0')
        || fraction.contains(spacer)
    {
        return None;
    }
    Some(Numeral { grouped: true, may_be_grouped: false, ..bare(&cell.replace(spacer, ""), mark)? })
}

/// What a cell shows of its column's decimal mark.
#[derive(Clone, Copy)]
pub(super) enum Clue {
    /// It has no mark, so both read it alike.
    Either,
    /// Only this mark reads it.
    Only(DecimalMark),
    /// Like `1,234`: this mark occurs, and may instead group thousands.
    Doubtful(DecimalMark),
}

/// Reads a cell by the mark that it shows. Trying `likely` first only saves time.
#[inline(always)]
pub(super) fn read_any(cell: &str, likely: DecimalMark) -> Option<(Numeral, Clue)> {
    match bare(cell, likely) {
        Some(numeral) => Some((numeral, numeral.clue(likely))),
        None if cell.is_empty() => None,
        None => read_unlikely(cell),
    }
}

fn read_unlikely(cell: &str) -> Option<(Numeral, Clue)> {
    use DecimalMark::{Comma, Point};
    Some(match (read(cell, Point), read(cell, Comma)) {
        // Where these signs lead, the point marks decimals.
        (Some(numeral), _)
            if (numeral.marked || numeral.grouped)
                && numeral.unit.is_some_and(|unit| unit.leads && "$£¥₹".contains(unit.sign)) =>
        {
            (numeral, Clue::Only(Point))
        }
        (Some(numeral), None) => (numeral, Clue::Only(Point)),
        (None, Some(numeral)) => (numeral, Clue::Only(Comma)),
        (_, Some(numeral)) if numeral.marked => (numeral, numeral.clue(Comma)),
        (numeral, _) => (numeral?, numeral?.clue(Point)),
    })
}

impl Numeral {
    #[inline(always)]
    fn clue(self, mark: DecimalMark) -> Clue {
        match (self.marked, self.may_be_grouped) {
            (false, _) => Clue::Either,
            (true, false) => Clue::Only(mark),
            (true, true) => Clue::Doubtful(mark),
        }
    }
}
