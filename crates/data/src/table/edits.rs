//! What to change when a table is written.

/// What to write in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number, or a gap if it is not finite. In a column of the file it is rounded and written
    /// like the others there.
    Number(f64),
    /// Text. If a spreadsheet would run it, it gets a leading apostrophe. A category that already
    /// occurs in the same column is copied from there instead.
    Text(&'a str),
}

type Replace<'a> = Box<dyn Fn(usize, usize) -> Option<Value<'a>> + Sync + 'a>;
type Fill<'a> = Box<dyn Fn(usize) -> Value<'a> + Sync + 'a>;

/// Changes for [`Sheet::write`](super::Sheet::write). The closures are called from several threads.
#[derive(Default)]
pub struct Edits<'a> {
    pub(super) kept: Option<Vec<usize>>,
    pub(super) replace: Option<Replace<'a>>,
    pub(super) keeps_fractions: bool,
    pub(super) added: Vec<(String, Fill<'a>)>,
}

impl<'a> Edits<'a> {
    /// No changes: the file is written as it was read.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces each cell for which `value(row, column)` gives something.
    #[must_use]
    pub fn replace(self, value: impl Fn(usize, usize) -> Option<Value<'a>> + Sync + 'a) -> Self {
        Self { replace: Some(Box::new(value)), ..self }
    }

    /// Writes replaced numbers as they are given, and not rounded like the others of their column.
    /// A few rows may be coarser than the table that their new values come from.
    #[must_use]
    pub fn keep_fractions(self, keep: bool) -> Self {
        Self { keeps_fractions: keep, ..self }
    }

    /// Adds a last column, with `value(row)` in each row. A name that is taken gets a number, as
    /// in `score_2`. A file with no header gets no name.
    #[must_use]
    pub fn add(
        mut self,
        name: impl Into<String>,
        value: impl Fn(usize) -> Value<'a> + Sync + 'a,
    ) -> Self {
        self.added.push((name.into(), Box::new(value)));
        self
    }

    /// Makes a new table in the file's dialect: these columns and then the added ones, without
    /// titles and empty rows.
    #[must_use]
    pub fn keep_only(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { kept: Some(columns.into_iter().collect()), ..self }
    }

    #[inline]
    pub(super) fn replacement(&self, row: usize, column: usize) -> Option<Value<'a>> {
        self.replace.as_ref()?(row, column)
    }
}
