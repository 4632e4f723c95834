//! Made-up tables.

use limpid_data::table::{ReadOptions, Sheet, Value};
use limpid_runner::{Budget, Generator};
use limpid_tables::{Job, Model, Training};
use rand::{RngExt, SeedableRng};

pub(crate) fn sheet(text: &str) -> Sheet {
    Sheet::read("test.csv", text.as_bytes(), ReadOptions::default()).unwrap()
}

/// `header`, and a line for each of `rows`. `line` may draw numbers between -1 and 1.
pub(crate) fn text(
    header: &str,
    rows: usize,
    mut line: impl FnMut(usize, &mut dyn FnMut() -> f64) -> String,
) -> String {
    let mut rng = Generator::seed_from_u64(rows as u64);
    let lines = (0..rows).map(|row| line(row, &mut || rng.random_range(-1.0..1.0)) + "\n");
    format!("{header}\n{}", lines.collect::<String>())
}

/// Points on a parabola, with a column of noise and the side that each is on.
pub(crate) fn parabola(rows: usize) -> String {
    text("x,square,noise,side", rows, |_, draw| {
        let x = draw();
        format!("{x:.3},{:.3},{:.3},{}", x * x, draw(), if x < 0.0 { "left" } else { "right" })
    })
}

/// A budget that keeps a test quick.
pub(crate) fn brief<'a>(jobs: &[Job], steps: u64) -> Training<'a> {
    Training::new(jobs).budget(Budget::Steps(steps)).hidden(&[24, 24])
}

pub(crate) fn filled_number(model: &Model, sheet: &Sheet, row: usize, column: usize) -> f64 {
    match model.apply(sheet).unwrap().impute().unwrap().get(row, column) {
        Some(Value::Number(number)) => number,
        other => panic!("row {row} and column {column} got {other:?}"),
    }
}
