//! What the commands on tables share: a table, and a model for it.

mod files;
pub(crate) mod input;
mod reading;
mod report;

pub(crate) use files::Files;
pub(crate) use reading::{Dialect, Reading, find_column};
pub(crate) use report::{LONGEST_LIST, describe_checks, describe_reading, list};

use crate::console::Console;
use crate::training::Effort;
use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use limpid_data::table::{Sheet, Value};
use limpid_store::ModelFile;
use limpid_tables::{Applied, Job, Model, Training};
use serde_json::json;
use std::path::{Path, PathBuf};

/// Where a command's model comes from.
#[derive(Args)]
pub(crate) struct Origin {
    /// Apply what `limpid train` saved [default: learn from the table itself]
    #[arg(long, short, value_name = "FILE")]
    #[arg(conflicts_with_all = ["numbers", "categories", "ignore", "seconds", "steps", "seed"])]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    effort: Effort,
}

/// A table and a model that can do one job on it.
pub(crate) struct Work {
    pub sheet: Sheet,
    pub model: Model,
    /// What `--json` says of every job.
    summary: serde_json::Value,
}

impl Origin {
    /// Reads the table, and loads or trains its model. `dims` is for an encoder that is trained.
    pub(crate) fn start(
        &self,
        files: &Files,
        job: Job,
        dims: Option<usize>,
        console: &Console,
    ) -> Result<Work> {
        if let Some(model) = &self.model {
            return Work::with_model(files, model, job, &self.reading.dialect, console);
        }
        files.prepare(None, console)?;
        let sheet = self.reading.read(&files.table)?;
        let summary = report::describe_reading(&sheet, None, None, console)?;
        let progress = console.progress("Learning");
        let report = |share| progress.set(share);
        let training = training(&[job], dims, &self.effort).progress(&report);
        let model = Model::train(&sheet, training).map_err(|error| in_table(&sheet, error))?;
        Ok(Work { sheet, model, summary })
    }
}

impl Work {
    /// Reads the table, and loads a model that must have been trained for `job`.
    pub(crate) fn with_model(
        files: &Files,
        path: &Path,
        job: Job,
        dialect: &Dialect,
        console: &Console,
    ) -> Result<Self> {
        files.prepare(Some(path), console)?;
        let name = || path.display().to_string();
        let model = Model::from_file(&ModelFile::load(path)?).with_context(name)?;
        if !model.jobs().contains(&job) {
            let flag = if job == Job::Classify {
                "--label COLUMN".into()
            } else {
                format!("--jobs {job}")
            };
            bail!("{} was not trained to {job}; run `limpid train` with {flag}", name());
        }
        let sheet = dialect.read(&files.table)?;
        let summary = report::describe_reading(&sheet, Some(&model), None, console)?;
        Ok(Self { sheet, model, summary })
    }

    /// The table's rows as the model reads them, and a summary to add to.
    pub(crate) fn apply(&self, console: &Console) -> Result<(Applied<'_>, serde_json::Value)> {
        let applied =
            self.model.apply(&self.sheet).map_err(|error| in_table(&self.sheet, error))?;
        applied.unseen().iter().for_each(|unseen| report::warn_of_unseen(unseen, console));
        let mut summary = self.summary.clone();
        summary["unseen"] = json!(applied.unseen());
        Ok((applied, summary))
    }
}

/// Training for `jobs`, as the flags ask.
pub(crate) fn training<'a>(jobs: &[Job], dims: Option<usize>, effort: &Effort) -> Training<'a> {
    let training = Training::new(jobs).seed(effort.seed).device(crate::machine::trainer());
    let training = dims.into_iter().fold(training, Training::dims);
    effort.budget().into_iter().fold(training, Training::budget)
}

/// Adds the table's name to an error about it that has none.
pub(crate) fn in_table(sheet: &Sheet, error: limpid_tables::Error) -> anyhow::Error {
    match error {
        limpid_tables::Error::Data(_) | limpid_tables::Error::Training(_) => error.into(),
        error => anyhow::Error::new(error).context(sheet.path().display().to_string()),
    }
}

/// A network's result as a cell, without the digits that are only rounding.
pub(crate) fn number(result: f32) -> Value<'static> {
    Value::Number((f64::from(result) * 1e5).round() / 1e5)
}

/// Parses `--dims`.
pub(crate) fn dims() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=Model::MOST_DIMS as u64)
}
