//! The way of a row: through each column, through each group, and to a verdict.

use crate::gauge::Gauge;
use crate::group::{self, Group};
use crate::series::Series;
use crate::verdict::Suspicion;
use crate::{Anomaly, Error, Event};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Rows between false alarms of all columns together, if their scores were just normal and
/// independent. Few of those alarms are borne out, and become drifts.
const INTERVAL: u64 = 300_000;
/// The same for all pairs, whose scores are further from normal.
const PAIR_INTERVAL: u64 = 1_000_000;
/// In a row that is odd, a value this far out is named too.
const NEARLY_ODD: f64 = 0.7;
const MOST_ODDNESS: f64 = 1000.0;

/// Watches rows of numbers for drift and for odd rows.
///
/// The same rows always give the same events. Memory grows over the first 2,048 rows and then stays.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Watcher(State);

#[derive(Debug, Serialize, Deserialize)]
struct State {
    rows: u64,
    columns: Vec<Series>,
    /// They share out the columns in order. A lone column has none.
    groups: Vec<Group>,
    suspicion: Option<Suspicion>,
    #[serde(skip)]
    scores: Vec<Option<f32>>,
}

impl Watcher {
    /// The most columns. Each takes up to about 50 kB.
    pub const MAX_COLUMNS: usize = 4096;
    /// The version of what `serde` saves. Keep it beside a saved state.
    pub const FORMAT: u32 = 1;

    /// A watcher of rows with this many values.
    pub fn new(columns: usize) -> Result<Self, Error> {
        if !(1..=Self::MAX_COLUMNS).contains(&columns) {
            return Err(Error::Columns(columns));
        }
        let gauge = Gauge::new(INTERVAL * 2 * columns as u64)?;
        let count = if columns == 1 { 0 } else { columns.div_ceil(group::MOST_COLUMNS) };
        let group = |index: usize| {
            let width = (index + 1) * columns / count - index * columns / count;
            Group::new(width, &gauge, PAIR_INTERVAL * (columns * (width - 1) / 2) as u64)
        };
        Ok(Self(State {
            rows: 0,
            columns: vec![Series::new(&gauge); columns],
            groups: (0..count).map(group).collect::<Result<_, _>>()?,
            suspicion: None,
            scores: Vec::new(),
        }))
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.0.columns.len()
    }

    /// The rows that it has taken.
    pub fn rows(&self) -> u64 {
        self.0.rows
    }

    /// Judges the next row, and then learns from it. A value that is not finite is a gap.
    ///
    /// Gives at most an anomaly and then a drift. A row of another length changes nothing.
    pub fn push(&mut self, values: &[f64]) -> Result<Vec<Event>, Error> {
        let State { rows, columns, groups, suspicion, scores } = &mut self.0;
        if values.len() != columns.len() {
            return Err(Error::RowLength { found: values.len(), expected: columns.len() });
        }
        *rows = rows.saturating_add(1);
        let mut odd = Anomaly { row: *rows, columns: Vec::new(), score: 0.0 };
        let mut is_usual = suspicion.is_none();
        scores.clear();
        for (index, (column, &value)) in columns.iter_mut().zip(values).enumerate() {
            let reading = column.push(value);
            scores.push(reading.map(|reading| reading.score as f32));
            let Some(reading) = reading else { continue };
            is_usual &= reading.oddness <= 1.0 && reading.was_calm;
            if reading.oddness > NEARLY_ODD && reading.was_calm {
                odd.columns.push(index);
                odd.score = odd.score.max(reading.oddness);
            }
        }
        let mut first = 0;
        for group in groups.iter_mut() {
            // A value that is odd by itself also misfits, and has been named already.
            let misfit = group.push(&scores[first..][..group.width()], is_usual)?;
            if let Some(misfit) = misfit.filter(|_| is_usual) {
                odd.columns.extend(misfit.columns.iter().map(|at| first + at));
                odd.score = odd.score.max(misfit.oddness);
            }
            first += group.width();
        }
        let mut events = Vec::new();
        if odd.score > 1.0 {
            odd.columns.sort_unstable();
            odd.columns.dedup();
            events.push(Event::Anomaly(Anomaly { score: odd.score.min(MOST_ODDNESS), ..odd }));
        }
        if suspicion.is_none() {
            *suspicion = Suspicion::open(columns, groups);
        } else if let Some(due) = suspicion.take_if(|suspicion| suspicion.is_due(columns)) {
            events.extend(due.close(*rows, columns, groups)?.map(Event::Drift));
        }
        Ok(events)
    }
}

impl<'de> Deserialize<'de> for Watcher {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let state = State::deserialize(deserializer)?;
        let grouped: usize = state.groups.iter().map(Group::width).sum();
        match grouped.max(1) == state.columns.len() && state.groups.iter().all(Group::is_whole) {
            true => Ok(Self(state)),
            false => Err(de::Error::custom("its groups do not fit its columns")),
        }
    }
}
