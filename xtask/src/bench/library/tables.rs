//! Tables and streams.

use super::{Case, Sizes, time};
use anyhow::Result;
use limpid_data::table::{Edits, Format, ReadOptions, Sheet, Value};
use limpid_runner::{Budget, Generator};
use limpid_tables::{Job, Model, Training};
use limpid_watch::Watcher;
use rand::{RngExt, SeedableRng};
use std::fmt::Write;

const ROWS: Sizes = Sizes("rows", 10_000);
const COLUMNS: usize = 20;

pub(super) fn cases() -> Vec<Case> {
    let mut cases = vec![
        ROWS.case("Read CSV", |rows| {
            let text = text(rows)?;
            time(|| {
                let sheet = read(&text)?;
                (0..COLUMNS).try_for_each(|column| sheet.numbers(column).map(drop))
            })
        }),
        ROWS.case("Write CSV, with its gaps filled", |rows| {
            let sheet = read(&text(rows)?)?;
            let edits = Edits::new().replace(|row, column| {
                sheet.cell(row, column).is_empty().then_some(Value::Number(row as f64 / 8.0))
            });
            time(|| sheet.write(Vec::new(), Format::Text, &edits))
        }),
    ];
    for job in [Job::Impute, Job::Score, Job::Encode, Job::Classify] {
        let training = move || Training::new(&[job]).label("label");
        cases.push(ROWS.case(&format!("Learn to {job}"), move |rows| {
            let sheet = read(&text(rows)?)?;
            time(|| Model::train(&sheet, training()))
        }));
        cases.push(ROWS.case(&format!("Apply a model to {job}"), move |rows| {
            let model = Model::train(&read(&text(ROWS.1)?)?, training().budget(Budget::Steps(50)))?;
            let sheet = read(&text(rows)?)?;
            time(|| match job {
                Job::Impute => model.apply(&sheet)?.impute().map(drop),
                Job::Score => model.apply(&sheet)?.score().map(drop),
                Job::Encode => model.apply(&sheet)?.encode().map(drop),
                _ => model.apply(&sheet)?.classify().map(drop),
            })
        }));
    }
    cases.push(ROWS.case("Watch", |rows| {
        let rows = numbers(rows);
        time(|| {
            let mut watcher = Watcher::new(COLUMNS)?;
            rows.iter().try_for_each(|row| watcher.push(row).map(drop))
        })
    }));
    cases
}

/// Rows that five hidden causes nearly explain, with a twentieth of their values missing.
fn numbers(rows: usize) -> Vec<[f64; COLUMNS]> {
    let mut rng = Generator::seed_from_u64(0);
    let effects: [[f64; 5]; COLUMNS] = rng.random();
    let row = |_| {
        let causes: [f64; 5] = rng.random();
        effects.map(|effects| {
            let value: f64 = effects.iter().zip(causes).map(|(a, b)| (a - 0.5) * b).sum();
            if rng.random_bool(0.05) { f64::NAN } else { value + rng.random_range(0.0..0.2) }
        })
    };
    (0..rows).map(row).collect()
}

/// The same as CSV, with a label.
fn text(rows: usize) -> Result<String> {
    let mut text = (0..COLUMNS).map(|at| format!("x{at},")).collect::<String>() + "label\n";
    for row in numbers(rows) {
        for value in row {
            if value.is_nan() { write!(text, ",") } else { write!(text, "{value:.3},") }?;
        }
        writeln!(text, "{}", if row[0] + row[1] > row[2] { "high" } else { "low" })?;
    }
    Ok(text)
}

fn read(text: &str) -> Result<Sheet, limpid_data::Error> {
    Sheet::read("bench.csv", text.as_bytes(), ReadOptions::default())
}
