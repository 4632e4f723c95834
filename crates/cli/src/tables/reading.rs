//! The flags that say how a table is read.

use super::{input, list};
use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use limpid_data::table::{DecimalMark, Header, ReadOptions, Role, Sheet};
use serde::Serialize;
use std::collections::HashMap;
use std::path::Path;

/// What a file may leave in doubt.
#[derive(Args, Clone, Copy, Default, PartialEq, Serialize)]
#[command(next_help_heading = "Tables")]
pub(crate) struct Dialect {
    /// Whether the first row names the columns [default: as it looks]
    #[arg(long)]
    header: Option<Answer>,
    /// The decimal mark [default: as the cells show]
    #[arg(long)]
    decimal: Option<Mark>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Answer {
    Yes,
    No,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Mark {
    Point,
    Comma,
}

impl Dialect {
    pub(crate) fn options(&self) -> ReadOptions {
        ReadOptions {
            header: match self.header {
                None => Header::Guess,
                Some(Answer::Yes) => Header::Present,
                Some(Answer::No) => Header::Absent,
            },
            decimal_mark: self.decimal.map(|mark| match mark {
                Mark::Point => DecimalMark::Point,
                Mark::Comma => DecimalMark::Comma,
            }),
        }
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Sheet> {
        let options = self.options();
        Ok(match input::is_standard(path) {
            true => Sheet::read(input::name(path), input::open(path)?, options)?,
            false => Sheet::open(path, options)?,
        })
    }
}

/// How to read a table that is learnt from.
#[derive(Args, Clone, Default, PartialEq, Serialize)]
#[command(next_help_heading = "Tables")]
pub(crate) struct Reading {
    /// Read these columns as numbers: names or positions from 1, with commas between
    #[arg(long, value_name = "COLUMNS")]
    numbers: Vec<String>,
    /// Read these columns as categories, even if they look like numbers
    #[arg(long, value_name = "COLUMNS")]
    categories: Vec<String>,
    /// Pass these columns through unused
    #[arg(long, value_name = "COLUMNS")]
    ignore: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub dialect: Dialect,
}

impl Reading {
    pub(crate) fn read(&self, path: &Path) -> Result<Sheet> {
        self.with_roles(self.dialect.read(path)?)
    }

    /// Gives the columns that the flags name their roles.
    pub(crate) fn with_roles(&self, mut sheet: Sheet) -> Result<Sheet> {
        let mut given = HashMap::new();
        let flags = [
            (&self.numbers, Role::Number),
            (&self.categories, Role::Category),
            (&self.ignore, Role::Ignored),
        ];
        for (lists, role) in flags {
            for text in lists {
                // A column's own name may have a comma in it.
                let is_one = sheet.names().contains(text);
                for name in text.split(|letter| letter == ',' && !is_one) {
                    let column = find_column(&sheet, name.trim())?;
                    if given.insert(column, role).is_some_and(|earlier| earlier != role) {
                        bail!("{name:?} is under two of --numbers, --categories and --ignore");
                    }
                    sheet.set_role(column, role);
                }
            }
        }
        Ok(sheet)
    }
}

/// The column with this name, or else at this position from 1.
pub(crate) fn find_column(sheet: &Sheet, name: &str) -> Result<usize> {
    let names = sheet.names();
    let numbered = || name.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len());
    names.iter().position(|own| own == name).or_else(numbered).ok_or_else(|| {
        anyhow!("{} has no column {name:?}; it has {}", sheet.path().display(), list(names))
    })
}
