//! From the false alarms that a user can bear to a CUSUM's slack and threshold.

use alloc::vec::Vec;

use crate::check::require;
use crate::{Error, normal};

/// Refuses what [`design`] cannot be asked for.
pub(crate) fn check(interval: u64, shift: f64) -> Result<(), Error> {
    require((50..=1_000_000_000_000).contains(&interval), Error::Interval)?;
    require((0.01..=100.0).contains(&shift), Error::Shift)
}

/// The slack and threshold at which a two-sided CUSUM, tuned for `shift`, runs for `run_length`
/// standard normal values on average.
pub(crate) fn design(run_length: f64, shift: f64) -> (f64, f64) {
    // The two sides' alarm rates add up exactly.
    let one_sided = 2.0 * run_length;
    // With more slack than this, even a threshold of zero would alarm too seldom.
    let slack = (0.5 * shift).min(normal::inverse_tail(1.0 / one_sided));
    // Lorden's bound: the run length is at least exp(2 slack threshold).
    let high = libm::log(one_sided) / (2.0 * slack);
    (slack, normal::bisect(high, 20, |threshold| mean_run(slack, threshold) >= one_sided))
}

/// The mean run of one sum over standard normal values.
fn mean_run(slack: f64, threshold: f64) -> f64 {
    // Each method is at home where the other is not: the formula needs small steps, and the
    // integration is slow when excursions are long.
    if slack <= 0.5 { siegmund(slack, threshold) } else { integrated(slack, threshold) }
}

/// Siegmund's formula: Brownian motion, with both barriers moved out by the mean overshoot.
fn siegmund(slack: f64, threshold: f64) -> f64 {
    let exponent = 2.0 * slack * (threshold + 1.166);
    (libm::expm1(exponent) - exponent) / (2.0 * slack * slack)
}

/// Follows the density of one excursion from zero, by Simpson's rule. The mean run is its mean
/// length over its chance of ending in an alarm. Nothing is subtracted, so a chance of 1e-12 is as
/// precise as any other.
fn integrated(slack: f64, threshold: f64) -> f64 {
    let last = 2 * (1.5 * threshold) as usize + 2;
    let width = threshold / last as f64;
    let weight = |node: usize| match node {
        _ if node == 0 || node == last => width / 3.0,
        _ if node % 2 == 1 => width * 4.0 / 3.0,
        _ => width * 2.0 / 3.0,
    };
    // `step[last + to - from]` is the density of a move between two nodes.
    let step: Vec<f64> =
        (0..=2 * last).map(|i| normal::density(i as f64 * width - threshold + slack)).collect();
    let escape: Vec<f64> =
        (0..=last).map(|from| normal::tail(threshold + slack - from as f64 * width)).collect();

    let mut mass = alloc::vec![0.0; last + 1];
    mass[0] = 1.0;
    let (mut length, mut chance) = (0.0, 0.0);
    loop {
        let alive: f64 = mass.iter().sum();
        let escaped: f64 = mass.iter().zip(&escape).map(|(mass, escape)| mass * escape).sum();
        length += alive;
        chance += escaped;
        if alive <= 1e-5 && escaped <= 1e-5 * chance {
            return length / chance;
        }
        let arriving = |to: usize| -> f64 {
            mass.iter().zip(step[to..=to + last].iter().rev()).map(|(mass, step)| mass * step).sum()
        };
        mass = (0..=last).map(|to| weight(to) * arriving(to)).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn design_recovers_the_thresholds_of_lucas_and_crosier() {
        // The second shift is just large enough to be integrated.
        for shift in [1.0, 1.000_001] {
            for (run_length, expected) in [(168.0, 4.0), (465.0, 5.0)] {
                let (_, threshold) = design(run_length, shift);
                assert!((threshold - expected).abs() < 0.01, "{threshold} for {expected}");
            }
        }
    }

    #[test]
    fn the_two_methods_agree_where_they_meet() {
        for threshold in [1.5, 4.0, 12.0, 28.0] {
            let ratio = siegmund(0.5, threshold) / integrated(0.5, threshold);
            assert!((ratio - 1.0).abs() < 0.02, "{ratio} at {threshold}");
        }
    }

    #[test]
    fn a_huge_shift_gives_a_test_of_single_values() {
        // The three-sigma rule alarms once in 370.4 values.
        let (slack, threshold) = design(370.4, 100.0);
        assert!((slack - 3.0).abs() < 1e-3 && threshold < 1e-3, "{slack}, {threshold}");
    }
}
