//! What the self-calibrating detectors promise.

mod common;

use std::iter::repeat_n;

use common::{DIRECTIONS, alarms, normal, shifted};
use limpid_drift::Direction::{Both, Rise};
use limpid_drift::{Alarm, AutoCusum, AutoPageHinkley, Change, Detector, Direction};

fn both(interval: u64, shift: f64, direction: Direction) -> [Box<dyn Detector>; 2] {
    [
        Box::new(AutoCusum::new(interval, shift, direction).unwrap()),
        Box::new(AutoPageHinkley::new(interval, shift, direction).unwrap()),
    ]
}

/// The alarms in `values` must be within 20% of `expected`.
#[track_caller]
fn check_rate(detectors: [Box<dyn Detector>; 2], values: &[f64], expected: usize) {
    for detector in detectors {
        let ratio = alarms(detector, values.iter().copied()).len() as f64 / expected as f64;
        assert!((0.8..=1.2).contains(&ratio), "{ratio} times the false alarms asked for");
    }
}

#[test]
fn the_rate_holds_at_any_interval_shift_and_direction() {
    let noise: Vec<f64> = normal(1).take(2_000_000).collect();
    let mut directions = DIRECTIONS.into_iter().cycle();
    for interval in [50, 300, 5000] {
        for (shift, direction) in [0.01, 0.3, 1.0, 2.5, 100.0].into_iter().zip(&mut directions) {
            check_rate(both(interval, shift, direction), &noise[..400 * interval as usize], 400);
        }
    }
}

#[test]
fn the_rate_holds_at_any_level_and_scale() {
    let noise: Vec<f64> = normal(2).take(150_000).collect();
    for level in [0.0, 1e-6, -1.0, 1e9] {
        for scale in [1e-6, 1.0, 1e9] {
            let values: Vec<f64> = noise.iter().map(|z| level + scale * z).collect();
            check_rate(both(500, 1.0, Both), &values, 300);
        }
    }
    for scale in [1e-139, 1e99] {
        let values: Vec<f64> = noise.iter().map(|z| scale * z).collect();
        check_rate(both(500, 1.0, Both), &values, 300);
    }
}

#[test]
fn the_rate_holds_between_constant_stretches() {
    let mut noise = normal(3);
    let mut values = Vec::new();
    for _ in 0..300 {
        values.extend(repeat_n(7.0, 1500));
        values.extend(noise.by_ref().take(1000).map(|z| 7.0 + z));
    }
    check_rate(both(1000, 1.0, Both), &values, 300);
}

#[test]
fn noise_after_a_constant_opening_is_no_change() {
    let mut count = 0;
    for seed in 0..200 {
        for detector in both(10_000, 1.0, Both) {
            let noise = normal(seed).take(200).map(|z| 3.0 + 1e-3 * z);
            count += alarms(detector, repeat_n(3.0, seed as usize).chain(noise)).len();
        }
    }
    assert!(count <= 16, "{count} alarms where 8 are due");
}

#[test]
fn a_constant_stream_alarms_only_when_it_moves() {
    let opening = || repeat_n(5.0, 1000);
    for detector in both(10_000, 1.0, Both) {
        let found = alarms(detector, opening().chain(repeat_n(0.0, 100_000)));
        assert_eq!(found, [(1007, Alarm { change: Change::Fall, age: Some(8) })]);
    }
    for detector in both(10_000, 1.0, Both) {
        let (index, alarm) = alarms(detector, opening().chain(shifted(4, 0, 7.0).take(50)))[0];
        assert_eq!((alarm.change, alarm.onset(index as u64)), (Change::Rise, Some(1000)));
    }
}

#[test]
fn a_shift_is_found_soon_and_dated() {
    for (shift, change) in [(1.0, Change::Rise), (-1.0, Change::Fall)] {
        let (mut delays, mut errors) = (Vec::new(), Vec::new());
        for seed in 0..100 {
            for detector in both(10_000, 1.0, Both) {
                let (index, alarm) = alarms(detector, shifted(seed, 1000, shift).take(1200))[0];
                if index >= 1000 {
                    assert_eq!(alarm.change, change);
                    delays.push(index - 999);
                    errors.push(alarm.onset(index as u64).unwrap().abs_diff(1000));
                }
            }
        }
        // A CUSUM that is told the level and scale takes 16 values.
        assert!(delays.len() > 160 && delays.iter().sum::<usize>() < 18 * delays.len());
        assert!(errors.iter().filter(|&&error| error <= 3).count() * 2 > errors.len());
    }
}

#[test]
fn a_rise_is_measured_from_the_level_after_an_unwatched_fall() {
    for detector in both(1_000_000, 1.0, Rise) {
        let levels = [100.0, 0.0, 3.0].into_iter().flat_map(|level| repeat_n(level, 500));
        let found = alarms(detector, levels.zip(normal(5)).map(|(level, z)| level + z));
        assert!(matches!(found[..], [(1000..1010, _)]), "{found:?}");
    }
}

#[test]
fn level_and_scale_are_learnt() {
    let mut detector = AutoCusum::new(1_000_000_000_000, 1.0, Both).unwrap();
    assert_eq!((detector.level(), detector.scale()), (None, None));
    for z in normal(6).take(20_000) {
        detector.update(1e9 + 1e-3 * z).unwrap();
    }
    assert!((detector.level().unwrap() - 1e9).abs() < 3e-5);
    assert!((detector.scale().unwrap() - 1e-3).abs() < 2e-5);

    // In a stream of bits, long runs of zeros are part of the noise.
    detector.reset();
    for z in normal(7).take(20_000) {
        assert_eq!(detector.update(f64::from(z > 1.2816)), Ok(None));
    }
    assert!((detector.level().unwrap() - 0.1).abs() < 0.01);
}
