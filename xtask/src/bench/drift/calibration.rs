//! Run lengths against a published table, and false alarms against the rate asked for.

use anyhow::Result;
use limpid_drift::{AutoCusum, AutoPageHinkley, Cusum, Detector, Direction};

use super::streams::Noise;
use crate::bench::table::Table;

/// Lucas and Crosier (1982): the shift, then the mean run at thresholds of 4 and 5.
const PUBLISHED: [(f64, [f64; 2]); 6] = [
    (0.0, [168.0, 465.0]),
    (0.25, [74.2, 139.0]),
    (0.5, [26.6, 38.0]),
    (1.0, [8.38, 10.4]),
    (2.0, [3.34, 4.01]),
    (3.0, [2.19, 2.57]),
];

/// Levels and scales, taken in turn.
const UNITS: [(f64, f64); 5] = [(0.0, 1.0), (1e-6, 1e-6), (1e9, 1e-6), (-1e-6, 1e9), (1e9, 1e9)];

fn mean_run(mut detector: impl Detector, noise: &[f64], (level, scale): (f64, f64)) -> Result<f64> {
    let mut alarms = 0;
    for value in noise {
        alarms += usize::from(detector.update(level + scale * value)?.is_some());
    }
    Ok(noise.len() as f64 / alarms as f64)
}

pub(super) fn run_lengths() -> Result<()> {
    let noise = Noise::Normal.quiet(1, 10_000_000)?;
    let table = Table::start(
        "Run lengths",
        "Two-sided Cusum with slack 0.5 on normal values, against Lucas and Crosier's table.",
        &["Shift", "Threshold 4", "Published", "Threshold 5", "Published"],
    )?;
    for (shift, published) in PUBLISHED {
        let mut row = vec![shift.to_string()];
        for (threshold, published) in [4.0, 5.0].into_iter().zip(published) {
            let cusum = Cusum::new(0.0, 0.5, threshold, Direction::Both)?;
            let measured = mean_run(cusum, &noise, (shift, 1.0))?;
            row.extend([format!("{measured:.2}"), published.to_string()]);
        }
        table.row(&row)?;
    }
    table.end()
}

pub(super) fn asked_rates() -> Result<()> {
    const LONGEST: usize = 30_000_000;
    let noise = Noise::Normal.quiet(2, LONGEST)?;
    let table = Table::start(
        "False alarms over those asked for",
        "Least and greatest ratio on normal values, over seven shifts of 0.1 to 6, which take turns\n\
         at each direction and at levels and scales of 1e-6 to 1e9.\n\
         Chance is the standard error of one ratio.",
        &["Interval", "AutoCusum   ", "AutoPageHinkley", "Chance"],
    )?;
    let shifts = [0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 6.0];
    let mut directions = [Direction::Both, Direction::Rise, Direction::Fall].into_iter().cycle();
    let mut units = UNITS.into_iter().cycle();
    for interval in [50, 300, 1000, 10_000, 100_000] {
        let noise = &noise[..LONGEST.min(3000 * interval as usize)];
        let mut ranges = [(f64::INFINITY, 0.0f64); 2];
        for ((shift, direction), units) in shifts.into_iter().zip(&mut directions).zip(&mut units) {
            let runs = [
                mean_run(AutoCusum::new(interval, shift, direction)?, noise, units)?,
                mean_run(AutoPageHinkley::new(interval, shift, direction)?, noise, units)?,
            ];
            for ((least, greatest), run) in ranges.iter_mut().zip(runs) {
                let ratio = interval as f64 / run;
                (*least, *greatest) = (least.min(ratio), greatest.max(ratio));
            }
        }
        let [cusum, page_hinkley] = ranges.map(|(low, high)| format!("{low:.2} to {high:.2}"));
        let chance = (interval as f64 / noise.len() as f64).sqrt();
        table.row(&[interval.to_string(), cusum, page_hinkley, format!("{chance:.2}")])?;
    }
    table.end()
}
