//! The documented memory use, and the calls that promise not to allocate.
//!
//! This is a binary of its own because it replaces the global allocator.

use allocation_counter::measure;
use limpid_sampling::{AliasTable, DynamicWeights, Pods, Pool, Reading, Ticket};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Just past a doubling, where spare room is at its greatest.
const LEN: usize = (1 << 16) + 1;

/// Builds a sampler and checks the bytes that it holds for each of its `LEN` items.
#[track_caller]
fn build_within<T>(bytes: f64, build: impl FnOnce() -> T) -> T {
    let mut built = None;
    let held = measure(|| built = Some(build())).bytes_current as f64 / LEN as f64;
    assert!(held <= bytes, "{held} bytes an item");
    built.unwrap()
}

#[test]
fn an_alias_table_rebuilds_in_place() {
    let weights: Vec<_> = (0..LEN as u32).collect();
    let mut table = build_within(8.0, || AliasTable::new(&weights).unwrap());
    let rebuilds = measure(|| {
        table.rebuild(&weights[..100]).unwrap();
        table.rebuild(&weights).unwrap();
    });
    assert_eq!(rebuilds.count_total, 0);
}

#[test]
fn dynamic_weights_bound_their_spare_room() {
    let ones = |len| DynamicWeights::new(std::iter::repeat_n(1.0, len)).unwrap();
    let push_all = |sampler: &mut DynamicWeights| (0..LEN).for_each(|_| _ = sampler.push(1.0));
    build_within(10.32, || ones(LEN));
    build_within(26.0, || {
        let mut sampler = DynamicWeights::default();
        push_all(&mut sampler);
        sampler
    });
    for start in [5 * LEN / 2, 4 * LEN] {
        build_within(26.0, || {
            let mut sampler = ones(start);
            (LEN..start).for_each(|_| _ = sampler.swap_remove(0));
            sampler
        });
    }
    let mut sampler = DynamicWeights::with_capacity(LEN).unwrap();
    assert_eq!(measure(|| push_all(&mut sampler)).count_total, 0);
    assert_eq!(sampler.len(), LEN);
}

#[test]
fn pods_allocate_nothing_after_the_first_batch() {
    let mut pods = build_within(18.32, || Pods::new(LEN, Reading::Printed).unwrap());
    let (mut rng, mut batch) = (Xoshiro256PlusPlus::seed_from_u64(1), [0; 128]);
    let mut step = |_| {
        pods.fill(&mut rng, &mut batch).unwrap();
        pods.update(&batch, &[0.1; 128]).unwrap();
    };
    step(0);
    assert_eq!(measure(|| (1..100).for_each(step)).count_total, 0);
}

#[test]
fn a_pool_allocates_nothing_after_the_first_batch() {
    let mut pool = build_within(18.32, || Pool::new(LEN).unwrap());
    let (mut rng, mut batch) = (Xoshiro256PlusPlus::seed_from_u64(1), [Ticket::default(); 2]);
    let mut step = |_| {
        pool.push(()).unwrap();
        pool.fill(&mut rng, &mut batch).unwrap();
        pool.update(&batch, &[0.1; 2]).unwrap();
    };
    step(0);
    assert_eq!(measure(|| (1..2 * LEN).for_each(step)).count_total, 0);
}
