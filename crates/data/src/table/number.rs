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
    /// Whether it is a whole number with a leading zero, like a postcode.
    pub padded: bool,
}

/// Reads a cell whose decimal mark is `mark`.
#[inline]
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
#[inline]
fn bare(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    let digits = cell.strip_prefix(['-', '+']).unwrap_or(cell).as_bytes();
    let run = |from: usize| digits[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = run(0);
    let marked = digits.get(whole) == Some(&mark.byte());
    let fraction = if marked { run(whole + 1) } else { 0 };
    let exponent = match &digits[whole + usize::from(marked) + fraction..] {
        [] if whole + fraction > 0 => 0,
        [b'e' | b'E', rest @ ..] => cell[cell.len() - rest.len()..].parse::<i16>().ok()?,
        _ => return None,
    };
    let value: f64 = match mark {
        DecimalMark::Comma if marked => cell.replacen(',', ".", 1).parse().ok()?,
        _ => cell.parse().ok()?,
    };
    let decimals = (fraction as i64 - i64::from(exponent)).clamp(0, 340) as u16;
    let padded = whole > 1 && whole == cell.len() && digits[0] == b'0';
    value.is_finite().then_some(Numeral { value, decimals, marked, padded, ..Numeral::default() })
}

/// With a unit, grouped thousands, a typeset minus or an accountant's brackets.
fn dressed(cell: &str, mark: DecimalMark) -> Option<Numeral> {
    if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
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
    Some(Numeral { grouped: true, ..bare(&cell.replace(spacer, ""), mark)? })
}

/// A cell, before its decimal mark is known.
pub(super) enum Reading {
    /// It has no mark, so both read it alike.
    Either(Numeral),
    /// Only this mark reads it.
    Only(DecimalMark, Numeral),
    /// Like `1,234`: this mark occurs, and may instead group thousands.
    Doubtful(DecimalMark),
}

impl Reading {
    /// Tries `likely` first, which only saves time.
    #[inline]
    pub(super) fn of(cell: &str, likely: DecimalMark) -> Option<Self> {
        match Self::by_digits(cell, likely)? {
            // Where these signs lead, the point marks decimals.
            Self::Doubtful(_)
                if cell.trim_start_matches(['-', '(']).starts_with(['$', '£', '¥', '₹']) =>
            {
                Some(Self::Only(DecimalMark::Point, read(cell, DecimalMark::Point)?))
            }
            reading => Some(reading),
        }
    }

    #[inline]
    fn by_digits(cell: &str, likely: DecimalMark) -> Option<Self> {
        let Some(numeral) = read(cell, likely) else {
            return read(cell, likely.other()).map(|numeral| Self::Only(likely.other(), numeral));
        };
        let may_be_grouped = numeral.decimals == 3 || numeral.unit.is_some();
        Some(match (numeral.marked, numeral.grouped) {
            (false, false) => Self::Either(numeral),
            (true, _) if may_be_grouped && is_grouped(cell, likely.other()) => {
                Self::Doubtful(likely)
            }
            (true, _) => Self::Only(likely, numeral),
            (false, true) => match read(cell, likely.other()) {
                Some(other) if other.marked => Self::Doubtful(likely.other()),
                Some(_) => Self::Either(numeral),
                None => Self::Only(likely, numeral),
            },
        })
    }
}

fn is_grouped(cell: &str, mark: DecimalMark) -> bool {
    match cell.strip_prefix('-').unwrap_or(cell).as_bytes() {
        // A short cut for columns with three decimals.
        [b'0', ..] => false,
        [b'1'..=b'9', b'.' | b',', _, _, b'0'..=b'9'] if cell.bytes().all(|byte| byte <= b'9') => {
            true
        }
        _ => dressed(cell, mark).is_some(),
    }
}
