//! One way to run a detector, ours or river's, over a set of streams.

use std::time::Instant;

use anyhow::{Context, Result};
use limpid_drift::Detector;
use serde::Deserialize;
use serde_json::Value;

use super::river::River;

type Scan = dyn Fn(&[f64]) -> Result<Vec<Found>>;

/// A detector with its settings.
pub(crate) enum Engine {
    Ours(Box<Scan>),
    River { class: &'static str, settings: Value },
}

impl Engine {
    /// The whole loop is boxed, not the detector, so that its update is inlined as a user's is.
    pub(super) fn ours(fresh: impl Detector + Clone + 'static) -> Self {
        Self::Ours(Box::new(move |stream| {
            let mut detector = fresh.clone();
            let mut found = Vec::new();
            for (index, &value) in stream.iter().enumerate() {
                if let Some(alarm) = detector.update(value)? {
                    let onset = alarm.onset(index as u64).map(|onset| onset as usize);
                    found.push(Found { index, onset });
                }
            }
            Ok(found)
        }))
    }
}

#[derive(Deserialize)]
pub(crate) struct Found {
    pub(crate) index: usize,
    pub(crate) onset: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Outcome {
    /// The alarms in each stream.
    pub(super) alarms: Vec<Vec<Found>>,
    pub(super) seconds: f64,
}

impl Outcome {
    pub(super) fn count(&self) -> usize {
        self.alarms.iter().map(Vec::len).sum()
    }
}

pub(super) struct Runner {
    river: Option<River>,
}

impl Runner {
    pub(super) fn new(river: Option<River>) -> Self {
        Self { river }
    }

    pub(super) fn river_version(&self) -> Option<&str> {
        self.river.as_ref().map(River::version)
    }

    pub(super) fn can_run(&self, engine: &Engine) -> bool {
        matches!(engine, Engine::Ours(_)) || self.river.is_some()
    }

    /// Each stream meets a fresh detector.
    pub(super) fn run(&mut self, engine: &Engine, streams: &[&[f64]]) -> Result<Outcome> {
        match engine {
            Engine::Ours(scan) => {
                let start = Instant::now();
                let alarms = streams.iter().map(|stream| scan(stream)).collect::<Result<_, _>>()?;
                Ok(Outcome { alarms, seconds: start.elapsed().as_secs_f64() })
            }
            Engine::River { class, settings } => {
                self.river.as_mut().context("river is not running")?.run(class, settings, streams)
            }
        }
    }
}
