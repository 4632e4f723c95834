//! Where a table comes from, and where its result goes.

use super::input::is_standard;
use crate::console::Console;
use crate::output::Overwrite;
use anyhow::{Result, bail};
use clap::Args;
use limpid_data::table::{Edits, Format, Sheet};
use limpid_store::{Durability, write_atomically};
use std::path::{Path, PathBuf};

/// Names that promise another program's format.
const FOREIGN_ENDINGS: [&str; 6] = ["xlsx", "xls", "ods", "parquet", "feather", "json"];

/// A table in, and a table out.
#[derive(Args)]
pub(crate) struct Files {
    /// A CSV, TSV or .npy file, gzipped or not, or - for standard input
    pub table: PathBuf,
    /// The table to write, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

impl Files {
    /// Refuses, before any work is done, an output that cannot be written.
    pub(super) fn prepare(&self, model: Option<&Path>, console: &Console) -> Result<()> {
        let ending = self.out.extension().unwrap_or_default().to_ascii_lowercase();
        if FOREIGN_ENDINGS.iter().any(|&foreign| ending == foreign) {
            let (out, ending) = (self.out.display(), ending.display());
            console.warn(format_args!("{out} will hold plain text, as .{ending} is not written"));
        }
        if !is_standard(&self.out) {
            self.overwrite.guard(model.into_iter().chain([self.table.as_path()])).prepare(&self.out)
        } else if console.json {
            bail!("--json and the table cannot both go to standard output; give --out FILE")
        } else {
            Ok(())
        }
    }

    /// The format of the output. A pipe gets text, unless it was given an array.
    pub(crate) fn format(&self, sheet: &Sheet) -> Format {
        match sheet.format() {
            Format::Npy if is_standard(&self.out) && is_standard(&self.table) => Format::Npy,
            _ => Format::of_path(&self.out),
        }
    }

    /// Writes `sheet` with `edits`. A file appears whole or not at all.
    pub(crate) fn write(&self, sheet: &Sheet, edits: &Edits) -> Result<()> {
        let format = self.format(sheet);
        if is_standard(&self.out) {
            Ok(sheet.write(std::io::stdout().lock(), format, edits)?)
        } else {
            Ok(write_atomically(&self.out, Durability::Process, |out| {
                sheet.write(out, format, edits)
            })?)
        }
    }

    /// The output, as messages call it.
    pub(crate) fn destination(&self) -> String {
        if is_standard(&self.out) {
            "standard output".into()
        } else {
            self.out.display().to_string()
        }
    }
}
