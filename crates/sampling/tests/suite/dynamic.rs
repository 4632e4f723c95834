//! Changing weights, against a plain list and on the inputs that break running totals.

use limpid_sampling::{DynamicWeights, Error};
use proptest::{collection::vec, prelude::*};

use crate::support::{
    Fixed, INVALID_WEIGHTS, any_weight, assert_close, assert_draws_follow, rng, seeded, skewed,
};

fn draws(sampler: &DynamicWeights, seed: u64) -> [usize; 300] {
    let mut batch = [0; 300];
    sampler.fill(&mut rng(seed), &mut batch).unwrap();
    batch
}

#[track_caller]
fn assert_follows(sampler: &DynamicWeights, weights: &[f64]) {
    assert_draws_follow(weights, |draws| sampler.fill(&mut rng(1), draws).unwrap());
}

/// The sampler must hold these weights, carry no trace of its past, and give each item its stretch
/// of the generator's range.
#[track_caller]
fn assert_holds(sampler: &DynamicWeights, weights: &[f64]) {
    assert!(sampler.weights().eq(weights.iter().copied()));
    let fresh = match DynamicWeights::new(weights.iter().copied()) {
        Ok(fresh) => fresh,
        Err(error) => return assert_eq!(sampler.sample(&mut rng(1)), Err(error)),
    };
    assert_eq!(sampler.total(), fresh.total());
    assert_eq!(draws(sampler, 1), draws(&fresh, 1));
    let total = weights.iter().sum();
    assert_close(sampler.total(), total);
    let mut start = 0.0;
    for (index, weight) in weights.iter().enumerate() {
        if weight / total > 1e-12 {
            let middle = (start + weight / 2.0) / total * u64::MAX as f64;
            assert_eq!(sampler.sample(&mut Fixed(middle as u64)), Ok(index));
        }
        start += weight;
    }
    for bits in [0, u64::MAX] {
        assert!(weights[sampler.sample(&mut Fixed(bits)).unwrap()] > 0.0);
    }
}

#[derive(Clone, Debug)]
enum Change {
    Update(Vec<(usize, f64)>),
    Push(Vec<f64>),
    Remove(Vec<usize>),
    Scale(f64),
}

fn any_change() -> impl Strategy<Value = Change> {
    prop_oneof![
        3 => vec((any::<usize>(), any_weight()), 0..30).prop_map(Change::Update),
        3 => vec(any_weight(), 0..90).prop_map(Change::Push),
        3 => vec(any::<usize>(), 0..90).prop_map(Change::Remove),
        1 => any_weight().prop_map(Change::Scale),
    ]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn matches_a_plain_list_after_any_changes(changes in vec(any_change(), 0..25)) {
        let (mut sampler, mut list) = (DynamicWeights::default(), Vec::new());
        for change in changes {
            match change {
                Change::Update(_) if list.is_empty() => {}
                Change::Update(batch) => {
                    let (indices, weights): (Vec<_>, Vec<_>) =
                        batch.iter().map(|&(index, weight)| (index % list.len(), weight)).unzip();
                    sampler.update(&indices, &weights).unwrap();
                    indices.iter().zip(weights).for_each(|(&index, weight)| list[index] = weight);
                }
                Change::Push(weights) => for weight in weights {
                    assert_eq!(sampler.push(weight), Ok(list.len()));
                    list.push(weight);
                }
                Change::Remove(indices) => for index in indices.into_iter().take(list.len()) {
                    let index = index % list.len();
                    assert_eq!(sampler.swap_remove(index), Ok(list.swap_remove(index)));
                }
                Change::Scale(factor) => {
                    sampler.scale(factor).unwrap();
                    list.iter_mut().for_each(|weight| *weight *= factor);
                }
            }
            assert_holds(&sampler, &list);
        }
    }
}

#[test]
fn grows_and_shrinks_through_several_heights() {
    let mut list = skewed(4100);
    // A filter hides the length, so the tree grows while it is being filled.
    let mut sampler = DynamicWeights::new(list.iter().copied().filter(|_| true)).unwrap();
    while !list.is_empty() {
        if list.len().is_power_of_two() {
            assert_holds(&sampler, &list);
            sampler.push(2.0).unwrap();
            assert_holds(&sampler, &[&list[..], &[2.0]].concat());
            sampler.swap_remove(list.len()).unwrap();
        }
        assert_eq!(sampler.swap_remove(0), Ok(list.swap_remove(0)));
    }
    assert_eq!(sampler.sample(&mut rng(1)), Err(Error::Empty));
}

#[test]
fn draws_follow_the_weights() {
    assert_follows(&DynamicWeights::new(skewed(600)).unwrap(), &skewed(600));
}

#[test]
fn a_batch_equals_single_draws() {
    let (sampler, mut rng) = (DynamicWeights::new(skewed(300_000)).unwrap(), rng(2));
    assert_eq!(draws(&sampler, 2), [0; 300].map(|_| sampler.sample(&mut rng).unwrap()));
}

#[test]
fn seeded_draws_do_not_change() {
    assert_eq!(
        draws(&DynamicWeights::new(skewed(100)).unwrap(), 3)[..8],
        [6, 61, 82, 82, 55, 11, 18, 55]
    );
}

#[test]
fn a_point_that_rounds_past_its_subtree_gives_the_last_weight() {
    // The highest point is 1.5 + epsilon; less the first weight, it rounds to all of the second.
    let mut weights = [0.0; 100];
    (weights[0], weights[64]) = (1.5 * f64::EPSILON, 1.5);
    assert_eq!(DynamicWeights::new(weights).unwrap().sample(&mut Fixed(u64::MAX)), Ok(64));
}

#[test]
fn a_huge_weight_leaves_no_trace() {
    let mut sampler = DynamicWeights::new([1.0, 1.0]).unwrap();
    for huge in [1e17, 1e300] {
        sampler.set(0, huge).unwrap();
        sampler.set(0, 1.0).unwrap();
        assert_eq!(sampler.total(), 2.0);
    }
    assert_follows(&sampler, &[1.0, 1.0]);
}

#[test]
fn zeroing_a_dominant_weight_leaves_the_small_one() {
    let mut sampler = DynamicWeights::new([1e8_f32, 1.0]).unwrap();
    sampler.set(0, 0.0).unwrap();
    assert_eq!(draws(&sampler, 1), [1; 300]);
}

#[test]
fn a_million_rounds_of_shrinking_neither_underflow_nor_drift() {
    let mut list: Vec<_> = (1..=20).map(|index| f64::from(index) * 1e300).collect();
    let mut sampler = DynamicWeights::new(list.iter().copied()).unwrap();
    for round in 0..1_000_000 {
        list[round % 20] *= 0.973;
        sampler.set(round % 20, list[round % 20]).unwrap();
    }
    assert!(sampler.total() < 1e-290);
    assert_holds(&sampler, &list);
    assert_follows(&sampler, &(1..=20).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn the_smallest_floats_keep_their_proportions() {
    let sampler = DynamicWeights::new([1, 0, 1, 2].map(f64::from_bits)).unwrap();
    assert_follows(&sampler, &[1.0, 0.0, 1.0, 2.0]);
}

#[test]
fn reaches_an_index_that_f32_cannot_hold() {
    let weights = (0..(1 << 24) + 2).map(|index| u8::from(index == (1 << 24) + 1));
    assert_eq!(draws(&DynamicWeights::new(weights).unwrap(), 1), [16_777_217; 300]);
}

#[test]
fn bad_starting_weights_are_typed_errors() {
    let refuse = |weights: &[f64]| DynamicWeights::new(weights.iter().copied()).unwrap_err();
    for bad in INVALID_WEIGHTS {
        assert_eq!(refuse(&[1.0, bad]), Error::InvalidWeight { index: 1 });
    }
    assert_eq!(refuse(&[0.0, 0.0]), Error::AllZero);
    assert_eq!(refuse(&[]), Error::Empty);
    assert_eq!(refuse(&[f64::MAX, f64::MAX]), Error::Overflow);
    assert_eq!(DynamicWeights::with_capacity(usize::MAX).unwrap_err(), Error::OutOfMemory);
}

#[test]
fn a_refused_change_leaves_it_as_it_was() {
    let mut sampler = DynamicWeights::new([1.0, 3.0]).unwrap();
    for bad in INVALID_WEIGHTS {
        assert_eq!(sampler.update(&[0, 1], &[5.0, bad]), Err(Error::InvalidWeight { index: 1 }));
        assert_eq!(sampler.push(bad), Err(Error::InvalidWeight { index: 2 }));
        assert!(matches!(sampler.scale(bad), Err(Error::InvalidSetting { .. })));
    }
    assert_eq!(sampler.update(&[0, 1], &[9e307, 9e307]), Err(Error::Overflow));
    assert_eq!(sampler.push(f64::MAX), Err(Error::Overflow));
    assert_eq!(sampler.scale(f64::MAX), Err(Error::Overflow));
    assert_eq!(sampler.set(2, 1.0), Err(Error::OutOfRange { index: 2, len: 2 }));
    assert_eq!(sampler.swap_remove(2), Err(Error::OutOfRange { index: 2, len: 2 }));
    assert_eq!(sampler.update(&[0], &[]), Err(Error::LengthMismatch { expected: 1, found: 0 }));
    assert_holds(&sampler, &[1.0, 3.0]);
}

#[test]
fn recovers_from_all_weights_being_zero() {
    let mut sampler = DynamicWeights::new([1.0, 3.0]).unwrap();
    sampler.update(&[0, 1], &[0.0, 0.0]).unwrap();
    assert_eq!(sampler.fill(&mut rng(1), &mut [0; 4]), Err(Error::AllZero));
    assert_eq!([1, 2].map(|index| sampler.probability(index)), [Some(0.0), None]);
    sampler.set(1, 2.0).unwrap();
    assert_holds(&sampler, &[0.0, 2.0]);
}
