//! Each detector against its definition, worked out the slow way from all the values it has seen.

mod common;

use common::{alarms, any_direction, seeded};
use limpid_drift::{
    Adwin, Alarm, Change, Cusum, Ddm, Detector, Direction, PageHinkley, PaperCusum, Wstd,
};
use proptest::collection::vec;
use proptest::prelude::*;

/// `verdict` gets the values since the last alarm.
fn check(detector: impl Detector, values: &[f64], verdict: impl Fn(&[f64]) -> Option<Alarm>) {
    let mut expected = Vec::new();
    let mut start = 0;
    for end in 0..values.len() {
        if let Some(alarm) = verdict(&values[start..=end]) {
            expected.push((end, alarm));
            start = end + 1;
        }
    }
    assert_eq!(alarms(detector, values.iter().copied()), expected);
}

/// Noise about a level that steps.
fn stream() -> impl Strategy<Value = Vec<f64>> {
    vec((-2.0..2.0, vec(-1.0..1.0, 0..50)), 1..5).prop_map(|parts: Vec<(f64, Vec<f64>)>| {
        parts.iter().flat_map(|(level, noise)| noise.iter().map(move |x| level + x)).collect()
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn watched(direction: Direction) -> &'static [(Change, f64)] {
    match direction {
        Direction::Rise => &[(Change::Rise, 1.0)],
        Direction::Fall => &[(Change::Fall, -1.0)],
        Direction::Both => &[(Change::Rise, 1.0), (Change::Fall, -1.0)],
    }
}

/// A CUSUM is the largest sum of any run of latest values, and that run is the change's age.
fn page(deviations: &[f64], slack: f64, threshold: f64, direction: Direction) -> Option<Alarm> {
    watched(direction).iter().find_map(|&(change, sign)| {
        let sum = |age| deviations.iter().rev().take(age).map(|x| sign * x - slack).sum::<f64>();
        let age = (1..=deviations.len()).max_by(|&a, &b| sum(a).total_cmp(&sum(b)))?;
        (sum(age) > threshold).then_some(Alarm { change, age: Some(age as u64) })
    })
}

/// The sizes of ADWIN's buckets after `count` values, newest first.
fn bucket_sizes(count: usize) -> Vec<usize> {
    let mut sizes = Vec::new();
    for _ in 0..count {
        sizes.insert(0, 1);
        while let Some(first) = sizes.windows(6).position(|six| six[0] == six[5]) {
            sizes[first + 4] += sizes.remove(first + 5);
        }
    }
    sizes
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn cusum(
        values in stream(), level in -1.0..1.0, slack in 0.0..1.0, threshold in 0.0..8.0,
        direction in any_direction(),
    ) {
        check(Cusum::new(level, slack, threshold, direction)?, &values, |seen| {
            let deviations: Vec<f64> = seen.iter().map(|x| x - level).collect();
            page(&deviations, slack, threshold, direction)
        });
    }

    #[test]
    fn paper_cusum(
        values in stream(), alpha in 0.001..0.5, lambda in 0.0..3.0, direction in any_direction(),
    ) {
        check(PaperCusum::new(alpha, lambda, direction)?, &values, |seen| {
            let steps: Vec<f64> = seen.windows(2).map(|pair| pair[1] - pair[0]).collect();
            page(&steps, alpha, lambda, direction)
        });
    }

    #[test]
    fn page_hinkley(
        values in stream(), slack in 0.001..1.0, threshold in 0.0..8.0, direction in any_direction(),
    ) {
        check(PageHinkley::new(slack, threshold, direction)?, &values, |seen| {
            let deviations: Vec<f64> = (0..seen.len()).map(|i| seen[i] - mean(&seen[..=i])).collect();
            page(&deviations, slack, threshold, direction)
        });
    }

    #[test]
    fn adwin(values in stream(), delta in 0.001..0.9, clock in 1..40u32) {
        check(Adwin::new(delta, clock, Direction::Both)?, &values, |seen| {
            let n = seen.len();
            if n % clock as usize != 0 || n <= 10 {
                return None;
            }
            let variance = mean(&seen.iter().map(|x| x * x).collect::<Vec<_>>()) - mean(seen).powi(2);
            let d = (2.0 * (n as f64).ln() / delta).ln();
            let sizes = bucket_sizes(n);
            let ages = (0..sizes.len()).map(|buckets| sizes[..buckets].iter().sum::<usize>());
            let (age, factor) = ages
                .filter(|age| (5..=n - 5).contains(age))
                .map(|age| {
                    let (older, newer) = seen.split_at(n - age);
                    let m = 1.0 / (older.len() - 4) as f64 + 1.0 / (age - 4) as f64;
                    let bound = (2.0 * m * variance * d).sqrt() + 2.0 * m * d / 3.0;
                    (age, (mean(newer) - mean(older)) / bound)
                })
                .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            let change = if factor > 0.0 { Change::Rise } else { Change::Fall };
            (factor.abs() > 1.0).then_some(Alarm { change, age: Some(age as u64) })
        });
    }

    #[test]
    fn ddm(values in stream(), warning in 1.01..2.0, threshold in 2.0..4.0) {
        let errors: Vec<f64> = values.iter().map(|x| f64::from(*x > 0.0)).collect();
        check(Ddm::new(warning, threshold)?, &errors, |seen| {
            let rate = |n: usize| {
                let p = mean(&seen[..n]);
                (p, (p * (1.0 - p) / n as f64).sqrt())
            };
            let rates: Vec<(f64, f64)> = (31..=seen.len()).map(rate).collect();
            let exceeds = |last: usize, level: f64| {
                let upper = |(p, s): &(f64, f64)| p + s;
                let best = rates[..=last].iter().min_by(|a, b| upper(a).total_cmp(&upper(b)));
                best.is_some_and(|(p, s)| upper(&rates[last]) > p + level * s)
            };
            exceeds(rates.len().checked_sub(1)?, threshold).then(|| {
                let age = (0..rates.len()).rev().take_while(|&last| exceeds(last, warning)).count();
                Alarm { change: Change::Rise, age: Some(age as u64) }
            })
        });
    }

    #[test]
    fn wstd(
        values in stream(), grain in prop::sample::select(&[1e-9, 0.3, 2.0][..]),
        recent in 1..15usize, extra in 0..20usize, direction in any_direction(),
    ) {
        // A coarse grain makes ties.
        let values: Vec<f64> = values.iter().map(|x| (x / grain).round()).collect();
        check(Wstd::new(0.05, recent, recent + extra, direction)?, &values, |seen| {
            let both = &seen[seen.len().saturating_sub(2 * recent + extra)..];
            let older = both.len().checked_sub(recent).filter(|&older| older >= recent)?;
            let rank = |x: &f64| {
                let share = |y: &f64| f64::from(y < x) + 0.5 * f64::from(y == x);
                0.5 + both.iter().map(share).sum::<f64>()
            };
            let (r, o) = (recent as f64, older as f64);
            let ranks: f64 = both[older..].iter().map(rank).sum();
            let z = (ranks - r * (r + o + 1.0) / 2.0) / (r * o * (r + o + 1.0) / 12.0).sqrt();
            let (change, _) = *watched(direction).iter().find(|(_, sign)| sign * z > 1.959_964)?;
            Some(Alarm { change, age: None })
        });
    }
}
