//! The alias table, by reading it back and by drawing from it.

use limpid_sampling::{AliasTable, Error};
use proptest::{collection::vec, prelude::*};
use rand::distr::Distribution;

use crate::support::{
    Fixed, INVALID_WEIGHTS, any_weight, assert_draws_follow, normalised, rng, seeded, skewed,
};

#[track_caller]
fn assert_encodes(table: &AliasTable, weights: &[f64], tolerance: f64) {
    assert_eq!(table.len(), weights.len());
    for (found, expected) in table.probabilities().into_iter().zip(normalised(weights)) {
        assert!((found - expected).abs() < tolerance, "{found:e} is not {expected:e}");
        assert!(expected > 0.0 || found == 0.0, "a weight of zero can be drawn");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn encodes_its_weights_after_any_rebuilds(rounds in vec(vec(any_weight(), 1..200), 1..4)) {
        let mut table = AliasTable::new(&[1.0]).unwrap();
        for weights in rounds.iter().filter(|weights| weights.iter().any(|&weight| weight > 0.0)) {
            table.rebuild(weights).unwrap();
            assert_encodes(&table, weights, 1e-14);
        }
    }

    #[test]
    fn encodes_weights_that_differ_only_by_rounding(base in 0.1..9_f64, ulps in vec(0..3_u64, 1..99)) {
        let weights: Vec<_> = ulps.iter().map(|ulps| f64::from_bits(base.to_bits() + ulps)).collect();
        assert_encodes(&AliasTable::new(&weights).unwrap(), &weights, 1e-14);
    }
}

#[test]
fn encodes_many_weights() {
    let weights = skewed(300_000);
    assert_encodes(&AliasTable::new(&weights).unwrap(), &weights, 1e-14);
}

#[test]
fn draws_follow_the_weights() {
    let weights = skewed(300);
    let table = AliasTable::new(&weights).unwrap();
    assert_draws_follow(&weights, |draws| table.fill(&mut rng(1), draws));
}

#[test]
fn a_batch_equals_single_draws() {
    for len in [5, 100_000] {
        let table = AliasTable::new(&skewed(len)).unwrap();
        let mut batch = [0; 300];
        table.fill(&mut rng(2), &mut batch);
        assert!(table.sample_iter(rng(2)).take(300).eq(batch));
    }
}

#[test]
fn seeded_draws_do_not_change() {
    let mut batch = [0; 8];
    AliasTable::new(&skewed(100)).unwrap().fill(&mut rng(3), &mut batch);
    assert_eq!(batch, [5, 52, 82, 82, 52, 11, 18, 62]);
}

#[test]
fn the_edges_of_a_cell_never_give_a_zero_weight() {
    let table = AliasTable::new(&[0_u8, 0, 5, 0]).unwrap();
    for bits in [0, 1, (1 << 62) - 1, 1 << 62, 1 << 63, 3 << 62, u64::MAX] {
        assert_eq!(table.sample(&mut Fixed(bits)), 2);
    }
}

#[test]
fn the_largest_and_smallest_weights_are_rescaled() {
    for weight in [f64::MAX, f64::from_bits(1)] {
        assert_encodes(&AliasTable::new(&[weight, weight]).unwrap(), &[1.0, 1.0], 1e-15);
    }
}

#[test]
fn a_failed_rebuild_leaves_the_old_table() {
    let old = AliasTable::new(&[1.0, 2.0, 3.0]).unwrap();
    let mut table = old.clone();
    for bad in INVALID_WEIGHTS {
        assert_eq!(table.rebuild(&[1.0, bad]), Err(Error::InvalidWeight { index: 1 }));
    }
    assert_eq!(table.rebuild(&[0.0, 0.0]), Err(Error::AllZero));
    assert_eq!(table.rebuild::<f64>(&[]), Err(Error::Empty));
    assert_eq!(table, old);
}

#[test]
fn reaches_an_index_that_f32_cannot_hold() {
    let mut weights = vec![0_u8; (1 << 24) + 2];
    weights[(1 << 24) + 1] = 1;
    let mut batch = [0; 1000];
    AliasTable::new(&weights).unwrap().fill(&mut rng(4), &mut batch);
    assert_eq!(batch, [16_777_217; 1000]);
}
