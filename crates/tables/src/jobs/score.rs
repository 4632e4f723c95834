//! Finding odd rows: by how much their cells surprise networks that see the rest of the row.
//!
//! A network that learnt from odd rows would not be surprised by them. So each learns only from
//! the rows that it finds most ordinary, and picks those anew as it improves.

use super::{Job, Study};
use crate::blueprint::Score;
use crate::grid::Grid;
use crate::layout::Layout;
use crate::lesson::{Corruption, Goal, Lesson};
use crate::plan::{Head, Plan};
use crate::predict::{Ensemble, Predictor, View};
use crate::schema::Column;
use crate::surprise::{Gauge, Spreads, capped_means};
use crate::{Error, Training};
use limpid_models::Network;
use limpid_runner::{Generator, Source};
use serde::{Deserialize, Serialize};
use std::sync::{PoisonError, RwLock};

/// The most columns that are named for a row.
const REASONS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scorer {
    pub ensemble: Ensemble,
    spreads: Vec<Spreads>,
    /// Each column's usual surprise, which stands in for a gap's.
    usual: Vec<f32>,
    /// The surprise of the median row.
    median: f32,
}

impl Scorer {
    pub(crate) fn train(study: &Study, training: &mut Training) -> Result<Self, Error> {
        let plan = Plan::new(Job::Score, Head::Cells, study, training.hidden.as_deref())?;
        let corruption = Corruption { hidden: [0.1, 0.5], jitter: 0.0 };
        let lesson =
            Lesson { grid: study.grid, layout: &plan.layout, goal: Goal::Hidden, corruption };
        let pool = study.sample(1 << 14);
        // A small group of sound rows that one network drops, another keeps.
        let course = |member: usize| {
            let dropped = 0.1 + 0.3 * member as f64 / (plan.members - 1).max(1) as f64;
            let count = pool.len() - (pool.len() as f64 * dropped) as usize;
            Trimmed {
                lesson,
                columns: study.columns,
                pool,
                count,
                ranked: RwLock::new(pool.to_vec()),
            }
        };
        let courses: Vec<_> = (0..plan.members).map(course).collect();
        let networks = training.run(&plan, &courses, 1.0)?;
        let predictor = Predictor { layout: &plan.layout, networks: &networks };
        let Survey { spreads, usual, mut totals } =
            Survey::new(predictor, study.columns, study.grid, study.sample(1 << 13))?;
        let middle = totals.len() / 2;
        let median = *totals.select_nth_unstable_by(middle, f32::total_cmp).1;
        Ok(Self { ensemble: Ensemble { detail: plan.detail, networks }, spreads, usual, median })
    }

    pub(crate) fn fits(&self, columns: &[Column]) -> bool {
        [self.spreads.len(), self.usual.len()] == [columns.len(); 2]
            && self.ensemble.gives_cells(columns)
    }

    pub(crate) fn score<'a>(
        &self,
        columns: &'a [Column],
        grid: &Grid,
    ) -> Result<Scores<'a>, Error> {
        let layout = Layout::new(columns, &self.ensemble.detail);
        let (gauge, rows) = (Gauge::new(columns, &layout), (0..grid.rows()).collect::<Vec<_>>());
        let verdict = |row, outputs: &[f32]| {
            let cells = gauge.surprises(&gauge.misses(grid.row(row), outputs), &self.spreads);
            let score = (total(&cells, &self.usual) / self.unit()).sqrt();
            (score, if score > 1.0 { reasons(&cells, &self.usual) } else { [None; REASONS] })
        };
        let predictor = Predictor { layout: &layout, networks: &self.ensemble.networks };
        let (scores, reasons) =
            predictor.map(grid, &rows, view(columns), verdict)?.into_iter().unzip();
        Ok(Scores { columns, scores, reasons })
    }

    /// Where most rows are alike the median is nothing, and no unit.
    fn unit(&self) -> f32 {
        self.median.max(0.02 * self.usual.len() as f32)
    }

    pub(crate) fn blueprint(&self, columns: &[Column]) -> Score<'_> {
        let (layout, networks) =
            (&Layout::new(columns, &self.ensemble.detail), &self.ensemble.networks);
        let groups = |member| Predictor { layout, networks }.groups(view(columns), member);
        let mut outputs = vec![0; layout.outputs()];
        layout
            .fields
            .iter()
            .zip(0..)
            .for_each(|(field, at)| outputs[field.outputs.clone()].fill(at));
        Score {
            networks: self.ensemble.blueprint(columns),
            groups: (0..networks.len()).map(groups).collect(),
            outputs,
            surprises: Gauge::new(columns, layout).blueprint(&self.spreads, &self.usual),
            unit: self.unit(),
        }
    }
}

/// A quarter of the cells are hidden at a time, so that odd ones cannot vouch for each other.
/// Among few columns, each may be the only clue to another.
fn view(columns: &[Column]) -> View {
    View::Others(if columns.len() <= 8 { columns.len() } else { 4 })
}

fn total(surprises: &[f32], usual: &[f32]) -> f32 {
    surprises.iter().zip(usual).map(|(&own, &usual)| if own.is_nan() { usual } else { own }).sum()
}

/// The columns that surprise most beyond their usual, unless the first dwarfs them.
fn reasons(surprises: &[f32], usual: &[f32]) -> [Option<u32>; REASONS] {
    let mut top = [(0.0, 0); REASONS];
    for (at, excess) in (0..).zip(surprises.iter().zip(usual).map(|(own, usual)| own - usual)) {
        if let Some(rank) = top.iter().position(|&(held, _)| excess > held) {
            top[rank..].rotate_right(1);
            top[rank] = (excess, at);
        }
    }
    top.map(|(excess, at)| (excess > top[0].0 / 3.0).then_some(at))
}

/// What some networks make of a sample of rows.
struct Survey {
    spreads: Vec<Spreads>,
    usual: Vec<f32>,
    /// Each row's surprise.
    totals: Vec<f32>,
}

impl Survey {
    fn new(
        predictor: Predictor,
        columns: &[Column],
        grid: &Grid,
        rows: &[usize],
    ) -> Result<Self, limpid_models::Error> {
        let gauge = Gauge::new(columns, predictor.layout);
        let misses = predictor
            .map(grid, rows, view(columns), |row, outputs| gauge.misses(grid.row(row), outputs))?;
        let spreads = Spreads::of(&misses);
        let cells: Vec<_> =
            misses.into_iter().map(|misses| gauge.surprises(&misses, &spreads)).collect();
        let usual = capped_means(cells.iter().map(|row| row.iter().copied()), columns.len());
        let totals = cells.iter().map(|cells| total(cells, &usual)).collect();
        Ok(Self { spreads, usual, totals })
    }
}

/// A lesson on the `count` rows of `pool` that surprise the network least.
struct Trimmed<'a> {
    lesson: Lesson<'a>,
    columns: &'a [Column],
    pool: &'a [usize],
    count: usize,
    ranked: RwLock<Vec<usize>>,
}

impl Source for Trimmed<'_> {
    fn count(&self) -> usize {
        self.count
    }

    fn widths(&self) -> (usize, usize) {
        self.lesson.widths()
    }

    fn write(&self, index: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]) {
        let row = self.ranked.read().unwrap_or_else(PoisonError::into_inner)[index];
        self.lesson.write(row, rng, input, target);
    }

    fn rounds(&self) -> u32 {
        4
    }

    fn follow(&self, teacher: &Network) -> Result<(), limpid_runner::Error> {
        let predictor =
            Predictor { layout: self.lesson.layout, networks: std::slice::from_ref(teacher) };
        let survey = Survey::new(predictor, self.columns, self.lesson.grid, self.pool)?;
        let mut ranked: Vec<_> = survey.totals.iter().zip(self.pool).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(b.0));
        *self.ranked.write().unwrap_or_else(PoisonError::into_inner) =
            ranked.iter().map(|pair| *pair.1).collect();
        Ok(())
    }
}

/// How odd each row is, and why.
#[derive(Clone, Debug)]
pub struct Scores<'a> {
    columns: &'a [Column],
    scores: Vec<f32>,
    reasons: Vec<[Option<u32>; REASONS]>,
}

impl<'a> Scores<'a> {
    /// Each row's score. The median training row has 1, and a row whose cells are three times as
    /// far from what was expected has 3.
    pub fn all(&self) -> &[f32] {
        &self.scores
    }

    /// Up to three columns that made `row` odd, the strongest first. A score up to 1 has none.
    pub fn reasons(&self, row: usize) -> impl Iterator<Item = &'a str> {
        let (columns, reasons) = (self.columns, self.reasons.get(row).copied().unwrap_or_default());
        reasons.into_iter().flatten().map(move |at| columns[at as usize].name.as_str())
    }
}
