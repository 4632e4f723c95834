//! Reads the Turing Change Point Dataset and the Numenta Anomaly Benchmark.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A TCPD change counts as found by an alarm within this many values after it.
pub(super) const PATIENCE: usize = 20;

pub(super) struct Datasets {
    pub(super) tcpd: Vec<Series>,
    pub(super) nab: Vec<Series>,
}

pub(super) struct Series {
    /// Scaled to a mean of 0 and a variance of 1, for the detectors that depend on units.
    pub(super) values: Vec<f64>,
    /// For each annotator, the spans in which an alarm is due.
    pub(super) labels: Vec<Vec<RangeInclusive<usize>>>,
}

impl Series {
    fn new(mut values: Vec<f64>, labels: Vec<Vec<RangeInclusive<usize>>>) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        let scale = if variance > 0.0 { variance.sqrt() } else { 1.0 };
        values.iter_mut().for_each(|value| *value = (*value - mean) / scale);
        Self { values, labels }
    }
}

pub(super) fn load(folder: &Path) -> Result<Datasets> {
    Ok(Datasets { tcpd: tcpd(&folder.join("tcpd"))?, nab: nab(&folder.join("nab"))? })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The series of one dimension. The annotations also list series that may not be redistributed.
fn tcpd(folder: &Path) -> Result<Vec<Series>> {
    #[derive(Deserialize)]
    struct File {
        series: Vec<Dimension>,
    }
    #[derive(Deserialize)]
    struct Dimension {
        raw: Vec<Option<f64>>,
    }

    let annotations: BTreeMap<String, BTreeMap<String, Vec<usize>>> =
        read_json(&folder.join("annotations.json"))?;
    let mut all = Vec::new();
    for (name, annotators) in annotations {
        let path = folder.join("series").join(name + ".json");
        if !path.exists() {
            continue;
        }
        if let [Dimension { raw }] = &read_json::<File>(&path)?.series[..] {
            // A gap repeats the value before it, since NaN would silence river for good.
            let mut last = raw.iter().flatten().next().copied().unwrap_or_default();
            let values = raw.iter().map(|value| {
                last = value.unwrap_or(last);
                last
            });
            let spans = |changes: Vec<usize>| {
                changes.into_iter().map(|at| at..=at.saturating_add(PATIENCE)).collect()
            };
            all.push(Series::new(values.collect(), annotators.into_values().map(spans).collect()));
        }
    }
    ensure!(!all.is_empty(), "no series in {}", folder.join("series").display());
    Ok(all)
}

fn nab(folder: &Path) -> Result<Vec<Series>> {
    let windows: BTreeMap<String, Vec<[String; 2]>> =
        read_json(&folder.join("combined_windows.json"))?;
    ensure!(!windows.is_empty(), "no series in {}", folder.display());
    let series = |(name, windows): (String, Vec<[String; 2]>)| {
        let path = folder.join(name);
        let read = || csv::Reader::from_path(&path)?.deserialize().collect::<csv::Result<_>>();
        let rows: Vec<(String, f64)> =
            read().with_context(|| format!("cannot read {}", path.display()))?;
        // Times sort as text, once the labels' fractions of a second are dropped.
        let row_at = |time: &str| {
            let time = time.split_once('.').map_or(time, |(whole, _)| whole);
            rows.iter().take_while(|(stamp, _)| stamp.as_str() < time).count()
        };
        let spans = windows.iter().map(|[start, end]| row_at(start)..=row_at(end)).collect();
        Ok(Series::new(rows.iter().map(|&(_, value)| value).collect(), vec![spans]))
    };
    windows.into_iter().map(series).collect()
}
