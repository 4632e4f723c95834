//! Seeded generators and checks that the tests share.

use std::convert::Infallible;

use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::test_runner::{Config, RngSeed};
use rand::{SeedableRng, TryRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// A generator that returns the same bits for ever, to aim a draw at one point.
pub(crate) struct Fixed(pub(crate) u64);

impl TryRng for Fixed {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.0 as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.0)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0 as u8);
        Ok(())
    }
}

pub(crate) const INVALID_WEIGHTS: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1.0];

/// Zeros of both signs, ties, ordinary values, and values many orders of magnitude apart.
pub(crate) fn any_weight() -> impl Strategy<Value = f64> {
    prop_oneof![
        2 => Just(0.0),
        1 => Just(-0.0),
        2 => Just(0.1),
        4 => 0.0..1.0,
        2 => (-20.0..3.0).prop_map(|power| 10_f64.powf(power)),
    ]
}

/// Skewed weights, every seventh of them zero.
pub(crate) fn skewed(len: usize) -> Vec<f64> {
    (0..len).map(|index| (index % 7) as f64 / (1 + index * 37 % 101) as f64).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn normalised(weights: &[f64]) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected, "{found:e} is not {expected:e}");
}

/// Checks 200,000 draws against `weights` by Pearson's chi-squared, at a bound that a right
/// sampler passes but for once in a million seeds (Laurent and Massart's tail bound).
#[track_caller]
pub(crate) fn assert_draws_follow(weights: &[f64], fill: impl FnOnce(&mut [usize])) {
    let mut draws = vec![0; 200_000];
    fill(&mut draws);
    let mut counts = vec![0.0; weights.len()];
    draws.iter().for_each(|&index| counts[index] += 1.0);
    let (mut statistic, mut cells) = (0.0, 0.0);
    for (count, probability) in counts.into_iter().zip(normalised(weights)) {
        let expected = probability * draws.len() as f64;
        if expected == 0.0 {
            assert_eq!(count, 0.0, "a weight of zero was drawn");
        } else {
            statistic += (count - expected).powi(2) / expected;
            cells += 1.0;
        }
    }
    let surprise = 1e6_f64.ln();
    let bound = cells + 2.0 * (cells * surprise).sqrt() + 2.0 * surprise;
    assert!(statistic < bound, "chi-squared is {statistic} over {cells} cells");
}
