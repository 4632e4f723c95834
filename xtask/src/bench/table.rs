//! Markdown tables, printed a row at a time so that a long run shows its progress.

use std::io::Write;

use anyhow::Result;

pub(crate) fn say(line: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

pub(crate) struct Table {
    widths: Vec<usize>,
}

impl Table {
    /// Room for a detector's name or a stream's.
    const FIRST_WIDTH: usize = 40;

    pub(crate) fn start(title: &str, note: &str, columns: &[&str]) -> Result<Self> {
        say(&format!("## {title}\n\n{note}\n"))?;
        let least = |column| if column == 0 { Self::FIRST_WIDTH } else { 6 };
        let widths = columns.iter().enumerate().map(|(i, name)| name.len().max(least(i)));
        let table = Self { widths: widths.collect() };
        table.row(columns)?;
        table.row(&table.widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>())?;
        Ok(table)
    }

    pub(crate) fn row(&self, cells: &[impl AsRef<str>]) -> Result<()> {
        let cells = cells.iter().zip(&self.widths);
        let padded = cells.map(|(cell, &width)| format!("| {:width$} ", cell.as_ref()));
        say(&(padded.collect::<String>() + "|"))
    }

    pub(crate) fn end(self) -> Result<()> {
        say("")
    }
}
