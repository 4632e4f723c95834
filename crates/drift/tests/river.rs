//! Alarm positions recorded from river 0.28.0, with the settings under which ours are the same.

mod common;

use common::positions;
use limpid_drift::{Adwin, Ddm, Direction, PageHinkley};

/// Uniform noise from a generator that takes one line in any language, and a level that steps.
fn noise_and_level() -> impl Iterator<Item = (f64, f64)> {
    let mut state = 1u64;
    (0..6000).map(move |index| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state >> 11) as f64 / 2f64.powi(53), [0.1, 0.4, 0.2, 0.7, 0.3, 0.45][index / 500 % 6])
    })
}

fn values() -> impl Iterator<Item = f64> {
    noise_and_level().map(|(noise, level)| noise + level)
}

/// `PageHinkley(min_instances=1, delta=0.05, threshold=4, alpha=1, mode=...)`
#[test]
fn page_hinkley() {
    let ours = |direction| positions(PageHinkley::new(0.05, 4.0, direction).unwrap(), values());
    assert_eq!(ours(Direction::Rise), [513, 1511, 1877, 2582, 3557, 4507]);
    assert_eq!(ours(Direction::Fall), [1192, 2020, 3021, 4090, 5035]);
    assert_eq!(
        ours(Direction::Both),
        [513, 1013, 1197, 1509, 1877, 2011, 2538, 3015, 3516, 4030, 4279, 4506, 5014, 5529, 5681]
    );
}

/// `ADWIN()`, `ADWIN(delta=0.3, clock=1)` and `ADWIN(delta=0.05, clock=7)`
#[test]
fn adwin() {
    assert_eq!(
        positions(Adwin::default(), values()),
        [575, 1183, 1535, 2047, 2687, 3071, 3583, 4095, 4543, 5055, 5631]
    );
    let ours =
        |delta, clock| positions(Adwin::new(delta, clock, Direction::Both).unwrap(), values());
    assert_eq!(ours(0.3, 1), [528, 1045, 1514, 2018, 2565, 3022, 3538, 4043, 4513, 5019, 5545]);
    assert_eq!(ours(0.05, 7), [545, 1084, 1518, 2022, 2610, 3044, 3548, 4066, 4521, 5032, 5564]);
}

/// `DDM()` and `DDM(warning_threshold=1, drift_threshold=2)`
#[test]
fn ddm() {
    let errors = || noise_and_level().map(|(noise, rate)| f64::from(noise < rate));
    assert_eq!(positions(Ddm::default(), errors()), [88, 147, 254, 294, 371, 525, 1559, 4671]);
    assert_eq!(
        positions(Ddm::new(1.0, 2.0).unwrap(), errors()),
        [53, 91, 143, 186, 219, 254, 292, 366, 512, 1530, 4583]
    );
}
