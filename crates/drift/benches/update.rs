//! Time per value, beside the `nexus-stats` crates.
//!
//! All detectors see the same standard normal values, and restart after an alarm.
//! `black_box` keeps their state in memory, as it is when a detector is part of something larger.

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use limpid_drift::Direction::Both;
use limpid_drift::{
    Adwin, AutoCusum, AutoPageHinkley, Cusum, Ddm, Detector, PageHinkley, PaperCusum, Wstd,
};
use nexus_stats_core::detection::CusumF64;
use nexus_stats_detection::detection::{AdwinF64, PageHinkleyF64};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

const VALUES: usize = 100_000;
const SLACK: f64 = 0.5;
/// With that slack, about one false alarm in 10,000 values.
const THRESHOLD: f64 = 8.0;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn time<D: Clone>(
    group: &mut Group,
    name: &str,
    values: &[f64],
    detector: D,
    alarms: impl Fn(&mut D, f64) -> bool,
) {
    group.bench_function(name, |bencher| {
        bencher.iter(|| {
            let mut detector = black_box(detector.clone());
            values.iter().filter(|&&value| alarms(&mut detector, value)).count()
        });
    });
}

fn ours(group: &mut Group, name: &str, values: &[f64], detector: impl Detector + Clone) {
    // The alarm is kept, or the work of dating it would be optimised away.
    time(group, name, values, detector, |detector, value| {
        detector.update(value).unwrap().map(black_box).is_some()
    });
}

macro_rules! nexus {
    ($group:expr, $name:expr, $values:expr, $builder:expr, $alarm:pat) => {
        time($group, $name, $values, $builder.build().unwrap(), |detector, value| {
            let alarms = matches!(detector.update(value), $alarm);
            if alarms {
                detector.reset();
            }
            alarms
        })
    };
}

fn main() {
    use nexus_stats_core::Direction::{Falling, Rising};

    let rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let values: &[f64] = &rng.sample_iter(StandardNormal).take(VALUES).collect::<Vec<_>>();
    let bits: Vec<f64> = values.iter().map(|&value| f64::from(value > 1.0)).collect();

    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .configure_from_args();
    let mut all = criterion.benchmark_group("update");
    let group = all.throughput(Throughput::Elements(VALUES as u64));

    ours(group, "cusum", values, Cusum::new(0.0, SLACK, THRESHOLD, Both).unwrap());
    let cusum = CusumF64::builder(0.0).slack(SLACK).threshold(THRESHOLD);
    nexus!(group, "cusum/nexus", values, cusum, Ok(Some(Rising | Falling)));
    time(
        group,
        "cusum/dyn",
        values,
        Cusum::new(0.0, SLACK, THRESHOLD, Both).unwrap(),
        |cusum, value| black_box(cusum as &mut dyn Detector).update(value).unwrap().is_some(),
    );
    ours(group, "page_hinkley", values, PageHinkley::new(SLACK, THRESHOLD, Both).unwrap());
    let page_hinkley = PageHinkleyF64::builder().alpha(SLACK).threshold(THRESHOLD);
    nexus!(group, "page_hinkley/nexus", values, page_hinkley, Ok(true));
    ours(group, "auto_cusum", values, AutoCusum::new(10_000, 1.0, Both).unwrap());
    ours(group, "auto_page_hinkley", values, AutoPageHinkley::new(10_000, 1.0, Both).unwrap());
    ours(group, "paper_cusum", values, PaperCusum::new(SLACK, THRESHOLD, Both).unwrap());
    ours(group, "adwin", values, Adwin::default());
    ours(group, "adwin_clock_1", values, Adwin::new(0.002, 1, Both).unwrap());
    nexus!(group, "adwin/nexus", values, AdwinF64::builder().delta(0.002), Ok(true));
    ours(group, "ddm", &bits, Ddm::default());
    ours(group, "wstd", values, Wstd::new(1e-4, 30, 4000, Both).unwrap());

    all.finish();
    criterion.final_summary();
}
