//! Scores alarms against people's labels on real series.

use std::collections::BTreeSet;

use anyhow::Result;

use super::contenders;
use super::datasets::{Datasets, PATIENCE, Series};
use super::engine::{Engine, Found, Outcome, Runner};
use super::streams::Noise;
use crate::bench::table::Table;

/// How far a location may be from its label, in TCPD's F1.
const MARGIN: usize = 5;
const COLUMNS: [&str; 7] = [
    "Detector",
    "Found",
    "Delay",
    "False alarms per 1,000",
    "ns a value",
    "F1 of alarms",
    "F1 of onsets",
];

pub(super) fn report(
    datasets: &Datasets,
    others: Vec<(&'static str, Engine)>,
    runner: &mut Runner,
) -> Result<()> {
    let mut contenders = contenders::usual(Noise::Normal)?;
    contenders.extend(others);
    contenders.retain(|(_, engine)| runner.can_run(engine));

    let note = format!(
        "{} standardised series, usual settings. An alarm is due within a labelled window.",
        datasets.nab.len()
    );
    let table = Table::start("NAB", &note, &COLUMNS[..5])?;
    for (name, engine) in &contenders {
        let outcome = run(engine, &datasets.nab, runner)?;
        table.row(&row(name, &datasets.nab, &outcome))?;
    }
    table.end()?;

    contenders.extend(Some(contenders::kswin()).filter(|(_, engine)| runner.can_run(engine)));
    contenders.push(("never alarming", Engine::Ours(Box::new(|_| Ok(Vec::new())))));
    let note = format!(
        "{} standardised series of one dimension, usual settings. An alarm is due within {PATIENCE}\n\
         values of a label. F1 is the data set's own score, with a margin of {MARGIN}.",
        datasets.tcpd.len()
    );
    let table = Table::start("TCPD", &note, &COLUMNS)?;
    for (name, engine) in &contenders {
        let outcome = run(engine, &datasets.tcpd, runner)?;
        let mean_f1 = |locate: fn(&Found) -> usize| {
            let pairs = datasets.tcpd.iter().zip(&outcome.alarms);
            let total: f64 =
                pairs.map(|(series, found)| f1(series, found.iter().map(locate))).sum();
            format!("{:.3}", total / datasets.tcpd.len() as f64)
        };
        let mut cells = row(name, &datasets.tcpd, &outcome);
        cells.push(mean_f1(|found| found.index));
        cells.push(mean_f1(|found| found.onset.unwrap_or(found.index)));
        table.row(&cells)?;
    }
    table.end()
}

fn run(engine: &Engine, series: &[Series], runner: &mut Runner) -> Result<Outcome> {
    runner.run(engine, &series.iter().map(|series| &series.values[..]).collect::<Vec<_>>())
}

fn row(name: &str, all: &[Series], outcome: &Outcome) -> Vec<String> {
    let (mut due, mut found, mut delay, mut stray, mut values) = (0, 0, 0, 0, 0);
    for (series, alarms) in all.iter().zip(&outcome.alarms) {
        let spans = || series.labels.iter().flatten();
        for span in spans() {
            due += 1;
            if let Some(first) = alarms.iter().find(|alarm| span.contains(&alarm.index)) {
                found += 1;
                delay += first.index + 1 - span.start();
            }
        }
        stray +=
            alarms.iter().filter(|alarm| !spans().any(|span| span.contains(&alarm.index))).count();
        values += series.values.len();
    }
    vec![
        name.to_owned(),
        format!("{:.0}%", 100.0 * f64::from(found) / f64::from(due.max(1))),
        if found > 0 { format!("{:.1}", delay as f64 / f64::from(found)) } else { String::new() },
        format!("{:.1}", 1e3 * stray as f64 / values as f64),
        format!("{:.1}", 1e9 * outcome.seconds / values as f64),
    ]
}

/// Van den Burg and Williams's score: precision against all annotators together, and recall
/// averaged over them. Index 0 counts as a change for everyone.
fn f1(series: &Series, locations: impl Iterator<Item = usize>) -> f64 {
    let locations: BTreeSet<usize> = locations.chain([0]).collect();
    let annotators: Vec<BTreeSet<usize>> = (series.labels.iter())
        .map(|spans| spans.iter().map(|span| *span.start()).chain([0]).collect())
        .collect();
    // Each location can answer for one label only.
    let matched = |labels: &BTreeSet<usize>| {
        let mut unused = locations.clone();
        let hits = labels.iter().filter(|&&label| {
            let nearest = unused.iter().copied().min_by_key(|at| at.abs_diff(label));
            nearest.is_some_and(|at| at.abs_diff(label) <= MARGIN && unused.remove(&at))
        });
        hits.count() as f64
    };
    let precision =
        matched(&annotators.iter().flatten().copied().collect()) / locations.len() as f64;
    let recalls = annotators.iter().map(|labels| matched(labels) / labels.len() as f64);
    let recall = recalls.sum::<f64>() / annotators.len() as f64;
    2.0 * precision * recall / (precision + recall)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f1_uses_each_location_once_and_averages_recall() {
        let series =
            Series { values: Vec::new(), labels: vec![vec![50..=70], vec![52..=72, 90..=110]] };
        // Of 0, 51 and 200, two match a label. The annotators' recalls are 2/2 and 2/3.
        let (precision, recall) = (2.0 / 3.0, 5.0 / 6.0);
        let expected = 2.0 * precision * recall / (precision + recall);
        assert!((f1(&series, [51, 200].into_iter()) - expected).abs() < 1e-12);
    }
}
