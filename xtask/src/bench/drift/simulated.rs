//! False alarms, delay and time per value on simulated streams.

use anyhow::Result;

use super::contenders::{self, Family, Tuning};
use super::engine::{Engine, Found, Runner};
use super::streams::{AFTER, BEFORE, Noise};
use crate::bench::table::Table;

const QUIET: usize = 500_000;
const TRIALS: usize = 1000;
/// Values per false alarm, where detectors are tuned alike.
const INTERVAL: usize = 5000;
const COLUMNS: [&str; 6] =
    ["Detector", "False alarms per 100,000", "Delay       ", "Missed", "Onset error", "ns a value"];

/// The streams that every detector meets.
struct Course {
    quiet: Vec<f64>,
    trials: Vec<f64>,
}

impl Course {
    fn new(noise: Noise, shift: f64) -> Result<Self> {
        Ok(Self { quiet: noise.quiet(3, QUIET)?, trials: noise.trials(4, TRIALS, shift)? })
    }

    fn row(&self, name: &str, engine: &Engine, runner: &mut Runner) -> Result<[String; 6]> {
        let quiet = runner.run(engine, &[&self.quiet])?;
        let trials = runner.run(engine, &self.trials.chunks(BEFORE + AFTER).collect::<Vec<_>>())?;
        // A trial with a false alarm says nothing about delay.
        let firsts: Vec<Option<&Found>> = (trials.alarms.iter())
            .map(|alarms| alarms.first())
            .filter(|first| first.is_none_or(|first| first.index >= BEFORE))
            .collect();
        let delays: Vec<f64> = (firsts.iter())
            .map(|first| first.map_or(AFTER, |first| first.index + 1 - BEFORE) as f64)
            .collect();
        let missed = firsts.iter().filter(|first| first.is_none()).count();
        let mut onset_errors: Vec<usize> =
            firsts.iter().filter_map(|&first| Some(first?.onset?.abs_diff(BEFORE))).collect();
        onset_errors.sort_unstable();

        Ok([
            name.to_owned(),
            format!("{:.1}", quiet.count() as f64 * 1e5 / QUIET as f64),
            mean_and_error(&delays),
            format!("{:.0}%", 100.0 * missed as f64 / firsts.len().max(1) as f64),
            onset_errors.get(onset_errors.len() / 2).map_or(String::new(), usize::to_string),
            format!("{:.1}", quiet.seconds * 1e9 / QUIET as f64),
        ])
    }
}

fn mean_and_error(samples: &[f64]) -> String {
    if samples.len() < 2 {
        return String::new();
    }
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let scatter: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    format!("{mean:.1} ± {:.1}", (scatter / (count - 1.0) / count).sqrt())
}

fn start(title: &str, noise: Noise, shift: f64) -> Result<Table> {
    let note = format!(
        "{TRIALS} trials rise by {shift} sigma after {BEFORE} values. Delay: mean and\n\
         standard error, a miss counting as {AFTER}. Onset error: the median."
    );
    Table::start(&format!("{title}: {}, shift {shift}", noise.name()), &note, &COLUMNS)
}

pub(super) fn usual_settings(runner: &mut Runner) -> Result<()> {
    for noise in [Noise::Normal, Noise::Heavy, Noise::Errors] {
        let course = Course::new(noise, 1.0)?;
        let table = start("Usual settings", noise, 1.0)?;
        for (name, engine) in contenders::usual(noise)? {
            if runner.can_run(&engine) {
                table.row(&course.row(name, &engine, runner)?)?;
            }
        }
        table.end()?;
    }
    Ok(())
}

pub(super) fn equal_rates(runner: &mut Runner) -> Result<()> {
    use Noise::{Errors, Heavy, Normal};
    for (noise, shift) in [(Normal, 0.5), (Normal, 1.0), (Normal, 2.0), (Heavy, 1.0), (Errors, 1.0)]
    {
        let course = Course::new(noise, shift)?;
        let practice = noise.quiet(5, 1000 * INTERVAL)?;
        let table = start(&format!("Tuned to one false alarm in {INTERVAL}"), noise, shift)?;
        let mut knob = 0.0;
        for family in contenders::families(noise, shift) {
            if let Tuning::Search { low, high, values } = family.tuning {
                if !runner.can_run(&(family.make)(low)?) {
                    continue;
                }
                knob = tune(&family, (low, high), &practice[..values.min(practice.len())], runner)?;
            }
            let engine = (family.make)(knob)?;
            if runner.can_run(&engine) {
                table.row(&course.row(family.name, &engine, runner)?)?;
            }
        }
        table.end()?;
    }
    Ok(())
}

/// The knob that gives one false alarm in [`INTERVAL`], or the nearer end of its range.
fn tune(
    family: &Family,
    (mut low, mut high): (f64, f64),
    quiet: &[f64],
    runner: &mut Runner,
) -> Result<f64> {
    let wanted = quiet.len() / INTERVAL;
    for _ in 0..12 {
        let knob = (low * high).sqrt();
        let alarms = runner.run(&(family.make)(knob)?, &[quiet])?.count();
        // Any closer would be fitting chance, whose size is the root of the count.
        if alarms.abs_diff(wanted) <= wanted.isqrt() / 3 {
            return Ok(knob);
        }
        *(if alarms > wanted { &mut low } else { &mut high }) = knob;
    }
    Ok(high)
}
