//! Training in which each network is kept from some rows, and judged on them.

use crate::lesson::{Corruption, Course, Lesson};
use crate::plan::Plan;
use crate::{Error, Training};
use limpid_models::Network;
use limpid_runner::Task;
use rayon::prelude::*;

/// The most rows that are kept from one network.
const MOST_HELD: usize = 1024;
/// Networks whose loss on held-out rows is this many times that on their own have learnt noise.
const OVERFIT: f64 = 1.08;
const FEWEST_STEPS: u64 = 25;

/// Trained networks, and for each the rows that it did not see, and those that it did.
pub(super) struct Folds<'a> {
    pub networks: Vec<Network>,
    pub held: Vec<&'a [usize]>,
    pub seen: Vec<Vec<usize>>,
}

/// Trains `plan` on `rows`. While the networks overfit and a third of the steps does better, that
/// is taken. `exam` is the corruption under which they are judged.
pub(super) fn train<'a>(
    training: &mut Training,
    plan: &Plan,
    lesson: Lesson,
    exam: Corruption,
    rows: &'a [usize],
) -> Result<Folds<'a>, Error> {
    let size = if rows.len() <= plan.members { 0 } else { (rows.len() / 10).clamp(1, MOST_HELD) };
    let held: Vec<_> = (0..plan.members).map(|fold| &rows[fold * size..][..size]).collect();
    let course = |fold: usize| Course {
        lesson,
        rows: [&rows[(fold + 1) * size..], &rows[..fold * size]].concat(),
    };
    let courses: Vec<_> = (0..plan.members).map(course).collect();
    let seen = |courses: Vec<Course>| courses.into_iter().map(|course| course.rows).collect();
    let mut networks = training.run(plan, &courses, 0.8)?;
    if size == 0 || training.budget.is_some() {
        return Ok(Folds { networks, held, seen: seen(courses) });
    }

    let exam = Lesson { corruption: exam, ..lesson };
    let own: Vec<_> =
        courses.iter().map(|course| &course.rows[course.rows.len() - size..]).collect();
    let (mut plan, mut best) = (plan.clone(), loss(&networks, exam, &held)?);
    while plan.steps >= 3 * FEWEST_STEPS && best > OVERFIT * loss(&networks, exam, &own)? {
        plan.steps /= 3;
        let shorter = training.run(&plan, &courses, 0.7)?;
        let found = loss(&shorter, exam, &held)?;
        if found >= best {
            break;
        }
        (networks, best) = (shorter, found);
    }
    Ok(Folds { networks, held, seen: seen(courses) })
}

/// The summed losses of `networks`, each on its own `rows`.
fn loss(networks: &[Network], lesson: Lesson, rows: &[&[usize]]) -> Result<f64, Error> {
    let own = |(network, rows): (&Network, &&[usize])| {
        // A row of few cells is asked about several times, with other cells hidden.
        let repeats = (20_000 / (rows.len() * lesson.grid.width())).clamp(1, 16);
        Task::custom(&Course { lesson, rows: rows.repeat(repeats) }).loss(network)
    };
    let losses: Result<Vec<_>, _> = networks.par_iter().zip(rows).map(own).collect();
    Ok(losses?.iter().sum())
}
