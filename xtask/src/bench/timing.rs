//! Timing a piece of work.

use anyhow::Result;
use std::time::{Duration, Instant};

/// The seconds of the fastest run of `work`, which is repeated until `enough` time has passed.
pub(super) fn fastest(enough: Duration, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let (start, mut least) = (Instant::now(), f64::INFINITY);
    while least.is_infinite() || start.elapsed() < enough {
        let run = Instant::now();
        work()?;
        least = least.min(run.elapsed().as_secs_f64());
    }
    Ok(least)
}

/// A positive `value` with three significant digits, or all of its whole ones.
pub(super) fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize)
}
