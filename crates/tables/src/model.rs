//! A trained model of a table: its columns, and networks for some jobs.

use crate::blueprint::Blueprint;
use crate::grid::Grid;
use crate::jobs::{Classifier, Encoder, Imputer, Labels, Scorer, Study};
use crate::predict::Ensemble;
use crate::schema::{self, Column, Encoding, Unseen};
use crate::{Check, Classes, Codes, Error, Filled, Job, Scores, Training};
use limpid_data::table::{Role, Sheet};
use limpid_store::ModelFile;
use serde::{Deserialize, Serialize};

/// What was learnt from one table, to be applied to it or to others with the same columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Model(Parts);

/// Saved models depend on these names, and those within: add, never rename.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Parts {
    columns: Vec<Column>,
    impute: Option<Imputer>,
    score: Option<Scorer>,
    encode: Option<Encoder>,
    classify: Option<Classifier>,
}

impl Model {
    /// The kind of its [`ModelFile`].
    pub const KIND: &str = "tables";
    /// The most codes for a row.
    pub const MOST_DIMS: usize = 1024;
    /// The most classes in a column of labels.
    pub const MOST_CLASSES: usize = 10_000;

    /// Learns from the columns of `sheet` that hold numbers or categories.
    ///
    /// Unless the budget is a time, the same sheet and choices give the same model on one machine,
    /// whatever the number of threads.
    pub fn train(sheet: &Sheet, mut training: Training) -> Result<Self, Error> {
        let find = |name: &String| {
            let place = sheet.names().iter().position(|own| own == name);
            place.ok_or_else(|| Error::MissingColumns(vec![name.clone()]))
        };
        let label = training.label.as_ref().map(find).transpose()?;
        let labels = match training.jobs.contains(&Job::Classify) {
            true => Some(Labels::read(sheet, label.ok_or(Error::NoLabel)?)?),
            false => None,
        };
        let (columns, grid) = schema::learn(sheet, label)?;
        let mut parts = Parts::default();
        for (index, job) in training.jobs.clone().into_iter().enumerate() {
            training.begin(index);
            let labels = labels.as_ref().filter(|_| job == Job::Classify);
            let study = &Study::new(&columns, &grid, training.seed, |&row| match labels {
                Some(labels) => !labels.rows[row].is_nan(),
                None => grid.row(row).iter().any(|cell| !cell.is_nan()),
            });
            let training = &mut training;
            match job {
                Job::Impute => parts.impute = Some(Imputer::train(study, training)?),
                Job::Score => parts.score = Some(Scorer::train(study, training)?),
                Job::Encode => parts.encode = Some(Encoder::train(study, training)?),
                Job::Classify => {
                    let labels = labels.ok_or(Error::NoLabel)?;
                    parts.classify = Some(Classifier::train(study, labels, training)?);
                }
            }
        }
        Ok(Self(Parts { columns, ..parts }))
    }

    /// Reads the model's columns from `sheet`: by name, in any order, and scaled as in training.
    pub fn apply(&self, sheet: &Sheet) -> Result<Applied<'_>, Error> {
        let places = schema::locate(&self.0.columns, sheet)?;
        let (grid, unseen) = schema::read(&self.0.columns, sheet, &places)?;
        Ok(Applied { model: &self.0, places, grid, unseen })
    }

    /// The columns that it reads, and whether as numbers or as categories.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Role)> {
        self.0.columns.iter().map(|column| match column.encoding {
            Encoding::Number(_) => (column.name.as_str(), Role::Number),
            Encoding::Category(_) => (column.name.as_str(), Role::Category),
        })
    }

    /// The jobs that it was trained for.
    pub fn jobs(&self) -> Vec<Job> {
        let Parts { impute, score, encode, classify, .. } = &self.0;
        let trained = [impute.is_some(), score.is_some(), encode.is_some(), classify.is_some()];
        Job::ALL.into_iter().zip(trained).filter_map(|(job, is)| is.then_some(job)).collect()
    }

    /// The errors on held-out rows: of each column for [`Job::Impute`], and of the label for
    /// [`Job::Classify`]. The other jobs have none, nor has a table of four rows or fewer.
    pub fn checks(&self, job: Job) -> &[Check] {
        match (job, &self.0) {
            (Job::Impute, Parts { impute: Some(imputer), .. }) => &imputer.checks,
            (Job::Classify, Parts { classify: Some(classifier), .. }) => {
                classifier.check.as_slice()
            }
            _ => &[],
        }
    }

    /// Its arithmetic as plain numbers, for exporting.
    pub fn blueprint(&self) -> Blueprint<'_> {
        let Parts { columns, score, encode, classify, .. } = &self.0;
        Blueprint {
            columns: columns.iter().map(Column::blueprint).collect(),
            score: score.as_ref().map(|part| part.blueprint(columns)),
            encode: encode.as_ref().map(|part| part.ensemble.blueprint(columns)),
            classify: classify.as_ref().map(|part| part.blueprint(columns)),
        }
    }

    /// The model as a file, with networks named `impute.0`, `impute.1`, `score.0` and so on.
    pub fn into_file(mut self) -> Result<ModelFile, Error> {
        let mut file = ModelFile::new(Self::KIND, &self.0)?;
        for (job, ensemble) in self.0.ensembles() {
            for (index, network) in ensemble.networks.drain(..).enumerate() {
                file = file.with_network(&format!("{job}.{index}"), network);
            }
        }
        Ok(file)
    }

    /// The model that [`into_file`](Self::into_file) stored.
    pub fn from_file(file: &ModelFile) -> Result<Self, Error> {
        let mut parts: Parts = file.description(Self::KIND)?;
        for (job, ensemble) in parts.ensembles() {
            let network = |index: usize| file.network(&format!("{job}.{index}")).ok().cloned();
            ensemble.networks = (0..).map_while(network).collect();
        }
        if parts.fit() { Ok(Self(parts)) } else { Err(Error::Damaged) }
    }
}

impl Parts {
    fn ensembles(&mut self) -> impl Iterator<Item = (Job, &mut Ensemble)> {
        let ensembles = [
            self.impute.as_mut().map(|part| &mut part.ensemble),
            self.score.as_mut().map(|part| &mut part.ensemble),
            self.encode.as_mut().map(|part| &mut part.ensemble),
            self.classify.as_mut().map(|part| &mut part.ensemble),
        ];
        Job::ALL.into_iter().zip(ensembles).filter_map(|(job, ensemble)| Some((job, ensemble?)))
    }

    fn fit(&self) -> bool {
        let columns = &self.columns;
        !columns.is_empty()
            && columns.iter().all(Column::is_sound)
            && self.impute.as_ref().is_none_or(|part| part.fits(columns))
            && self.score.as_ref().is_none_or(|part| part.fits(columns))
            && self.encode.as_ref().is_none_or(|part| part.fits(columns))
            && self.classify.as_ref().is_none_or(|part| part.fits(columns))
    }
}

/// A model with a sheet's rows, ready for any job that it was trained for.
#[derive(Clone, Debug)]
pub struct Applied<'a> {
    model: &'a Parts,
    places: Vec<usize>,
    grid: Grid,
    unseen: Vec<Unseen>,
}

impl<'a> Applied<'a> {
    /// Where each of the model's [columns](Model::columns) stands in the sheet.
    pub fn places(&self) -> &[usize] {
        &self.places
    }

    /// The categories that the training table did not have.
    pub fn unseen(&self) -> &[Unseen] {
        &self.unseen
    }

    /// A value for each gap.
    pub fn impute(self) -> Result<Filled<'a>, Error> {
        let imputer = self.model.impute.as_ref().ok_or(Error::Untrained(Job::Impute))?;
        imputer.fill(&self.model.columns, self.grid, &self.places)
    }

    /// How odd each row is.
    pub fn score(&self) -> Result<Scores<'a>, Error> {
        let scorer = self.model.score.as_ref().ok_or(Error::Untrained(Job::Score))?;
        scorer.score(&self.model.columns, &self.grid)
    }

    /// Each row's codes.
    pub fn encode(&self) -> Result<Codes, Error> {
        let encoder = self.model.encode.as_ref().ok_or(Error::Untrained(Job::Encode))?;
        encoder.encode(&self.model.columns, &self.grid)
    }

    /// Each row's class.
    pub fn classify(&self) -> Result<Classes<'a>, Error> {
        let classifier = self.model.classify.as_ref().ok_or(Error::Untrained(Job::Classify))?;
        classifier.classify(&self.model.columns, &self.grid)
    }
}
