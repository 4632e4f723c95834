//! The pods against the paper's equations, written out naively.

use limpid_sampling::{Error, Loss, Pods, PowerOfLoss, Reading, Rule};
use proptest::{collection::vec, prelude::*};

use crate::support::{assert_close, assert_draws_follow, normalised, rng, seeded};

const READINGS: [Reading; 2] = [Reading::OneScale, Reading::Printed];

/// Eqs. 7 to 9, at O(n) a batch.
struct Naive {
    reading: Reading,
    scores: Vec<f64>,
    draws: Vec<u64>,
}

impl Naive {
    fn new(len: usize, reading: Reading) -> Self {
        let start = if reading == Reading::Printed { 1.0 / len as f64 } else { 1.0 };
        Self { reading, scores: vec![start; len], draws: vec![0; len] }
    }

    fn update(&mut self, indices: &[usize], losses: &[f32]) {
        for (&index, &loss) in indices.iter().zip(losses) {
            self.draws[index] += 1;
            self.scores[index] = f64::from(loss).tanh() / self.draws[index] as f64;
        }
        if self.reading == Reading::Printed {
            self.scores = normalised(&self.scores);
        }
    }

    #[track_caller]
    fn check(&self, pods: &Pods) {
        assert_eq!(pods.draws(), self.draws);
        assert_close(probabilities(pods).iter().sum(), 1.0);
        for (found, expected) in probabilities(pods).into_iter().zip(normalised(&self.scores)) {
            assert_close(found, expected);
        }
    }
}

fn probabilities<S>(pods: &Pods<S>) -> Vec<f64> {
    (0..pods.len()).map(|index| pods.probability(index)).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn match_the_naive_pods_after_any_updates_and_resets(
        len in 1..700_usize,
        steps in vec(prop::option::weighted(0.9, vec((any::<usize>(), 1e-4..5_f32), 0..40)), 0..30),
    ) {
        for reading in READINGS {
            let mut pods = Pods::new(len, reading).unwrap();
            let mut naive = Naive::new(len, reading);
            for step in &steps {
                if let Some(batch) = step {
                    let (indices, losses): (Vec<_>, Vec<_>) =
                        batch.iter().map(|&(index, loss)| (index % len, loss)).unzip();
                    pods.update(&indices, &losses).unwrap();
                    naive.update(&indices, &losses);
                } else {
                    pods.reset();
                    naive = Naive::new(len, reading);
                }
                naive.check(&pods);
            }
        }
    }
}

#[test]
fn draws_follow_the_pods() {
    for reading in READINGS {
        let mut pods = Pods::new(100, reading).unwrap();
        pods.update(&[3, 99, 3, 40], &[0.5, 0.1, 0.2, 2.0]).unwrap();
        assert_draws_follow(&probabilities(&pods), |draws| pods.fill(&mut rng(1), draws).unwrap());
    }
}

#[test]
fn a_million_shrinking_rounds_neither_underflow_nor_drift() {
    // The sum that eq. 8 divides by is far below 1 in every round, so the shared factor sinks.
    let mut pods = Pods::new(3, Reading::Printed).unwrap();
    let mut naive = Naive::new(3, Reading::Printed);
    for round in 0..1_000_000 {
        let indices = [round % 3, (round + 1) % 3];
        pods.update(&indices, &[0.1, 0.3]).unwrap();
        naive.update(&indices, &[0.1, 0.3]);
    }
    naive.check(&pods);
}

#[test]
fn a_shared_factor_that_keeps_growing_does_not_overflow() {
    let mut pods = Pods::with_rule(1000, Reading::Printed, Loss).unwrap();
    for index in 0..1000 {
        pods.update(&[index], &[1e6]).unwrap();
    }
    assert_close(pods.probability(999), 1e6 / (1e6 + 1.0));
    assert_close(pods.probability(998), 1e6 / (1e6 + 1.0) / (1e6 + 1.0));
    assert_eq!(pods.probability(0), 0.0);
}

#[test]
fn losses_of_zero_leave_the_pods_drawable() {
    for reading in READINGS {
        let mut pods = Pods::new(3, reading).unwrap();
        for _ in 0..100 {
            pods.update(&[0, 1, 2], &[0.0, -0.0, 0.0]).unwrap();
        }
        assert_draws_follow(&[1.0; 3], |draws| pods.fill(&mut rng(2), draws).unwrap());
    }
}

#[test]
fn a_refused_batch_changes_nothing() {
    let mut pods =
        Pods::with_rule(4, Reading::OneScale, PowerOfLoss::new(9.0, 0.0).unwrap()).unwrap();
    let mut refuse = |indices: &[usize], losses: &[f32]| pods.update(indices, losses).unwrap_err();
    for loss in [f32::NAN, f32::INFINITY, -1.0] {
        assert_eq!(refuse(&[0, 0, 1], &[0.5, 0.5, loss]), Error::InvalidLoss { position: 2 });
    }
    assert_eq!(refuse(&[0, 1], &[0.5, 1e30]), Error::InvalidScore { position: 1 });
    assert_eq!(refuse(&[0, 4], &[0.5, 0.5]), Error::OutOfRange { index: 4, len: 4 });
    assert_eq!(refuse(&[0, 1], &[0.5]), Error::LengthMismatch { expected: 2, found: 1 });
    assert_eq!(pods.draws(), [0; 4]);
    assert_eq!(probabilities(&pods), [0.25; 4]);
}

#[test]
fn impossible_sizes_and_settings_are_errors() {
    assert_eq!(Pods::new(0, Reading::OneScale).unwrap_err(), Error::Empty);
    assert_eq!(Pods::new(usize::MAX, Reading::OneScale).unwrap_err(), Error::OutOfMemory);
    for bad in [f64::NAN, f64::INFINITY, -0.1] {
        assert!(matches!(
            PowerOfLoss::new(bad, 0.0),
            Err(Error::InvalidSetting { name: "alpha", .. })
        ));
        assert!(matches!(
            PowerOfLoss::new(0.6, bad),
            Err(Error::InvalidSetting { name: "epsilon", .. })
        ));
    }
}

#[test]
fn rules_match_their_formulas() {
    assert_eq!(Loss.score(2.5, 7), 2.5);
    assert_close(PowerOfLoss::new(0.5, 1.0).unwrap().score(8.0, 7), 3.0);
}

#[test]
fn importance_weights_undo_the_bias() {
    let mut pods = Pods::with_rule(3, Reading::OneScale, Loss).unwrap();
    pods.update(&[0, 1, 2], &[1.0, 4.0, 16.0]).unwrap();
    let mut importance = [0.0; 3];
    for (beta, expected) in [(0.0, [1.0; 3]), (0.5, [0.25, 1.0, 0.5]), (1.0, [0.0625, 1.0, 0.25])] {
        pods.fill_importance(&[2, 0, 1], beta, &mut importance).unwrap();
        assert_eq!(importance, expected);
    }
    assert!(pods.fill_importance(&[2, 0, 1], f64::NAN, &mut importance).is_err());
    assert!(pods.fill_importance(&[2, 0, 3], 1.0, &mut importance).is_err());
    assert!(pods.fill_importance(&[2, 0], 1.0, &mut importance).is_err());
}
