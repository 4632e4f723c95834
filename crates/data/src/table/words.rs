//! Cells that are not numbers: gaps, dates, and text that a spreadsheet would run.

use unicode_normalization::UnicodeNormalization;

/// Spellings of a missing value. The first `PLAIN_GAPS` never name a category.
const GAPS: [&str; 27] = [
    "", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "?", "\\N", "NaT", "#DIV/0!",
    "#VALUE!", "#NUM!", "NA", "None", "-", "--", "–", "—", ".", "n.a.", "-nan", "missing", "#NV",
    "nil",
];
const PLAIN_GAPS: usize = 15;

/// A set of the spellings of a gap.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gaps(u32);

impl Gaps {
    pub(super) const PLAIN: Self = Self((1 << PLAIN_GAPS) - 1);

    /// The set that holds just this spelling, in any case, if it is one.
    pub(super) fn of(cell: &str) -> Option<Self> {
        GAPS.iter().position(|gap| gap.eq_ignore_ascii_case(cell)).map(|at| Self(1 << at))
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Case matters here, since `Na` is an element and `Nan` a name.
    pub(super) fn holds(self, cell: &str) -> bool {
        GAPS.iter().position(|&gap| gap == cell).is_some_and(|at| self.0 >> at & 1 == 1)
    }
}

/// Whether a cell among numbers is a gap.
pub(super) fn is_gap(cell: &str) -> bool {
    Gaps::of(cell).is_some()
}

/// Whether a cell is a date or a time of day, in any usual order.
pub(super) fn is_date(cell: &str) -> bool {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    const DAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
    const OTHERS: [&str; 12] =
        ["t", "z", "am", "pm", "utc", "gmt", "st", "nd", "rd", "th", "of", "at"];
    if !(4..=48).contains(&cell.len()) || !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let begins = |names: &str, word: &str| {
        let begins = |name: &str| {
            name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        word.len() >= 3 && names.split(' ').any(begins)
    };
    let mut has_month = false;
    for word in cell.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        if OTHERS.iter().any(|other| other.eq_ignore_ascii_case(word)) || begins(DAYS, word) {
            continue;
        } else if !begins(MONTHS, word) {
            return false;
        }
        has_month = true;
    }
    let mut parts = cell.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let lengths: [usize; 3] = std::array::from_fn(|_| parts.next().map_or(0, str::len));
    let mark = cell.bytes().find(|byte| !byte.is_ascii_digit()).unwrap_or(0);
    has_month
        || match lengths {
            [1 | 2, 2, _] if mark == b':' => true,
            [4, 2, 0] => b"-/".contains(&mark) && cell.get(5..).is_some_and(|month| month <= "12"),
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 2 | 4] => b"-/.".contains(&mark),
            [8, 4 | 6, _] => mark == b'T',
            _ => false,
        }
}

/// Whether a spreadsheet would take this text for a formula.
pub(super) fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// The text without the apostrophe that keeps it from being a formula.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

/// A word without its case, its letters' width and a final full stop.
pub(super) fn folded(word: &str) -> String {
    word.nfkc().collect::<String>().to_lowercase().trim_end_matches('.').to_owned()
}

/// A cell as a message shows it: short, and with no control characters.
pub(super) fn shown(cell: &str) -> String {
    let start: String =
        cell.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{start}{}`", if cell.chars().nth(40).is_some() { "…" } else { "" })
}
