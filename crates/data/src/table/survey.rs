//! One pass over all cells, which counts what each column holds.

use super::number::{self, Clue, DecimalMark, Numeral, Unit};
use super::store::Store;
use super::words::Gaps;
use rayon::prelude::*;

/// How often something occurs, and in which row first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub times: usize,
    pub first: Option<usize>,
}

impl Count {
    #[inline]
    fn add(&mut self, row: usize) {
        self.times += 1;
        self.first.get_or_insert(row);
    }

    fn merge(&mut self, later: Self) {
        *self = Self { times: self.times + later.times, first: self.first.or(later.first) };
    }
}

/// What some numbers have in common.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Digits {
    pub count: Count,
    pub has_fractions: bool,
    pub most_decimals: u16,
    /// `None` until there is a number.
    pub least_decimals: Option<u16>,
}

impl Digits {
    #[inline]
    fn add(&mut self, row: usize, numeral: Numeral) {
        self.count.add(row);
        self.has_fractions = self.has_fractions || numeral.value.fract() != 0.0;
        self.widen(numeral.decimals, numeral.decimals);
    }

    #[inline]
    fn widen(&mut self, least: u16, most: u16) {
        self.most_decimals = self.most_decimals.max(most);
        self.least_decimals = Some(self.least_decimals.map_or(least, |own| own.min(least)));
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.count.merge(later.count);
        self.has_fractions |= later.has_fractions;
        if let Some(least) = later.least_decimals {
            self.widen(least, later.most_decimals);
        }
    }
}

/// What a column holds. Arrays of two have an entry for each `DecimalMark`.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// Numbers that both marks read alike.
    pub unmarked: Digits,
    /// Numbers that only this mark reads.
    pub marked: [Digits; 2],
    /// Numbers like `1,234` in which this mark occurs, read as if it were the decimal mark.
    pub doubtful: [Digits; 2],
    pub words: Count,
    pub gaps: Gaps,
    pub has_padding: bool,
    /// The first unit, and its row.
    pub unit: Option<(usize, Unit)>,
    /// The first row with another unit than that.
    pub other_unit: Option<usize>,
    /// The first row with a number that has no unit and is not zero.
    pub no_unit: Option<usize>,
}

impl Tally {
    pub(super) fn numbers(&self) -> usize {
        let all = [self.unmarked].into_iter().chain(self.marked).chain(self.doubtful);
        all.map(|digits| digits.count.times).sum()
    }

    #[inline]
    fn add_text(&mut self, row: usize, cell: &str) {
        let has_commas = [&self.marked, &self.doubtful]
            .iter()
            .any(|digits| digits[DecimalMark::Comma as usize].count.times > 0);
        let likely = if has_commas { DecimalMark::Comma } else { DecimalMark::Point };
        let Some((numeral, clue)) = number::read_any(cell, likely) else {
            return match Gaps::of(cell) {
                Some(gap) => self.gaps = self.gaps.with(gap),
                None => self.words.add(row),
            };
        };
        let digits = match clue {
            Clue::Either => &mut self.unmarked,
            Clue::Only(mark) => &mut self.marked[mark as usize],
            Clue::Doubtful(mark) => &mut self.doubtful[mark as usize],
        };
        digits.add(row, numeral);
        self.has_padding |= numeral.padded;
        match numeral.unit {
            Some(unit) => self.add_unit(row, unit),
            None if self.no_unit.is_none() && numeral.value != 0.0 => self.no_unit = Some(row),
            None => {}
        }
    }

    fn add_value(&mut self, row: usize, value: f64) {
        if value.is_finite() {
            // An array's numbers are as exact as their type, whatever they look like.
            let decimals = if value.fract() == 0.0 { 0 } else { 340 };
            self.unmarked.add(row, Numeral { value, decimals, ..Numeral::default() });
        } else if value.is_infinite() {
            self.words.add(row);
        }
    }

    fn add_unit(&mut self, row: usize, unit: Unit) {
        if self.unit.get_or_insert((row, unit)).1.sign != unit.sign {
            self.other_unit.get_or_insert(row);
        }
    }

    fn merge(&mut self, later: Self) {
        self.unmarked.merge(later.unmarked);
        for mark in 0..2 {
            self.marked[mark].merge(later.marked[mark]);
            self.doubtful[mark].merge(later.doubtful[mark]);
        }
        self.words.merge(later.words);
        self.gaps = self.gaps.with(later.gaps);
        self.has_padding |= later.has_padding;
        if let Some((row, unit)) = later.unit {
            self.add_unit(row, unit);
        }
        self.other_unit = self.other_unit.or(later.other_unit);
        self.no_unit = self.no_unit.or(later.no_unit);
    }
}

/// A tally for each column.
pub(super) fn survey(store: &Store) -> Vec<Tally> {
    let (rows, width) = (store.rows(), store.width());
    let block = rows.div_ceil(4 * rayon::current_num_threads()).max(256);
    let count = |first: usize| {
        let mut tallies = vec![Tally::default(); width];
        for row in first..rows.min(first + block) {
            let tallies = tallies.iter_mut().enumerate();
            match store {
                Store::Text(grid) => {
                    let cells = grid.record(row + grid.head());
                    tallies.for_each(|(column, tally)| tally.add_text(row, &cells.get(column)));
                }
                Store::Array(array) => {
                    tallies
                        .for_each(|(column, tally)| tally.add_value(row, array.get(row, column)));
                }
            }
        }
        tallies
    };
    let merge = |mut earlier: Vec<Tally>, later: Vec<Tally>| {
        earlier.iter_mut().zip(later).for_each(|(earlier, later)| earlier.merge(later));
        earlier
    };
    let blocks = (0..rows).into_par_iter().step_by(block);
    blocks.map(count).reduce_with(merge).unwrap_or_else(|| count(0))
}
