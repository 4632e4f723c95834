//! A loaded sampler carries on with the same draws, and a damaged one is refused.

use limpid_sampling::{AliasTable, DynamicWeights, Pods, Pool, PowerOfLoss, Reading, Ticket};
use rand::RngExt;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, from_value, json, to_value};

use crate::support::{rng, skewed};

fn reloaded<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// Runs `step` on one sampler that is left alone and on one that is reloaded before each step.
#[track_caller]
fn assert_resumes<T, D>(mut kept: T, step: impl Fn(&mut T, u64) -> D)
where
    T: Serialize + DeserializeOwned + Clone + Send,
    D: PartialEq + std::fmt::Debug,
{
    let mut loaded = kept.clone();
    for seed in 0..90 {
        loaded = reloaded(&loaded);
        assert_eq!(step(&mut loaded, seed), step(&mut kept, seed));
    }
    assert_eq!(to_value(loaded).unwrap(), to_value(kept).unwrap());
}

#[track_caller]
fn assert_refused<T: Serialize + DeserializeOwned>(good: &T, damage: &[(&str, Value)]) {
    for (place, value) in damage {
        let mut saved = to_value(good).unwrap();
        *saved.pointer_mut(place).unwrap() = value.clone();
        assert!(from_value::<T>(saved).is_err(), "loaded with {value} at {place}");
    }
}

#[test]
fn alias_table() {
    let table = AliasTable::new(&skewed(3)).unwrap();
    assert_eq!(reloaded(&table), table);
    assert_refused(&table, &[("", json!([])), ("/0", json!(3))]);
}

#[test]
fn dynamic_weights() {
    assert_resumes(DynamicWeights::default(), |sampler, seed| {
        sampler.push(seed as f64 / 7.0).unwrap();
        sampler.sample(&mut rng(seed))
    });
    let sampler = DynamicWeights::new([1.0]).unwrap();
    assert_refused(&sampler, &[("/0", json!(-1.0)), ("", json!([f64::MAX, f64::MAX]))]);
}

#[test]
fn pods() {
    for reading in [Reading::OneScale, Reading::Printed] {
        assert_resumes(Pods::new(200, reading).unwrap(), |pods, seed| {
            let (mut batch, mut rng) = ([0; 16], rng(seed));
            pods.fill(&mut rng, &mut batch).unwrap();
            pods.update(&batch, &batch.map(|_| rng.random())).unwrap();
            batch
        });
        let pods = Pods::with_rule(2, reading, PowerOfLoss::new(0.6, 0.01).unwrap()).unwrap();
        let damage = [
            ("/draws", json!([0])),
            ("/weights", json!([0.0, 0.0])),
            ("/weights/0", json!(1e300)),
            ("/rule/alpha", json!(-1.0)),
        ];
        assert_refused(&pods, &damage);
    }
    let empty = json!({"rule": null, "reading": "one-scale", "weights": [], "draws": []});
    assert!(from_value::<Pods>(empty).unwrap_err().to_string().contains("no items"));
}

#[test]
fn pool() {
    assert_resumes(Pool::new(20).unwrap(), |pool, seed| {
        let (mut batch, mut rng) = ([Ticket::default(); 4], rng(seed));
        let leaver = pool.push(seed).unwrap();
        pool.fill(&mut rng, &mut batch).unwrap();
        pool.update(&batch, &batch.map(|_| rng.random())).unwrap();
        (leaver, batch)
    });
    let mut pool = Pool::new(3).unwrap();
    pool.push(7_u8).unwrap();
    let damage = [
        ("/capacity", json!(0)),
        ("/arrivals", json!(2)),
        ("/examples", json!([])),
        ("/entry_score", json!(0.0)),
        ("/pods/reading", json!("printed")),
        ("/pods/weights/0", json!(0.0)),
    ];
    assert_refused(&pool, &damage);
}
