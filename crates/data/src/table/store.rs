//! A table's cells, from a text or an array alike.

use super::grid::Grid;
use crate::npy::Array;
use std::borrow::Cow;

/// The cells, as the file had them.
pub(super) enum Store {
    Text(Grid),
    Array(Array),
}

impl Store {
    pub(super) fn rows(&self) -> usize {
        match self {
            Self::Text(grid) => grid.starts.len().saturating_sub(grid.head()),
            Self::Array(array) => array.rows,
        }
    }

    pub(super) fn width(&self) -> usize {
        match self {
            Self::Text(grid) => grid.layout.width,
            Self::Array(array) => array.columns,
        }
    }

    pub(super) fn has_header(&self) -> bool {
        matches!(self, Self::Text(grid) if grid.layout.has_header)
    }

    pub(super) fn separator(&self) -> u8 {
        match self {
            Self::Text(grid) => grid.layout.separator,
            Self::Array(_) => b',',
        }
    }

    #[inline]
    pub(super) fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        match self {
            Self::Text(grid) => grid.record(row + grid.head()).get(column),
            Self::Array(array) => Cow::Owned(array.text(row, column)),
        }
    }
}
