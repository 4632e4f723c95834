//! The columns that a model knows, and how a sheet's are turned into a grid.

use crate::grid::Grid;
use crate::levels::Levels;
use crate::scale::Scale;
use crate::{Error, blueprint};
use limpid_data::table::{Categories, Kind, Sheet};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    pub encoding: Encoding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Number(Scale),
    Category(Levels),
}

/// Categories in one column that the training table did not have.
///
/// The networks take such a cell for a gap. It is never replaced, and it makes its row odd.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unseen {
    /// The column's name.
    pub column: String,
    /// The new categories, sorted.
    pub categories: Vec<String>,
    /// The number of cells that hold one.
    pub cells: usize,
}

impl Column {
    pub(crate) fn is_number(&self) -> bool {
        matches!(self.encoding, Encoding::Number(_))
    }

    pub(crate) fn blueprint(&self) -> blueprint::Column<'_> {
        let name = &self.name;
        match &self.encoding {
            Encoding::Number(scale) => {
                blueprint::Column::Number { name, centre: scale.centre(), spread: scale.spread() }
            }
            Encoding::Category(levels) => {
                blueprint::Column::Category { name, levels: levels.names() }
            }
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        match &self.encoding {
            Encoding::Number(scale) => scale.is_sound(),
            Encoding::Category(levels) => levels.is_sound(),
        }
    }
}

/// Learns the encoding of each column of numbers or categories but `label`, and applies it.
pub(crate) fn learn(sheet: &Sheet, label: Option<usize>) -> Result<(Vec<Column>, Grid), Error> {
    let mut used = Vec::new();
    for place in (0..sheet.names().len()).filter(|&place| Some(place) != label) {
        match sheet.kind(place)? {
            Kind::Unused(_) => {}
            kind => used.push((place, kind)),
        }
    }
    let (mut columns, mut grid) = (Vec::new(), Grid::new(sheet.rows(), used.len().max(1)));
    for (place, kind) in used {
        // A column whose kind was given may still be empty.
        let encoding = if kind == Kind::Category {
            let categories = sheet.categories(place);
            let Some(levels) = Levels::of(&categories) else { continue };
            grid.set_column(columns.len(), levels.cells(&categories));
            Encoding::Category(levels)
        } else {
            let numbers = sheet.numbers(place)?;
            let Some(scale) = Scale::of(&numbers) else { continue };
            grid.set_column(columns.len(), numbers.iter().map(|&number| scale.scale(number)));
            Encoding::Number(scale)
        };
        columns.push(Column { name: sheet.names()[place].clone(), encoding });
    }
    if columns.is_empty() {
        return Err(Error::NoColumns);
    }
    grid.narrow(columns.len());
    Ok((columns, grid))
}

/// Where each of `columns` stands in `sheet`.
pub(crate) fn locate(columns: &[Column], sheet: &Sheet) -> Result<Vec<usize>, Error> {
    let places: HashMap<_, _> = sheet.names().iter().zip(0..).collect();
    let names = || columns.iter().map(|column| &column.name);
    let missing = || names().filter(|name| !places.contains_key(name)).cloned().collect();
    let found: Option<_> = names().map(|name| places.get(name).copied()).collect();
    found.ok_or_else(|| Error::MissingColumns(missing()))
}

/// Encodes the columns of `sheet` at `places` as `columns` were.
pub(crate) fn read(
    columns: &[Column],
    sheet: &Sheet,
    places: &[usize],
) -> Result<(Grid, Vec<Unseen>), Error> {
    let (mut grid, mut unseen) = (Grid::new(sheet.rows(), columns.len()), Vec::new());
    for (at, (column, &place)) in columns.iter().zip(places).enumerate() {
        match &column.encoding {
            Encoding::Number(scale) => {
                grid.set_column(at, sheet.numbers(place)?.iter().map(|&x| scale.scale(x)));
            }
            Encoding::Category(levels) => {
                let categories = sheet.categories(place);
                grid.set_column(at, levels.cells(&categories));
                unseen.extend(find_unseen(&column.name, levels, categories));
            }
        }
    }
    Ok((grid, unseen))
}

fn find_unseen(column: &str, levels: &Levels, found: Categories) -> Option<Unseen> {
    let known = levels.find(&found.names);
    let cells =
        found.codes.iter().flatten().filter(|&&code| known[code as usize].is_none()).count();
    let new = found.names.into_iter().zip(&known).filter(|(_, level)| level.is_none());
    let categories = new.map(|(name, _)| name).collect();
    (cells > 0).then(|| Unseen { column: column.to_owned(), categories, cells })
}
