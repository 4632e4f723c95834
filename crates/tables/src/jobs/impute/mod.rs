//! Filling gaps: networks learn to predict hidden cells from the rest of their row.

mod opinion;
mod trust;

use super::folds::{self, Folds};
use super::{Check, Job, Study, largest};
use crate::grid::Grid;
use crate::layout::Layout;
use crate::lesson::{Corruption, Goal, Lesson};
use crate::mixture::Mixture;
use crate::plan::{Head, Plan};
use crate::predict::{Ensemble, Predictor, View};
use crate::schema::{Column, Encoding};
use crate::{Error, Training};
use limpid_data::table::Value;
use serde::{Deserialize, Serialize};

/// Held-out cells are hidden in this many turns.
const TURNS: usize = 10;
/// Cells whose answers are held at once.
const SLAB: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Imputer {
    pub ensemble: Ensemble,
    mixtures: Vec<Mixture>,
    /// For each column, how far an answer goes from its prior towards each of the [`Opinions`].
    trust: Vec<[f32; 2]>,
    pub checks: Vec<Check>,
}

/// What is expected of a row: the networks' outputs, and the mixtures' for those that are numbers.
struct Opinions {
    networks: Vec<f32>,
    mixtures: Vec<f32>,
}

impl Opinions {
    fn beyond(&self, prior: f32, output: usize) -> [f32; 2] {
        [
            self.networks[output] - prior,
            self.mixtures.get(output).map_or(0.0, |value| value - prior),
        ]
    }
}

/// A held-out row, and what was expected of each of its cells when that was hidden.
type Trial = (usize, Opinions);

impl Imputer {
    pub(crate) fn train(study: &Study, training: &mut Training) -> Result<Self, Error> {
        let plan = Plan::new(Job::Impute, Head::Cells, study, training.hidden.as_deref())?;
        let (grid, layout) = (study.grid, &plan.layout);
        let corruption = Corruption { hidden: [0.0, 0.4], jitter: 0.0 };
        let lesson = Lesson { grid, layout, goal: Goal::Hidden, corruption };
        let exam = Corruption { hidden: [0.15; 2], jitter: 0.0 };
        let Folds { networks, held, seen } =
            folds::train(training, &plan, lesson, exam, &study.rows)?;
        let mixtures = opinion::fit(layout, grid, &seen);

        let mut trials = Vec::new();
        for (fold, (networks, rows)) in networks.chunks(1).zip(held).enumerate() {
            let rows = &rows[..rows.len().min((4 * SLAB).div_ceil(layout.outputs()))];
            let mixture = mixtures.get(fold..=fold).unwrap_or_default();
            let keep = |row, outputs: &[f32]| {
                let mixtures = opinion::of(mixture, layout, grid.row(row), TURNS);
                (row, Opinions { networks: outputs.to_vec(), mixtures })
            };
            trials.extend(Predictor { layout, networks }.map(
                grid,
                rows,
                View::Others(TURNS),
                keep,
            )?);
        }
        let priors = layout.priors(study.columns);
        let trust = trust::weights(grid, layout, &priors, &trials);
        let answers = Answers { columns: study.columns, layout, priors, trust: &trust };
        let checks = (0..grid.width()).filter_map(|at| answers.check(at, grid, &trials)).collect();
        Ok(Self { ensemble: Ensemble { detail: plan.detail, networks }, mixtures, trust, checks })
    }

    pub(crate) fn fits(&self, columns: &[Column]) -> bool {
        let numbers = columns.iter().filter(|column| column.is_number()).count();
        self.mixtures.iter().all(|mixture| mixture.fits(numbers))
            && self.trust.len() == columns.len()
            && self.ensemble.gives_cells(columns)
    }

    pub(crate) fn fill<'a>(
        &self,
        columns: &'a [Column],
        mut grid: Grid,
        places: &[usize],
    ) -> Result<Filled<'a>, Error> {
        let layout = Layout::new(columns, &self.ensemble.detail);
        let answers = Answers {
            columns,
            layout: &layout,
            priors: layout.priors(columns),
            trust: &self.trust,
        };
        let predictor = Predictor { layout: &layout, networks: &self.ensemble.networks };
        let mut gappy = Vec::new();
        for row in 0..grid.rows() {
            if grid.row(row).iter().any(|cell| cell.is_nan()) {
                gappy.push(row);
            } else {
                grid.row_mut(row).fill(f32::NAN);
            }
        }
        // The answers take the place of the cells, so that a large table is held only once.
        let mut count = 0;
        for rows in gappy.chunks(SLAB.div_ceil(grid.width()).max(256)) {
            let found = predictor.map(&grid, rows, View::Whole, |row, outputs| {
                let mixtures = opinion::of(&self.mixtures, &layout, grid.row(row), 0);
                let opinions = &Opinions { networks: outputs.to_vec(), mixtures };
                let answer = |(at, cell): (usize, &f32)| {
                    if cell.is_nan() { answers.cell(at, opinions) } else { f32::NAN }
                };
                grid.row(row).iter().enumerate().map(answer).collect::<Vec<_>>()
            })?;
            for (&row, cells) in rows.iter().zip(found) {
                count += cells.iter().filter(|cell| !cell.is_nan()).count();
                grid.row_mut(row).copy_from_slice(&cells);
            }
        }
        let mut known = vec![None; places.iter().max().map_or(0, |last| last + 1)];
        places.iter().enumerate().for_each(|(at, &place)| known[place] = Some(at));
        Ok(Filled { columns, known, answers: grid, count })
    }
}

/// Turns opinions into cells.
struct Answers<'a> {
    columns: &'a [Column],
    layout: &'a Layout,
    priors: Vec<f32>,
    trust: &'a [[f32; 2]],
}

impl Answers<'_> {
    fn cell(&self, at: usize, opinions: &Opinions) -> f32 {
        let field = &self.layout.fields[at];
        let blend = |slot: usize| {
            let ([a, b], trust) = (opinions.beyond(self.priors[slot], slot), self.trust[at]);
            self.priors[slot] + trust[0] * a + trust[1] * b
        };
        match self.columns[at].encoding {
            Encoding::Number(_) => blend(field.outputs.start),
            Encoding::Category(_) => {
                largest(field.outputs.clone().take(field.own_slots()).map(blend)) as f32
            }
        }
    }

    /// `None` if no cell of the column was held out.
    fn check(&self, at: usize, grid: &Grid, trials: &[Trial]) -> Option<Check> {
        let Column { name, encoding } = &self.columns[at];
        let known = || trials.iter().filter(|(row, _)| !grid.row(*row)[at].is_nan());
        let cells = known().count();
        let error = |answer: &dyn Fn(&Opinions) -> f32| {
            let pairs = known().map(|(row, opinions)| (answer(opinions), grid.row(*row)[at]));
            match encoding {
                Encoding::Number(scale) => {
                    let miss =
                        |(answer, truth)| f64::from(scale.scale(scale.unscale(answer)) - truth);
                    let mean = pairs.map(|pair| miss(pair).powi(2)).sum::<f64>() / cells as f64;
                    (mean.sqrt() * scale.spread()).min(f64::MAX)
                }
                Encoding::Category(_) => {
                    pairs.filter(|(answer, truth)| answer != truth).count() as f64 / cells as f64
                }
            }
        };
        // Both the mean and the commonest level are encoded as 0.
        let (error, baseline) = (error(&|opinions| self.cell(at, opinions)), error(&|_| 0.0));
        (cells > 0).then(|| Check { column: name.clone(), cells, error, baseline })
    }
}

/// A value for each gap in the columns that a model knows.
#[derive(Clone, Debug)]
pub struct Filled<'a> {
    columns: &'a [Column],
    /// Each of the sheet's columns, as the model counts it.
    known: Vec<Option<usize>>,
    /// NaN where the sheet has no gap.
    answers: Grid,
    count: usize,
}

impl<'a> Filled<'a> {
    /// The value for a cell of the sheet, if that is a gap. A number lies in the range of the
    /// training column and has no more decimals, and a category is one of that column's.
    pub fn get(&self, row: usize, column: usize) -> Option<Value<'a>> {
        let at = (*self.known.get(column)?).filter(|_| row < self.answers.rows())?;
        let answer = self.answers.row(row)[at];
        (!answer.is_nan()).then(|| match &self.columns[at].encoding {
            Encoding::Number(scale) => Value::Number(scale.unscale(answer)),
            Encoding::Category(levels) => Value::Text(levels.name(answer as usize)),
        })
    }

    /// The number of gaps.
    pub fn count(&self) -> usize {
        self.count
    }
}
