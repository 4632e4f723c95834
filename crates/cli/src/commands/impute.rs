//! `limpid impute`.

use crate::console::{Console, count};
use crate::tables::{Files, Origin, describe_checks};
use anyhow::Result;
use clap::Args;
use limpid_data::table::Edits;
use limpid_tables::Job;

#[derive(Args)]
#[command(after_help = "\
Only gaps change: every other cell keeps its text.

Examples:
  limpid impute survey.csv --out filled.csv
  limpid impute survey.csv --categories region --ignore phone --out filled.csv
  limpid impute new.csv --model survey.safetensors --out filled.csv")]
pub(crate) struct Impute {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    origin: Origin,
}

impl Impute {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let work = self.origin.start(&self.files, Job::Impute, None, console)?;
        let (rows, mut summary) = work.apply(console)?;
        let filled = rows.impute()?;
        // A saved model rounds as its own table did.
        let edits = Edits::new()
            .keep_fractions(self.origin.model.is_some())
            .replace(|row, column| filled.get(row, column));
        self.files.write(&work.sheet, &edits)?;
        summary["held_out"] = describe_checks(&work.model, Job::Impute, console);
        summary["filled"] = filled.count().into();
        let (gaps, out) = (count(filled.count(), "gap"), self.files.destination());
        console.summary(format_args!("Filled {gaps} and wrote {out}"), summary)
    }
}
