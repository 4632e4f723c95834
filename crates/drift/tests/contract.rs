//! What holds for every detector: bad input, restarts, saving and loading.

mod common;

use std::fmt::Debug;
use std::mem::needs_drop;

use common::{normal, seeded};
use limpid_drift::Direction::Both;
use limpid_drift::{
    Adwin, AutoCusum, AutoPageHinkley, Cusum, Ddm, Detector, Error, PageHinkley, PaperCusum, Wstd,
};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

trait Subject:
    Detector + Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned
{
}
impl<D: Detector + Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned> Subject
    for D
{
}

/// A constant opening, then noise about a level that steps.
fn reals() -> Vec<f64> {
    let level = |index: usize| [-1.0, 2.0][index / 200 % 2];
    let value = |(index, z)| if index < 20 { -1.0 } else { level(index) + z };
    normal(1).take(700).enumerate().map(value).collect()
}

fn bits() -> Vec<f64> {
    reals().into_iter().map(|value| f64::from(value > 0.0)).collect()
}

macro_rules! contract {
    ($($name:ident: $detector:expr, $values:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn carries_on_after_bad_values() {
                super::carries_on_after_bad_values($detector, &$values);
            }

            #[test]
            fn starts_afresh() {
                super::starts_afresh($detector, &$values);
            }

            #[test]
            fn resumes_from_a_save() {
                super::resumes_from_a_save($detector, &$values);
            }

            #[test]
            fn survives_any_values() {
                super::survives_any_values($detector);
            }

            #[test]
            fn survives_a_damaged_save() {
                super::survives_a_damaged_save($detector, &$values);
            }
        }
    )*};
}

contract! {
    cusum: Cusum::new(0.0, 0.5, 5.0, Both).unwrap(), reals();
    paper_cusum: PaperCusum::new(0.1, 3.0, Both).unwrap(), reals();
    page_hinkley: PageHinkley::new(0.5, 8.0, Both).unwrap(), reals();
    auto_cusum: AutoCusum::new(10_000, 1.0, Both).unwrap(), reals();
    auto_page_hinkley: AutoPageHinkley::new(10_000, 1.0, Both).unwrap(), reals();
    adwin: Adwin::new(0.002, 7, Both).unwrap(), reals();
    ddm: Ddm::default(), bits();
    wstd: Wstd::new(1e-4, 12, 20, Both).unwrap(), reals();
}

fn carries_on_after_bad_values(mut detector: impl Subject, values: &[f64]) {
    for &value in values {
        let before = detector.clone();
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!(detector.update(bad), Err(Error::NotFinite));
        }
        assert_eq!(detector.update(f64::MIN), Err(Error::TooLarge));
        assert_eq!(detector, before);
        detector.update(value).unwrap();
    }
}

fn starts_afresh(fresh: impl Subject, values: &[f64]) {
    let mut detector = fresh.clone();
    let mut alarms = 0;
    for &value in values {
        if detector.update(value).unwrap().is_some() {
            assert_eq!(detector, fresh);
            alarms += 1;
        }
    }
    assert!(alarms > 0);
    detector.reset();
    assert_eq!(detector, fresh);
}

fn reload<D: Subject>(detector: &D) -> D {
    serde_json::from_str(&serde_json::to_string(detector).unwrap()).unwrap()
}

fn resumes_from_a_save(mut detector: impl Subject, values: &[f64]) {
    for &value in values {
        assert_eq!(reload(&detector), detector);
        detector.update(value).unwrap();
    }
}

/// Loading checks the state, so this also shows that no stream leads to a bad one.
fn survives_any_values(fresh: impl Subject) {
    let extremes = prop::sample::select(&[0.0, -0.0, 1.0, 1e100, -1e100, 5e-324, 1e-160][..]);
    let runs = prop::collection::vec((prop_oneof![prop::num::f64::ANY, extremes], 1..25), 0..30);
    let test = |runs: Vec<(f64, i32)>| {
        let mut detector = fresh.clone();
        let mut accepted = 0;
        for (value, length) in runs {
            for _ in 0..length {
                let Ok(alarm) = detector.update(value) else { break };
                accepted += 1;
                if let Some(alarm) = alarm {
                    prop_assert!(alarm.age.is_none_or(|age| (1..=accepted).contains(&age)));
                    accepted = 0;
                }
            }
            prop_assert_eq!(&reload(&detector), &detector);
        }
        Ok(())
    };
    TestRunner::new(seeded(48)).run(&runs, test).unwrap();
}

fn numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        Value::Number(_) => vec![value],
        _ => Vec::new(),
    }
}

/// With any one number replaced, a save is either refused or safe to run.
fn survives_a_damaged_save<D: Subject>(mut detector: D, values: &[f64]) {
    let (before, after) = values.split_at(150);
    for &value in before {
        detector.update(value).unwrap();
    }
    let mut intact = serde_json::to_value(&detector).unwrap();
    let mut refused = 0;
    for place in 0..numbers(&mut intact).len() {
        for damage in
            [json!(0), json!(-1), json!(3), json!(u32::MAX), json!(u64::MAX), json!(1e308)]
        {
            let mut save = intact.clone();
            *numbers(&mut save)[place] = damage;
            match serde_json::from_value::<D>(save) {
                Ok(mut loaded) => assert!(after.iter().all(|&value| loaded.update(value).is_ok())),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 0);
}

#[test]
fn loading_rechecks_the_settings() {
    #[track_caller]
    fn check<D: Subject>(detector: D, pointer: &str, setting: Value, expected: Error) {
        let mut save = serde_json::to_value(detector).unwrap();
        *save.pointer_mut(pointer).unwrap() = setting;
        assert_eq!(
            serde_json::from_value::<D>(save).unwrap_err().to_string(),
            expected.to_string()
        );
    }
    check(Cusum::new(0.0, 0.5, 5.0, Both).unwrap(), "/level", json!(1e200), Error::TooLarge);
    check(PaperCusum::new(0.1, 1.0, Both).unwrap(), "/sums/slack", json!(-1), Error::Slack);
    check(PageHinkley::new(0.1, 1.0, Both).unwrap(), "/moments/count", json!(-1), Error::State);
    check(AutoCusum::new(99, 1.0, Both).unwrap(), "/sums/threshold", json!(-1), Error::Threshold);
    check(Adwin::default(), "/clock", json!(0), Error::Clock);
    check(Adwin::default(), "/histogram/rows", json!([2]), Error::State);
    check(Ddm::default(), "/warning", json!(4), Error::Warning);
    check(Wstd::default(), "/settings/recent", json!(0), Error::Window);
}

#[test]
fn each_bad_setting_has_its_error() {
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        assert_eq!(Cusum::new(0.0, bad, 1.0, Both), Err(Error::Slack));
        assert_eq!(PaperCusum::new(0.1, bad, Both), Err(Error::Threshold));
        assert_eq!(PageHinkley::new(bad, 1.0, Both), Err(Error::Slack));
        assert_eq!(AutoCusum::new(1000, bad, Both), Err(Error::Shift));
        assert_eq!(Adwin::new(bad, 32, Both), Err(Error::Significance));
        assert_eq!(Ddm::new(bad, 3.0), Err(Error::Warning));
        assert_eq!(Ddm::new(2.0, bad), Err(Error::Threshold));
        assert_eq!(Wstd::new(bad, 30, 100, Both), Err(Error::Significance));
    }
    assert_eq!(Cusum::new(f64::NAN, 0.5, 5.0, Both), Err(Error::NotFinite));
    assert_eq!(AutoPageHinkley::new(49, 1.0, Both), Err(Error::Interval));
    assert_eq!(AutoPageHinkley::new(u64::MAX, 1.0, Both), Err(Error::Interval));
    assert_eq!(Adwin::new(0.002, 0, Both), Err(Error::Clock));
    assert_eq!(Wstd::new(0.003, 30, 29, Both), Err(Error::Window));
}

#[test]
fn ddm_takes_only_bits() {
    for value in [0.5, -1.0, 2.0, 5e-324] {
        assert_eq!(Ddm::default().update(value), Err(Error::NotBinary));
    }
}

#[test]
fn the_constant_time_detectors_own_no_heap_memory() {
    assert!(!needs_drop::<(Cusum, PaperCusum, PageHinkley, AutoCusum, AutoPageHinkley, Ddm)>());
}
