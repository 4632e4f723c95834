//! `limpid train` on a table.

use super::Train;
use super::checksum::Checksum;
use crate::console::{Console, count};
use crate::tables::{
    self, Reading, describe_checks, describe_reading, find_column, in_table, input,
};
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use limpid_data::npy;
use limpid_data::table::{Format, Sheet};
use limpid_models::Spec;
use limpid_runner::Recipe;
use limpid_tables::{Job, Model, Training};
use serde::Serialize;
use serde_json::json;
use std::path::Path;

/// The flags that only a table takes.
#[derive(Args, Default, PartialEq, Serialize)]
#[command(next_help_heading = "Tables")]
pub(super) struct TableOptions {
    /// The column for `limpid classify` to predict
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The commands to train for [default: classify with --label, else the other three]
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<JobName>,
    /// Codes for each row from `limpid encode` [default: half the columns, at most 16]
    #[arg(long, value_name = "N", value_parser = tables::dims())]
    dims: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum JobName {
    Impute,
    Score,
    Encode,
    Classify,
}

impl TableOptions {
    fn jobs(&self) -> Vec<Job> {
        let job = |name: &JobName| match name {
            JobName::Impute => Job::Impute,
            JobName::Score => Job::Score,
            JobName::Encode => Job::Encode,
            JobName::Classify => Job::Classify,
        };
        let mut jobs: Vec<_> = self.jobs.iter().map(job).collect();
        if jobs.is_empty() && self.label.is_none() {
            jobs.extend([Job::Impute, Job::Score, Job::Encode]);
        }
        jobs.extend(self.label.as_ref().map(|_| Job::Classify));
        jobs.extend(self.dims.map(|_| Job::Encode));
        jobs
    }
}

/// Whether the input is meant as a table: by the flags, or else by its name.
pub(super) fn is_meant(train: &Train) -> bool {
    let (path, name) = (&train.inputs[0], train.inputs[0].to_string_lossy().to_lowercase());
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let is_text =
        [".csv", ".tsv", ".tab", ".txt", ".dat", ".data"].iter().any(|end| name.ends_with(end));
    let is_for_images = train.inputs.len() > 1
        || train.images.are_given()
        || train.tuning.arch.as_ref().is_some_and(|arch| !matches!(arch, Spec::Dense(_)));
    // An array with three axes is a stack of images.
    let is_flat = || npy::axes(path).is_ok_and(|axes| axes.len() <= 2);
    train.table != TableOptions::default()
        || input::is_standard(path)
        || is_text
        || name.ends_with(".npy") && !is_for_images && is_flat()
}

/// The table, and its checksum. A pipe cannot be read again, so it is summed as it passes.
fn read(path: &Path, reading: &Reading) -> Result<(Sheet, Checksum)> {
    if !input::is_standard(path) && path.is_file() {
        return Ok((reading.read(path)?, Checksum::of_files(&[path])?));
    }
    let (mut checksum, options) = (Checksum::default(), reading.dialect.options());
    let sheet = Sheet::read(input::name(path), checksum.over(input::open(path)?), options)?;
    Ok((reading.with_roles(sheet)?, checksum))
}

pub(super) fn run(train: &Train, console: &Console) -> Result<()> {
    let (Train { inputs, table: options, tuning, .. }, effort) = (train, &train.effort());
    let jobs = options.jobs();
    if inputs.len() > 1 {
        bail!("a model is trained on one table, but {} were given", inputs.len());
    } else if train.images.are_given() {
        bail!("--image, --noise, --target, --loss and --report are for images, not for a table");
    } else if jobs.contains(&Job::Classify) && options.label.is_none() {
        bail!("to classify, name the column to predict with --label");
    }
    let hidden = match &tuning.arch {
        None => None,
        Some(Spec::Dense(widths)) => Some(widths.as_slice()),
        Some(_) => bail!("for a table, --arch gives the hidden layers, such as dense:256,256"),
    };
    // Flags that contradict each other do so for every job's recipe.
    tuning.recipe(Recipe::classic())?;
    let adjust = |recipe| tuning.recipe(recipe).unwrap_or(recipe);
    train.check_out(inputs.clone())?;

    let (sheet, data) = read(&inputs[0], &options.reading)?;
    let is_a_guess = *options == TableOptions::default() && !input::is_standard(&inputs[0]);
    if is_a_guess && sheet.format() == Format::Npy && sheet.names().len() > 1 {
        let path = sheet.path().display();
        console.note(format_args!("Taking {path} for a table; if it is an image, give --image"));
    }
    let label = options.label.as_ref().map(|name| find_column(&sheet, name)).transpose()?;
    describe_reading(&sheet, None, label, console)?;
    let unlabelled = label.map_or(0, |label| {
        sheet.categories(label).codes.iter().filter(|code| code.is_none()).count()
    });
    if (1..sheet.rows()).contains(&unlabelled) {
        console.warn(format_args!(
            "the classifier leaves out {} with no label",
            count(unlabelled, "row")
        ));
    }
    let file = train.train(console, inputs, &data, |observer| {
        let mut training = tables::training(&jobs, options.dims, effort).recipe(&adjust);
        training = hidden.into_iter().fold(training, Training::hidden);
        training = label.map(|at| &sheet.names()[at]).into_iter().fold(training, Training::label);
        let model = Model::train(&sheet, training.observer(observer));
        let model = model.map_err(|error| in_table(&sheet, error))?;
        let record =
            json!({ "jobs": model.jobs(), "rows": sheet.rows(), "unlabelled": unlabelled });
        Ok(model.into_file()?.with_training(&record)?)
    })?;
    let model = Model::from_file(&file)?;
    for job in [Job::Impute, Job::Classify].into_iter().filter(|job| jobs.contains(job)) {
        describe_checks(&model, job, console);
    }
    Ok(())
}
