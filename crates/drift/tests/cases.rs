//! Outside numbers, and faults that were reported against other libraries.

mod common;

use std::iter::repeat_n;

use common::{alarms, normal, positions, shifted};
use limpid_drift::Direction::{Both, Fall, Rise};
use limpid_drift::{
    Adwin, Alarm, AutoCusum, Change, Cusum, Ddm, Detector, PageHinkley, PaperCusum,
};

#[test]
fn run_lengths_match_lucas_and_crosier() {
    let shifts = [0.0, 0.25, 0.5, 1.0, 2.0, 3.0];
    let table = [
        (4.0, [168.0, 74.2, 26.6, 8.38, 3.34, 2.19]),
        (5.0, [465.0, 139.0, 38.0, 10.4, 4.01, 2.57]),
    ];
    for (threshold, row) in table {
        for (shift, published) in shifts.into_iter().zip(row) {
            // 10,000 runs leave a standard error of at most 1%.
            let length = (10_000.0 * published) as usize;
            let cusum = Cusum::new(0.0, 0.5, threshold, Both).unwrap();
            let run = length as f64 / alarms(cusum, shifted(1, 0, shift).take(length)).len() as f64;
            assert!((run / published - 1.0).abs() < 0.03, "{run} for {published}");
        }
    }
}

#[test]
fn the_papers_cusum_adds_up_falls_as_printed() {
    // The sums are 0, 0.04, 0.08, 0.12; then from a fresh start 0, 0, 0.04.
    let losses = [1.0, 0.95, 0.9, 0.85, 0.2, 0.6, 0.55];
    let found = |direction| alarms(PaperCusum::new(0.01, 0.1, direction).unwrap(), losses);
    assert_eq!(found(Fall), [(3, Alarm { change: Change::Fall, age: Some(3) })]);
    assert_eq!(found(Rise), [(5, Alarm { change: Change::Rise, age: Some(1) })]);
}

/// online-ml/river#810
#[test]
fn page_hinkley_sees_a_fall_only_when_asked_to() {
    let values = || repeat_n(5.0, 1000).chain(repeat_n(0.0, 1000));
    let found = |direction| alarms(PageHinkley::new(0.005, 50.0, direction).unwrap(), values());
    let eleventh_zero = Alarm { change: Change::Fall, age: Some(11) };
    assert_eq!(found(Fall), [(1010, eleventh_zero)]);
    assert_eq!(found(Both), found(Fall));
    assert_eq!(found(Rise), []);
    assert_eq!(eleventh_zero.onset(1010), Some(1000));
}

/// scikit-multiflow/scikit-multiflow#92
#[test]
fn page_hinkley_keeps_a_true_mean() {
    let mut detector = PageHinkley::new(0.005, 50.0, Both).unwrap();
    assert_eq!(detector.mean(), None);
    for (value, mean) in [(0.0, 0.0), (1.0, 0.5), (2.0, 1.0)] {
        detector.update(value).unwrap();
        assert_eq!(detector.mean(), Some(mean));
    }
    for constant in [1e9, 1e9 + 0.1] {
        let touchiest = PageHinkley::new(0.0, 0.0, Both).unwrap();
        assert_eq!(alarms(touchiest, repeat_n(constant, 1_000_000)), []);
    }
}

/// online-ml/river#1914
#[test]
fn stable_streams_alarm_as_often_as_theory_predicts() {
    fn share(detector: impl Detector + Clone) -> f64 {
        let stirs = |&seed: &u64| !alarms(detector.clone(), normal(seed).take(1000)).is_empty();
        (0..200).filter(stirs).count() as f64 / 200.0
    }
    // 1 - exp(-1000 / 465) and 1 - exp(-1000 / 10,000), each with a standard error near 0.02.
    assert!((share(Cusum::new(0.0, 0.5, 5.0, Both).unwrap()) - 0.88).abs() < 0.05);
    assert!((share(AutoCusum::new(10_000, 1.0, Both).unwrap()) - 0.095).abs() < 0.05);
}

#[test]
fn adwin_reports_only_the_watched_direction() {
    let values = || [0.0, 3.0, 0.0].into_iter().flat_map(|level| repeat_n(level, 320));
    let found = |direction| positions(Adwin::new(0.002, 32, direction).unwrap(), values());
    assert_eq!([found(Rise), found(Fall), found(Both)], [vec![351], vec![671], vec![351, 671]]);
}

#[test]
fn ddm_warns_from_the_onset_until_the_alarm() {
    let mut ddm = Ddm::default();
    let mut warned = 0;
    for value in (0..500).map(|index| f64::from(index % 10 == 0 || index > 300)) {
        if let Some(alarm) = ddm.update(value).unwrap() {
            assert!(warned > 0 && !ddm.is_warning());
            return assert_eq!(alarm.age, Some(warned + 1));
        }
        warned = if ddm.is_warning() { warned + 1 } else { 0 };
    }
    panic!("no alarm");
}
