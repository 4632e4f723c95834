//! Our samplers beside their peers, on the same weights and the same generator.
//!
//! One iteration is a batch of 128; the throughput is in draws.

use std::{cell::LazyCell, hint::black_box, time::Duration};

use criterion::{BenchmarkGroup, Criterion, Throughput, measurement::WallTime};
use dynamic_weighted_index::DynamicWeightedIndex;
use dynamic_weighted_sampler::DynamicWeightedSampler;
use limpid_sampling::{AliasTable, DynamicWeights, Pods, Reading};
use rand::{Rng, RngExt, SeedableRng, distr::Distribution};
use rand_distr::weighted::{WeightedAliasIndex, WeightedTreeIndex};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;

const BATCH: usize = 128;
const SIZES: [usize; 3] = [1_000, 100_000, 10_000_000];

type Group<'a> = BenchmarkGroup<'a, WallTime>;
type Batch = [usize; BATCH];

/// How weights are spread. All are whole numbers from 1 up, for the sake of
/// `dynamic-weighted-sampler`: with fractions its sums drift until it returns no draw.
#[derive(Clone, Copy, Debug)]
enum Spread {
    /// Even between 1 and 100, and new at each update.
    Uniform,
    /// Zipf's law in shuffled order. An update moves a weight by up to four times, so the skew lasts.
    Skewed,
}

impl Spread {
    fn weight(self, index: usize, rng: &mut Generator) -> f64 {
        let bits = rng.next_u64() >> 32;
        let weight = match self {
            Self::Uniform => 1 + ((bits * 100) >> 32),
            Self::Skewed => {
                let rank = (index as u32 + 1).wrapping_mul(0x9e37_79b9);
                (1 + bits % 4) * u64::from(u32::MAX / rank)
            }
        };
        weight as f64
    }

    fn weights(self, len: usize) -> Vec<f64> {
        let mut rng = Generator::seed_from_u64(1);
        (0..len).map(|index| self.weight(index, &mut rng)).collect()
    }
}

/// Times `step` on a sampler that is built only if the benchmark is selected.
fn time<S>(
    group: &mut Group,
    name: &str,
    build: impl Fn() -> S,
    step: impl Fn(&mut S, &mut Generator, &mut Batch),
) {
    let (mut sampler, mut rng, mut batch) = (None, Generator::seed_from_u64(2), [0; BATCH]);
    group.bench_function(name, |bencher| {
        let sampler = sampler.get_or_insert_with(&build);
        // A local generator can stay in registers through a peer's loop of single draws.
        let mut rng = rng.fork();
        bencher.iter(|| {
            step(sampler, &mut rng, &mut batch);
            black_box(&mut batch);
        });
    });
}

fn one_by_one(sampler: &mut impl Distribution<usize>, rng: &mut Generator, batch: &mut Batch) {
    batch.fill_with(|| sampler.sample(rng));
}

fn fixed(group: &mut Group, spread: Spread, len: usize) {
    let weights = LazyCell::new(|| spread.weights(len));
    let ours = || AliasTable::new(&weights).unwrap();
    time(group, "limpid-batch", ours, |table, rng, batch| table.fill(rng, batch));
    time(group, "limpid-single", ours, one_by_one);
    let narrow = || weights.iter().map(|&weight| weight as f32).collect();
    time(group, "rand_distr-f32", || WeightedAliasIndex::<f32>::new(narrow()).unwrap(), one_by_one);
    time(group, "rand_distr-f64", || WeightedAliasIndex::new(weights.clone()).unwrap(), one_by_one);
}

/// Each step draws a batch, then gives every drawn item a new weight.
fn changing(group: &mut Group, spread: Spread, len: usize) {
    let weights = LazyCell::new(|| spread.weights(len));
    let ours = || DynamicWeights::new(weights.iter().copied()).unwrap();
    time(group, "limpid-batch", ours, |sampler, rng, batch| {
        sampler.fill(rng, batch).unwrap();
        sampler.update(batch, &batch.map(|index| spread.weight(index, rng))).unwrap();
    });
    time(group, "limpid-single", ours, |sampler, rng, batch| {
        batch.fill_with(|| sampler.sample(rng).unwrap());
        batch.iter().for_each(|&index| sampler.set(index, spread.weight(index, rng)).unwrap());
    });

    let build = || {
        let mut sampler = DynamicWeightedIndex::new(len);
        weights.iter().enumerate().for_each(|(index, &weight)| sampler.set_weight(index, weight));
        use rand_xoshiro_06::{Xoshiro256PlusPlus, rand_core::SeedableRng};
        (sampler, Xoshiro256PlusPlus::seed_from_u64(3))
    };
    time(group, "dynamic-weighted-index", build, |(sampler, old_rng), rng, batch| {
        batch.fill_with(|| sampler.sample_index_and_weight(old_rng).unwrap().index);
        batch.iter().for_each(|&index| sampler.set_weight(index, spread.weight(index, rng)));
    });

    let build = || {
        // It wants a bound on the total, and is faster the tighter that is.
        let bound = 4.0 * weights.iter().sum::<f64>();
        let mut sampler = DynamicWeightedSampler::new_with_capacity(bound, len);
        weights.iter().enumerate().for_each(|(index, &weight)| sampler.insert(index, weight));
        sampler
    };
    time(group, "dynamic-weighted-sampler", build, |sampler, rng, batch| {
        batch.fill_with(|| sampler.sample(rng).unwrap());
        batch.iter().for_each(|&index| sampler.update(index, spread.weight(index, rng)));
    });

    let build = || WeightedTreeIndex::new(weights.iter()).unwrap();
    time(group, "rand_distr-tree", build, |sampler: &mut WeightedTreeIndex<f64>, rng, batch| {
        one_by_one(sampler, rng, batch);
        batch.iter().for_each(|&index| sampler.update(index, spread.weight(index, rng)).unwrap());
    });
}

/// The pods of a training set the size of MNIST.
fn pods(group: &mut Group) {
    for reading in [Reading::OneScale, Reading::Printed] {
        let build = || Pods::new(60_000, reading).unwrap();
        time(group, &format!("{reading:?}"), build, |pods, rng, batch| {
            pods.fill(rng, batch).unwrap();
            pods.update(batch, &batch.map(|_| rng.random())).unwrap();
        });
    }
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(BATCH as u64));
    group
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600))
        .sample_size(20)
        .nresamples(2_000)
        .configure_from_args();
    for spread in [Spread::Uniform, Spread::Skewed] {
        for len in SIZES {
            fixed(&mut group(&mut criterion, &format!("fixed/{spread:?}/{len}")), spread, len);
            changing(
                &mut group(&mut criterion, &format!("changing/{spread:?}/{len}")),
                spread,
                len,
            );
        }
    }
    pods(&mut group(&mut criterion, "pods"));
    criterion.final_summary();
}
