//! The mixtures' opinion of a row's numbers, beside the networks'.

use crate::grid::Grid;
use crate::layout::{Field, Form, Layout};
use crate::mixture::{Mixture, PASSES};
use rayon::prelude::*;

/// The components of each network's mixture, if the rows and the work allow.
const COMPONENTS: [usize; 4] = [3, 10, 2, 6];
const MOST_NUMBERS: usize = 256;
const MOST_ROWS: usize = 4096;
/// The operations that a mixture may take, to be fitted and to fill its table.
const WORK: f64 = 3e9;

/// A mixture for each of `courses`, which are the rows of one network each; or none at all, where
/// that would take long.
pub(super) fn fit(layout: &Layout, grid: &Grid, courses: &[Vec<usize>]) -> Vec<Mixture> {
    let size = layout.loss.numbers;
    if !(2..=MOST_NUMBERS).contains(&size) {
        return Vec::new();
    }
    let sample = |rows: &Vec<usize>| -> Vec<_> {
        rows.iter().take(MOST_ROWS).map(|&row| numbers(layout, grid.row(row))).collect()
    };
    let samples: Vec<_> = courses.iter().map(sample).collect();
    let work =
        |row: &Vec<f64>| 2 * size * size + row.iter().filter(|cell| cell.is_nan()).count().pow(3);
    let each = samples[0].iter().map(work).sum::<usize>() as f64 / samples[0].len() as f64;
    let affordable = WORK / each / (grid.rows() + (PASSES + 1) * samples[0].len()) as f64;
    if affordable < 0.2 {
        return Vec::new();
    }
    let fit = |(rows, count): (&Vec<Vec<f64>>, usize)| {
        Mixture::fit(rows, count.min(affordable as usize).min(rows.len() / 20).max(1))
    };
    samples.par_iter().zip(COMPONENTS).map(fit).collect()
}

/// The mean of what `mixtures` expect of each number, with the columns cut into `turns` groups
/// that are hidden in turn. With no turns, none is hidden.
pub(super) fn of(mixtures: &[Mixture], layout: &Layout, cells: &[f32], turns: usize) -> Vec<f32> {
    let (numbers, mut means) = (numbers(layout, cells), vec![0.0; layout.loss.numbers]);
    let step = turns.max(1);
    for turn in 0..step.min(numbers.len()) {
        let mut shown = numbers.clone();
        if turns > 0 {
            shown[turn..].iter_mut().step_by(step).for_each(|cell| *cell = f64::NAN);
        }
        for mixture in mixtures {
            let pairs = means.iter_mut().zip(mixture.complete(&shown)).skip(turn).step_by(step);
            pairs.for_each(|(mean, value)| *mean += value as f32 / mixtures.len() as f32);
        }
    }
    means
}

/// A row's numbers, within their limits.
fn numbers(layout: &Layout, cells: &[f32]) -> Vec<f64> {
    let number = |(field, cell): (&Field, &f32)| match field.form {
        Form::Number { limits: [low, high], .. } => Some(f64::from(cell.clamp(low, high))),
        Form::Category { .. } => None,
    };
    layout.fields.iter().zip(cells).filter_map(number).collect()
}
