//! Naming each row's class, from rows that are corrupted as an auto-encoder's are.

use super::folds::{self, Folds};
use super::{Check, Job, Study, largest};
use crate::blueprint::Classify;
use crate::grid::Grid;
use crate::lesson::{Corruption, Goal, Lesson};
use crate::levels::Levels;
use crate::plan::{Head, Plan};
use crate::predict::{Ensemble, Predictor, View};
use crate::schema::Column;
use crate::{Error, Model, Training};
use limpid_data::table::Sheet;
use limpid_models::Architecture;
use serde::{Deserialize, Serialize};

/// The column that a classifier is to predict.
pub(crate) struct Labels {
    name: String,
    classes: Levels,
    /// Each row's class, or NaN.
    pub rows: Vec<f32>,
}

impl Labels {
    pub(crate) fn read(sheet: &Sheet, place: usize) -> Result<Self, Error> {
        let (name, found) = (sheet.names()[place].clone(), sheet.categories(place));
        let (count, labelled) = (found.names.len(), found.codes.iter().flatten().count());
        // Such as prices or names: there is nothing to learn from one example of each.
        let scattered = count > 20 && 2 * count > labelled;
        match Levels::of(&found) {
            Some(classes) if (2..=Model::MOST_CLASSES).contains(&count) && !scattered => {
                Ok(Self { name, rows: classes.cells(&found).collect(), classes })
            }
            _ => Err(Error::Classes { label: name, classes: count, rows: labelled }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Classifier {
    pub ensemble: Ensemble,
    label: String,
    classes: Levels,
    /// The power to which the networks' probabilities are raised, so that they hold true.
    sharpness: f32,
    pub check: Option<Check>,
}

impl Classifier {
    /// Every row of `study` has a label.
    pub(crate) fn train(
        study: &Study,
        labels: &Labels,
        training: &mut Training,
    ) -> Result<Self, Error> {
        let count = labels.classes.len();
        let plan =
            Plan::new(Job::Classify, Head::Classes(count), study, training.hidden.as_deref())?;
        let (grid, layout) = (study.grid, &plan.layout);
        // Enough is hidden to teach it about gaps. More would blur fine contrasts between columns.
        let most = (1.5 / grid.width() as f32).clamp(0.04, 0.2);
        let corruption = Corruption { hidden: [0.0, most], jitter: 0.0 };
        let lesson = Lesson { grid, layout, goal: Goal::Class(&labels.rows, count), corruption };
        let exam = Corruption { hidden: [0.0; 2], jitter: 0.0 };
        let Folds { networks, held, .. } =
            folds::train(training, &plan, lesson, exam, &study.rows)?;

        let mut trials = Vec::new();
        for (networks, rows) in networks.chunks(1).zip(held) {
            let pair = |row: usize, chances: &[f32]| (labels.rows[row] as usize, chances.to_vec());
            trials.extend(Predictor { layout, networks }.map(grid, rows, View::Whole, pair)?);
        }
        let wrong = |answer: fn(&[f32]) -> usize| {
            let misses = trials.iter().filter(|(class, chances)| answer(chances) != *class);
            misses.count() as f64 / trials.len() as f64
        };
        let check = (!trials.is_empty()).then(|| Check {
            column: labels.name.clone(),
            cells: trials.len(),
            error: wrong(|chances| largest(chances.iter().copied())),
            baseline: wrong(|_| 0),
        });
        let ensemble = Ensemble { detail: plan.detail, networks };
        let (label, classes) = (labels.name.clone(), labels.classes.clone());
        Ok(Self { ensemble, label, classes, sharpness: sharpness(&trials), check })
    }

    pub(crate) fn fits(&self, columns: &[Column]) -> bool {
        let loss = self.ensemble.architecture(columns).and_then(Architecture::mixed_loss);
        loss.is_some_and(|loss| loss.numbers == 0 && loss.categories == [self.classes.len()])
    }

    pub(crate) fn classify(&self, columns: &[Column], grid: &Grid) -> Result<Classes<'_>, Error> {
        let rows = self.ensemble.map(columns, grid, |chances| {
            let class = largest(chances.iter().copied());
            (self.classes.name(class), sharpened(chances, class, self.sharpness))
        })?;
        Ok(Classes { label: &self.label, rows })
    }

    pub(crate) fn blueprint(&self, columns: &[Column]) -> Classify<'_> {
        let (networks, classes) = (self.ensemble.blueprint(columns), self.classes.names());
        Classify { networks, classes, power: self.sharpness }
    }
}

/// The probability of `class`, once all `chances` are raised to `power`.
fn sharpened(chances: &[f32], class: usize, power: f32) -> f32 {
    chances.iter().map(|chance| (chance / chances[class]).powf(power)).sum::<f32>().recip()
}

/// The power under which the true classes of held-out rows are likeliest. Few rows leave it near 1.
fn sharpness(trials: &[(usize, Vec<f32>)]) -> f32 {
    let cost = |power: f32| {
        let surprise = |(class, chances): &(usize, Vec<f32>)| {
            -sharpened(chances, *class, power).max(1e-4).ln()
        };
        trials.iter().map(surprise).sum::<f32>() + 2.0 * power.ln().powi(2)
    };
    let powers: Vec<_> = (-12..=12).map(|step| 1.1_f32.powi(step)).collect();
    powers[largest(powers.iter().map(|&power| -cost(power)))]
}

/// Each row's likeliest class.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes<'a> {
    /// The name of the column that the model learnt to predict.
    pub label: &'a str,
    /// The class and its probability, for each row.
    pub rows: Vec<(&'a str, f32)>,
}
