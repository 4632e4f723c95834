//! The numbers in a stream's cells, where no later row can be waited for.

use crate::table::number::{self, Clue, DecimalMark};
use crate::table::record::{self, Cells};
use crate::table::style::Doubt;
use crate::table::{header, kind, sheet, words};

/// Rows that are read twice at the start, if they are at hand.
const LOOK_AHEAD: usize = 32;
/// A number adds 1 to a column's trust, up to this, and a word takes `WORD_COST` off.
const MOST_TRUST: i8 = 64;
const WORD_COST: i8 = 4;

/// Turns cells into numbers, and learns from them what each column holds.
pub(super) struct Parser {
    pub separator: u8,
    given: Option<DecimalMark>,
    /// The first decimal mark that any column showed.
    shown: Option<DecimalMark>,
    pub names: Vec<String>,
    columns: Vec<Column>,
}

#[derive(Default)]
struct Column {
    is_identifier: bool,
    is_time: bool,
    mark: Option<DecimalMark>,
    /// Above zero, it holds numbers.
    trust: i8,
}

impl Parser {
    pub(super) fn new(separator: u8, given: Option<DecimalMark>) -> Self {
        Self { separator, given, shown: None, names: Vec::new(), columns: Vec::new() }
    }

    /// Names the columns, and looks ahead through `text`, which may settle what its first row
    /// leaves open.
    pub(super) fn start(&mut self, names: Vec<String>, mut text: &str) {
        let several = names.len() > 1;
        let has_index = several && names[0] == header::unnamed(0) && names[1] != header::unnamed(1);
        let column = |(index, name): (usize, &String)| Column {
            is_identifier: several && kind::names_identifier(name) || index == 0 && has_index,
            is_time: several && kind::names_time(name),
            ..Column::default()
        };
        self.columns = names.iter().enumerate().map(column).collect();
        self.names = names;
        let (mut ends, mut votes) = (Vec::new(), vec![0; self.names.len()]);
        for _ in 0..LOOK_AHEAD {
            let Ok(record) = record::cut(text, self.separator, &mut ends) else { break };
            let cells = Cells { text, ends: &ends };
            if cells.fit(self.names.len()).is_ok() {
                _ = self.parse(cells, &mut Vec::new());
                for (index, votes) in votes.iter_mut().enumerate() {
                    let cell = cells.get(index);
                    *votes +=
                        if number::is_one(&cell) { 1 } else { -i32::from(!words::is_gap(&cell)) };
                }
            }
            text = &text[record.length..];
        }
        // An early word among numbers is a bad line, and must not cost the column its trust.
        for (column, votes) in self.columns.iter_mut().zip(votes) {
            if votes > 0 && !column.is_identifier && !column.is_time {
                column.trust = column.trust.max(2 * WORD_COST);
            }
        }
    }

    /// Whether a column has lately held numbers that are read.
    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.columns[column].trust > 0
    }

    /// Appends a row's values, or else none of them.
    pub(super) fn parse(&mut self, cells: Cells, values: &mut Vec<f64>) -> Result<(), String> {
        let (start, mut fault) = (values.len(), None);
        for index in 0..self.columns.len() {
            let cell = cells.get(index);
            values.push(self.value(index, &cell).unwrap_or_else(|doubt| {
                fault.get_or_insert_with(|| {
                    let cause = match doubt {
                        Doubt::Word => format!("{} is not a finite number", words::shown(&cell)),
                        _ => doubt.cause(&cell),
                    };
                    format!("{}: {cause}", sheet::describe(index, &self.names[index]))
                });
                f64::NAN
            }));
        }
        fault.map_or(Ok(()), |fault| {
            values.truncate(start);
            Err(fault)
        })
    }

    #[inline]
    fn value(&mut self, index: usize, cell: &str) -> Result<f64, Doubt> {
        let column = &mut self.columns[index];
        let own = self.given.or(column.mark);
        let read = match own.map(|mark| number::read(cell, mark)) {
            _ if column.is_identifier => return Ok(f64::NAN),
            Some(Some(numeral)) => Ok(numeral),
            Some(None) if number::is_one(cell) => Err(Doubt::OtherMark),
            _ => match number::read_any(cell, DecimalMark::Point) {
                Some((numeral, Clue::Either)) => Ok(numeral),
                Some((numeral, Clue::Only(mark))) => {
                    (column.mark, self.shown) = (Some(mark), self.shown.or(Some(mark)));
                    Ok(numeral)
                }
                Some((_, Clue::Doubtful(mark))) => {
                    let is_usual = mark == DecimalMark::Point || self.separator == b';';
                    let mark = self.shown.or(is_usual.then_some(mark)).ok_or(Doubt::Mark(mark))?;
                    number::read(cell, mark).ok_or(Doubt::Word)
                }
                None if words::is_gap(cell) => return Ok(f64::NAN),
                None => Err(Doubt::Word),
            },
        };
        match read {
            Ok(numeral) if column.is_time && numeral.value >= kind::LEAST_TIME => Ok(f64::NAN),
            Ok(numeral) => {
                column.trust = (column.trust + 1).min(MOST_TRUST);
                Ok(if column.trust > 0 { numeral.value } else { f64::NAN })
            }
            Err(doubt) => {
                let was_trusted = column.trust > 0;
                column.trust = (column.trust - WORD_COST).max(-WORD_COST);
                if column.trust <= 0 {
                    column.mark = None;
                }
                if was_trusted { Err(doubt) } else { Ok(f64::NAN) }
            }
        }
    }
}
