//! No input may cause a panic, and whatever is read must come back unchanged.

use crate::support::*;
use limpid_data::table::{Edits, Format, Value};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_xoshiro::Xoshiro256PlusPlus;

const PIECES: [&str; 30] = [
    ",",
    ";",
    "\t",
    " ",
    "|",
    "\n",
    "\r",
    "\r\n",
    "\"",
    "\"\"",
    "'",
    "=",
    ".",
    "-",
    "−",
    "e",
    "e999",
    "0",
    "99999999999999999999",
    "%",
    "€",
    "(",
    ")",
    "NA",
    "#",
    "sep=",
    "\u{feff}",
    "é",
    ":",
    "\0",
];

#[test]
fn mutated_tables_are_read_or_refused() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut seeds = saved_forms();
    seeds.extend(["x\n1,5\n\n2\n", "1\n", "t,x\n2024-01-31 10:00,\"a\nb\"\n"].map(Vec::from));
    seeds.push(npy("<f4", "False", "(2, 2)", &[1; 16]));
    let rounds = std::env::var("LIMPID_MUTATIONS").map_or(10_000, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut bytes = seeds.choose(&mut rng).unwrap().clone();
        for _ in 0..rng.random_range(1..6) {
            let at = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(at + [0, 0, 1, 1, 5, 99].choose(&mut rng).unwrap());
            match rng.random_range(0..20) {
                0 => drop(bytes.splice(at..end, [rng.random()])),
                _ => drop(bytes.splice(at..end, PIECES.choose(&mut rng).unwrap().bytes())),
            }
        }
        let outcome = std::panic::catch_unwind(|| exercise(&bytes));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("{}", bytes.escape_ascii())));
    }
    assert!(accepted > rounds / 10, "only {accepted} were read");
}

fn exercise(bytes: &[u8]) -> bool {
    _ = (columns(bytes), crate::streams::rows(bytes));
    let Ok(sheet) = try_sheet(bytes) else { return false };
    let edits = Edits::new()
        .replace(|row, column| {
            [None, Some(Value::Number(-1.25)), Some(Value::Text("red"))][(row + column) % 3]
        })
        .add("", |_| Value::Number(1e300));
    written_as(&sheet, Format::Text, &edits);
    _ = sheet.write(Vec::new(), Format::Npy, &edits.keep_only([0]));
    if sheet.format() == Format::Text {
        assert_eq!(written_as(&sheet, Format::Text, &Edits::new()), bytes);
    }
    true
}
