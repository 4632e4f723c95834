//! `limpid score`.

use crate::console::{Console, count};
use crate::tables::{Files, Origin, list, number};
use anyhow::Result;
use clap::Args;
use limpid_data::table::{Edits, Format, Value};
use limpid_tables::Job;
use serde_json::json;

/// The oddest rows are also named in the summary.
const NAMED_ROWS: usize = 5;

#[derive(Args)]
#[command(after_help = "\
Adds anomaly_score, which is 1 for the median row and higher for odder ones, and
anomaly_columns, which names the columns that made a row odd.

Examples:
  limpid score sensors.csv --out scored.csv
  limpid score today.csv --model sensors.safetensors --out scored.csv")]
pub(crate) struct Score {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    origin: Origin,
}

impl Score {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let work = self.origin.start(&self.files, Job::Score, None, console)?;
        let (rows, mut summary) = work.apply(console)?;
        let (scores, sheet) = (rows.score()?, &work.sheet);
        drop(rows);
        let reasons = |row| scores.reasons(row).collect::<Vec<_>>();

        let texts: Vec<_>;
        let mut edits = Edits::new().add("anomaly_score", |row| number(scores.all()[row]));
        if self.files.format(sheet) != Format::Npy {
            texts = (0..sheet.rows()).map(|row| reasons(row).join(" | ")).collect();
            edits = edits.add("anomaly_columns", |row| Value::Text(&texts[row]));
        }
        self.files.write(sheet, &edits)?;

        let mut oddest: Vec<_> =
            scores.all().iter().zip(0..).filter(|(score, _)| **score > 1.0).collect();
        oddest.sort_by(|a, b| b.0.total_cmp(a.0));
        let describe = |&(score, row): &(&f32, usize)| {
            let (line, columns) = (sheet.line(row), reasons(row));
            console.note(format_args!("Line {line} scores {score:.1}, for {}", list(&columns)));
            json!({ "row": row + 1, "line": line, "score": score, "columns": columns })
        };
        summary["oddest"] = oddest.iter().take(NAMED_ROWS).map(describe).collect();
        let (rows, out) = (count(sheet.rows(), "row"), self.files.destination());
        console.summary(format_args!("Scored {rows} and wrote {out}"), summary)
    }
}
