//! `limpid classify`.

use crate::console::{Console, count};
use crate::tables::{Dialect, Files, Work, number};
use anyhow::Result;
use clap::Args;
use limpid_data::table::{Categories, Edits, Sheet, Value};
use limpid_tables::{Classes, Job};
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "\
Adds two columns: for a label named activity, predicted_activity and probability.

Example:
  limpid train activities.csv --label activity --out model.safetensors
  limpid classify new.csv --model model.safetensors --out labelled.csv")]
pub(crate) struct Classify {
    #[command(flatten)]
    files: Files,
    /// What `limpid train --label` saved
    #[arg(long, short, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    dialect: Dialect,
}

impl Classify {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let work =
            Work::with_model(&self.files, &self.model, Job::Classify, &self.dialect, console)?;
        let (rows, mut summary) = work.apply(console)?;
        let (classes, sheet) = (rows.classify()?, &work.sheet);
        let edits = Edits::new()
            .add(format!("predicted_{}", classes.label), |row| Value::Text(classes.rows[row].0))
            .add("probability", |row| number(classes.rows[row].1));
        self.files.write(sheet, &edits)?;
        if let Some((right, labelled)) = agreement(sheet, &classes) {
            let (share, rows) = (right as f64 / labelled as f64, count(labelled, "row"));
            console.note(format_args!("Right on {:.1}% of the {rows} with a label", 100.0 * share));
            summary["accuracy"] = share.into();
        }
        let (rows, out) = (count(sheet.rows(), "row"), self.files.destination());
        console.summary(format_args!("Classified {rows} and wrote {out}"), summary)
    }
}

/// If the table has labels of its own: how many of them were predicted, and how many there are.
fn agreement(sheet: &Sheet, classes: &Classes) -> Option<(usize, usize)> {
    let column = sheet.names().iter().position(|name| name == classes.label)?;
    let Categories { names, codes } = sheet.categories(column);
    let pairs = codes.iter().zip(&classes.rows).filter_map(|(code, row)| Some(((*code)?, row.0)));
    let right = pairs.clone().filter(|&(code, class)| names[code as usize] == class).count();
    Some((right, pairs.count())).filter(|&(_, labelled)| labelled > 0)
}
