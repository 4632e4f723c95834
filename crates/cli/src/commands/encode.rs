//! `limpid encode`.

use crate::console::{Console, count};
use crate::tables::{Files, Origin, dims, number};
use anyhow::{Result, bail};
use clap::Args;
use limpid_data::table::{Edits, Format};
use limpid_tables::{Codes, Job};
use std::collections::HashSet;

#[derive(Args)]
#[command(after_help = "\
The columns that were read give way to code_1, code_2 and so on. Identifiers and other unused
columns stay, except in a .npy file.

Examples:
  limpid encode wide.csv --dims 16 --out codes.csv
  limpid encode cells.csv --dims 2 --ignore tissue --out map.csv")]
pub(crate) struct Encode {
    #[command(flatten)]
    files: Files,
    /// Codes for each row [default: the model's, or half the columns and at most 16]
    #[arg(long, value_name = "N", value_parser = dims())]
    dims: Option<usize>,
    #[command(flatten)]
    origin: Origin,
}

impl Encode {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let work = self.origin.start(&self.files, Job::Encode, self.dims, console)?;
        let (rows, mut summary) = work.apply(console)?;
        let (Codes { values, dims: trained }, sheet) = (&rows.encode()?, &work.sheet);
        // The first codes vary most, so fewer of them are still of use.
        let dims = self.dims.unwrap_or(*trained);
        if dims > *trained {
            bail!("the model gives {}; train one with --dims {dims}", count(*trained, "code"));
        }
        let used: HashSet<_> = rows.places().iter().collect();
        let is_array = self.files.format(sheet) == Format::Npy;
        let kept = (0..sheet.names().len()).filter(|column| !is_array && !used.contains(column));
        let edits = (0..dims).fold(Edits::new().keep_only(kept), |edits, at| {
            edits.add(format!("code_{}", at + 1), move |row| number(values[row * trained + at]))
        });
        self.files.write(sheet, &edits)?;
        summary["dims"] = dims.into();
        let (rows, codes) = (count(sheet.rows(), "row"), count(dims, "code"));
        let out = self.files.destination();
        console.summary(format_args!("Gave {rows} {codes} each and wrote {out}"), summary)
    }
}
