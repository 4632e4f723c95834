//! Streams and drivers that the tests share.
#![allow(dead_code, reason = "each test file uses its own part")]

use limpid_drift::{Alarm, Detector, Direction};
use proptest::prelude::{ProptestConfig, Strategy};
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) const DIRECTIONS: [Direction; 3] = [Direction::Rise, Direction::Fall, Direction::Both];

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

pub(crate) fn any_direction() -> impl Strategy<Value = Direction> {
    proptest::sample::select(&DIRECTIONS[..])
}

pub(crate) fn normal(seed: u64) -> impl Iterator<Item = f64> {
    Xoshiro256PlusPlus::seed_from_u64(seed).sample_iter(StandardNormal)
}

/// Standard normal values that move by `shift` at index `at`.
pub(crate) fn shifted(seed: u64, at: usize, shift: f64) -> impl Iterator<Item = f64> {
    normal(seed)
        .enumerate()
        .map(move |(index, value)| if index < at { value } else { value + shift })
}

pub(crate) fn alarms(
    mut detector: impl Detector,
    values: impl IntoIterator<Item = f64>,
) -> Vec<(usize, Alarm)> {
    let alarm = |(index, value)| Some((index, detector.update(value).unwrap()?));
    values.into_iter().enumerate().filter_map(alarm).collect()
}

pub(crate) fn positions(
    detector: impl Detector,
    values: impl IntoIterator<Item = f64>,
) -> Vec<usize> {
    alarms(detector, values).into_iter().map(|(index, _)| index).collect()
}
