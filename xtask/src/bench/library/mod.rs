//! `cargo xtask bench library`: each feature through the crates' public interfaces.

mod images;
mod learning;
mod tables;

use super::table::Table;
use super::timing::{fastest, figure};
use anyhow::Result;
use limpid_models::Isa;
use std::hint::black_box;
use std::time::Duration;

const ENOUGH: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the rows whose names hold one of these
    words: Vec<String>,
}

/// A feature, and what times it at one size.
struct Case {
    name: String,
    sizes: Sizes,
    seconds: Box<dyn Fn(usize) -> Result<f64>>,
}

/// What a size counts, and the usual one. The others are a tenth of that, and ten times.
#[derive(Clone, Copy)]
struct Sizes(&'static str, usize);

impl Sizes {
    fn case(self, name: &str, seconds: impl Fn(usize) -> Result<f64> + 'static) -> Case {
        Case { name: name.into(), sizes: self, seconds: Box::new(seconds) }
    }
}

/// Times the part of a case that follows making its inputs.
fn time<T, E: Into<anyhow::Error>>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64> {
    fastest(ENOUGH, || black_box(work()).map(drop).map_err(Into::into))
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (isa, threads) = (Isa::best().name(), rayon::current_num_threads());
    let table = Table::start(
        "The libraries",
        &format!("Milliseconds, with {isa} on {threads} threads."),
        &["Feature", "The usual size      ", "A tenth", "Usual", "Ten times"],
    )?;
    let cases = [images::cases(), learning::cases(), tables::cases()].into_iter().flatten();
    for Case { name, sizes: Sizes(unit, usual), seconds } in cases {
        if args.words.is_empty() || args.words.iter().any(|word| name.contains(word)) {
            let mut cells = vec![name, format!("{usual} {unit}")];
            for size in [usual / 10, usual, 10 * usual] {
                cells.push(figure(1000.0 * seconds(size)?));
            }
            table.row(&cells)?;
        }
    }
    table.end()
}
