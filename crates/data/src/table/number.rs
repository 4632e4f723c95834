//! Numbers with a decimal point or a decimal comma.

use crate::Problem;

/// Parses the cells of one file, which must all use the same decimal mark.
#[derive(Default)]
pub(super) struct Numbers {
    mark: Option<char>,
    /// The first cell such as `1,234`, whose comma might group thousands.
    doubtful: Option<(u64, String)>,
    /// Whether some cell's comma cannot be doing that.
    settled: bool,
}

impl Numbers {
    pub(super) fn parse(&mut self, cell: &str, line: u64) -> Result<f32, String> {
        let Some(mark) = cell.chars().find(|c| matches!(c, '.' | ',')) else { return plain(cell) };
        let value = if mark == '.' {
            plain(cell)?
        } else {
            plain(&cell.replacen(',', ".", 1)).map_err(|_| not_a_number(cell))?
        };
        if *self.mark.get_or_insert(mark) != mark {
            return Err(format!(
                "`{cell}` has another decimal mark than the cells before it; save the file without thousands separators"
            ));
        }
        if let Some((whole, fraction)) = cell.trim_start_matches(['-', '+', '−']).split_once(',')
        {
            if (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3 {
                self.doubtful.get_or_insert_with(|| (line, cell.to_owned()));
            } else {
                self.settled = true;
            }
        }
        Ok(value)
    }

    /// Fails if the whole file left the meaning of its commas open.
    pub(super) fn finish(self) -> Result<(), Problem> {
        match self.doubtful {
            Some((line, cell)) if !self.settled => Err(Problem::Line {
                line,
                cause: format!(
                    "the comma in `{cell}` may mark decimals or thousands; save the file with decimal points and no thousands separators"
                ),
            }),
            _ => Ok(()),
        }
    }
}

/// A finite number, with a decimal point if any.
pub(super) fn plain(cell: &str) -> Result<f32, String> {
    let parsed = match cell.strip_prefix('−') {
        Some(size) => size.parse().map(|size: f32| -size),
        None => cell.parse(),
    };
    parsed.ok().filter(|value| value.is_finite()).ok_or_else(|| not_a_number(cell))
}

pub(super) fn looks_like_one(cell: &str) -> bool {
    plain(&cell.replacen(',', ".", 1)).is_ok()
}

fn not_a_number(cell: &str) -> String {
    if cell.is_empty() {
        "a number is missing".into()
    } else {
        format!("`{cell}` is not a plain, finite number")
    }
}
