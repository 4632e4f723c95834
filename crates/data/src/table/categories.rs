//! A column as codes and their names.

use super::number;
use super::sheet::Sheet;
use super::words::{self, Gaps};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// A column of categories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Categories {
    /// The names that occur, sorted. `Male`, `MALE` and `male.` are one, named by the commonest.
    /// Accents have one form, and among numbers `1.0` is `1`.
    pub names: Vec<String>,
    /// Each row's place in `names`, or `None` for a gap.
    pub codes: Vec<Option<u32>>,
}

impl Sheet {
    /// Any column as categories.
    ///
    /// `None`, `-` and the like are gaps only if the file's numbers use them so. `NA` is a gap
    /// unless they do not and it stands among codes such as `EU`.
    pub fn categories(&self, column: usize) -> Categories {
        self.categories_with_rows(column).0
    }

    /// Also gives a row in which each name occurs.
    pub(super) fn categories_with_rows(&self, column: usize) -> (Categories, Vec<usize>) {
        let mut seen: HashMap<Cow<str>, u32, foldhash::fast::RandomState> = HashMap::default();
        let (mut rows, mut counts) = (Vec::new(), Vec::new());
        let code = |row| {
            let spelling = *seen.entry(self.cell(row, column)).or_insert_with(|| {
                rows.push(row);
                counts.push(0_usize);
                rows.len() as u32 - 1
            });
            counts[spelling as usize] += 1;
            Some(spelling)
        };
        let mut codes: Vec<_> = (0..self.rows()).map(code).collect();
        let spellings: Vec<_> = rows.iter().map(|&row| self.cell(row, column)).collect();
        let mut named: Vec<_> = (self.names_of(column, &spellings).into_iter().enumerate())
            .filter_map(|(spelling, name)| {
                Some((fold(name.as_ref()?), Reverse(counts[spelling]), name?, spelling))
            })
            .collect();
        named.sort_unstable();
        // Each set of spellings starts with its commonest, which names it.
        let mut sets: Vec<_> = named.chunk_by(|a, b| a.0 == b.0).collect();
        sets.sort_unstable_by_key(|set| &set[0].2);
        let mut code_of = vec![None; spellings.len()];
        for (set, code) in sets.iter().zip(0..) {
            set.iter().for_each(|&(.., spelling)| code_of[spelling] = Some(code));
        }
        let (names, examples) = sets.iter().map(|set| (set[0].2.clone(), rows[set[0].3])).unzip();
        codes
            .iter_mut()
            .for_each(|code| *code = code.and_then(|spelling| code_of[spelling as usize]));
        (Categories { names, codes }, examples)
    }

    /// The name that each of a column's spellings stands for.
    fn names_of(&self, column: usize, spellings: &[Cow<str>]) -> Vec<Option<String>> {
        let (tally, mark) = (&self.columns[column].tally, self.columns[column].style.mark);
        let is_numeric = tally.words.times == 0 && tally.numbers() > 0;
        let mut gaps = Gaps::PLAIN.with(self.gaps);
        let is_code =
            |cell: &str| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
        let others = || spellings.iter().filter(|cell| *cell != "NA" && !gaps.holds(cell));
        if 2 * others().filter(|cell| is_code(cell)).count() <= others().count() {
            gaps = gaps.with(Gaps::of("NA").unwrap_or_default());
        }
        let name = |cell: &Cow<str>| {
            if gaps.holds(cell) || is_numeric && words::is_gap(cell) {
                return None;
            }
            let is_plain = is_numeric && !tally.has_padding && tally.unit.is_none();
            // Longer numbers would lose digits.
            let numeral =
                number::read(cell, mark).filter(|numeral| is_plain && numeral.value.abs() < 1e15);
            Some(numeral.map_or_else(
                || words::unguarded(cell).nfc().collect(),
                |numeral| numeral.value.to_string(),
            ))
        };
        spellings.iter().map(name).collect()
    }
}

/// What the spellings of one word share. Case still counts in short codes, such as `mW` and `Aa`.
fn fold(name: &str) -> String {
    let is_word =
        name.chars().filter(|c| c.is_alphabetic()).count() >= 3 || name.eq_ignore_ascii_case("no");
    if is_word { words::folded(name) } else { name.to_owned() }
}
