//! From an alarm to a drift. An alarm only opens a suspicion: the rows after it must bear it out,
//! and they show which other columns moved too.

use crate::group::Group;
use crate::pairs;
use crate::series::Series;
use crate::{Change, Drift, Error, Moved};
use serde::{Deserialize, Serialize};

/// After a column's alarm, as many rows are awaited as it took, within these bounds.
const LEAST_WAIT: usize = 8;
const MOST_WAIT: usize = 48;
/// A lone column has no others to name.
const MOST_LONE_WAIT: usize = 16;
/// A change of fewer deviations than this is small.
const LARGE: f64 = 2.0;
/// After a group's alarm or a small change, the columns get this many rows from the change to show it.
const LEAST_ROWS: usize = 64;
/// While a column is neither clear nor to be named, the verdict waits, up to this many rows from the
/// change.
const MOST_ROWS: usize = 160;
/// A column with this much evidence, in standard errors, is learnt afresh even if it is not named.
/// It would otherwise report the same change later.
const SUSPECT: f64 = 2.5;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Suspicion {
    /// Rows from the change to the alarm, both included.
    age: u32,
    waited: u32,
    wait: u32,
}

impl Suspicion {
    /// Opens one if there is an alarm.
    pub(crate) fn open(columns: &[Series], groups: &[Group]) -> Option<Self> {
        let alarmed = columns.iter().filter(|column| column.is_alarmed());
        let gauges = alarmed.flat_map(|column| [&column.level, &column.spread]);
        let most = if columns.len() == 1 { MOST_LONE_WAIT } else { MOST_WAIT };
        let (age, wait) =
            match gauges.filter(|gauge| gauge.alarm.is_some()).map(|gauge| gauge.age()).min() {
                Some(age) => (age, age.clamp(LEAST_WAIT, most)),
                None => {
                    let age = groups.iter().find_map(Group::alarm_age)?;
                    (age, LEAST_ROWS.saturating_sub(age).clamp(pairs::BLOCK, MOST_WAIT))
                }
            };
        Some(Self { age: age as u32, waited: 0, wait: wait as u32 })
    }

    /// Counts a row, and says whether the verdict is due.
    pub(crate) fn is_due(&mut self, columns: &[Series]) -> bool {
        self.waited = self.waited.saturating_add(1);
        if self.waited < self.wait {
            return false;
        }
        let (rows, fresh) = self.spans();
        let open = enough(columns) - 1.3..enough(columns);
        let is_open = |column| {
            let finding = Finding::of(column, rows, fresh);
            match finding.is_confirmed {
                // Luck may show a small change early, before it shows in the other columns.
                true => rows < LEAST_ROWS && finding.evidence < LARGE * (rows as f64).sqrt(),
                false => open.contains(&finding.evidence),
            }
        };
        self.wait = self.wait.saturating_add(LEAST_WAIT as u32);
        columns.len() == 1 || rows >= MOST_ROWS || !columns.iter().any(is_open)
    }

    /// The rows since the change, and those of them since the alarm.
    fn spans(self) -> (usize, usize) {
        (self.age as usize + self.waited as usize, self.waited as usize)
    }

    /// Gives the verdict at `row`, and has all that changed learnt afresh.
    pub(crate) fn close(
        self,
        row: u64,
        columns: &mut [Series],
        groups: &mut [Group],
    ) -> Result<Option<Drift>, Error> {
        let (rows, fresh) = self.spans();
        let findings: Vec<_> =
            columns.iter().map(|column| Finding::of(column, rows, fresh)).collect();
        let (mut related, mut first) = (Vec::new(), 0);
        for group in groups.iter() {
            let moved = group.moved(rows, fresh).into_iter();
            related.extend(moved.map(|at| Moved { column: first + at, change: Change::Relation }));
            first += group.width();
        }
        if related.is_empty() && !findings.iter().any(|finding| finding.is_confirmed) {
            for gauge in
                columns.iter_mut().flat_map(|column| [&mut column.level, &mut column.spread])
            {
                gauge.alarm = None;
            }
            groups.iter_mut().for_each(Group::dismiss);
            return Ok(None);
        }
        let enough = enough(columns);
        let named = findings
            .iter()
            .enumerate()
            .filter(|(_, finding)| finding.is_confirmed || finding.evidence >= enough);
        let moved: Vec<_> =
            named.map(|(column, finding)| Moved { column, change: finding.change }).collect();
        // A column that moves alone also breaks its relations, which is no second finding.
        let moved = if moved.is_empty() { related } else { moved };

        let mut changed: Vec<_> = (findings.iter().zip(&*columns))
            .map(|(finding, column)| finding.evidence >= SUSPECT || column.is_alarmed())
            .collect();
        let mut is_news = false;
        for &Moved { column, change } in &moved {
            changed[column] = true;
            is_news |= columns[column].note(change, rows);
        }
        for (column, _) in columns.iter_mut().zip(&changed).filter(|(_, changed)| **changed) {
            // The rows before the alarm were picked for being extreme, and would mislead.
            column.restart(fresh);
        }
        let mut rest = changed.as_slice();
        for group in groups {
            group.restart(rest.split_off(..group.width()).unwrap_or_default())?;
        }
        let since = row.saturating_sub(rows as u64).saturating_add(1);
        Ok(is_news.then_some(Drift { row, since, moved }))
    }
}

/// The evidence that names a column, in standard errors. It grows with the number that might be
/// named by chance.
fn enough(columns: &[Series]) -> f64 {
    (2.0 * (300.0 * columns.len() as f64).ln()).sqrt()
}

/// What the rows since a suspected change show of one column.
struct Finding {
    change: Change,
    /// In standard errors.
    evidence: f64,
    is_confirmed: bool,
}

impl Finding {
    fn of(column: &Series, rows: usize, fresh: usize) -> Self {
        let (level, spread) = (column.level.evidence(rows), column.spread.evidence(rows));
        // A shift also takes values further from the old level, so the level has the first claim.
        let change = match 1.5 * level.abs() >= spread.abs() {
            true if level > 0.0 => Change::Rise,
            true => Change::Fall,
            false if spread > 0.0 => Change::Wider,
            false => Change::Narrower,
        };
        let is_confirmed =
            column.level.is_confirmed(rows, fresh) || column.spread.is_confirmed(rows, fresh);
        Self { change, evidence: level.abs().max(spread.abs()), is_confirmed }
    }
}
