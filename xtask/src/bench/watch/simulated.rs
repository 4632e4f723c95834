//! What the watcher reports on streams whose truth is known.

use super::streams::{Change, Kind, Stream, TOUCHED};
use crate::bench::table::Table;
use anyhow::Result;
use limpid_watch::{Event, Watcher};
use rayon::prelude::*;
use std::ops::Range;

const QUIET_ROWS: u64 = 25_000;
const YOUNG_ROWS: u64 = 5000;
/// Rows after a change, and those of them in which it is due.
const AFTER: u64 = 1500;
const DUE: u64 = 200;

/// The events of each seed's stream, in which `change` holds for the rows in `during`.
fn trials(
    seeds: &Range<u64>,
    (kind, columns): (Kind, usize),
    rows: u64,
    change: Option<(Change, Range<u64>)>,
) -> Result<Vec<Vec<Event>>> {
    let trial = |seed| {
        let (mut stream, mut watcher) = (Stream::new(kind, columns, seed), Watcher::new(columns)?);
        let mut events = Vec::new();
        for row in 1..=rows {
            let change = change.as_ref().filter(|(_, during)| during.contains(&row));
            events.extend(watcher.push(&stream.row(change.map(|(change, _)| *change)))?);
        }
        Ok(events)
    };
    seeds.clone().into_par_iter().map(trial).collect()
}

fn is_drift(event: &&Event) -> bool {
    matches!(event, Event::Drift(_))
}

fn row(event: &Event) -> u64 {
    match event {
        Event::Anomaly(anomaly) => anomaly.row,
        Event::Drift(drift) => drift.row,
    }
}

/// Whether the event names the touched columns, and no others.
fn names_rightly(event: &Event, columns: usize) -> bool {
    let touched = TOUCHED.into_iter().filter(|&column| column < columns);
    match event {
        Event::Anomaly(anomaly) => anomaly.columns.iter().copied().eq(touched),
        Event::Drift(drift) => drift.moved.iter().map(|moved| moved.column).eq(touched),
    }
}

pub(super) fn quiet_streams(seeds: &Range<u64>) -> Result<()> {
    use Kind::*;
    let count = seeds.end - seeds.start;
    let note = format!(
        "Events in 100,000 rows, over {count} streams of {QUIET_ROWS} rows with 30 columns or 1. In brackets,\n\
         the same after row {YOUNG_ROWS}."
    );
    let heads = ["Columns", "Drifts, 30", "Anomalies, 30", "Drifts, 1", "Anomalies, 1"];
    let table = Table::start("Streams that do not change", &note, &heads)?;
    for kind in [
        Independent,
        Factors(5),
        Triples,
        Gaps,
        Heavy,
        LogNormal,
        Flags,
        Memory(0.5),
        Memory(0.9),
        Seasonal,
        RandomWalk,
    ] {
        let mut cells = vec![kind.name()];
        for columns in [30, 1] {
            let events = trials(seeds, (kind, columns), QUIET_ROWS, None)?.concat();
            let rate = |drifts: bool, from: u64| {
                let counted =
                    events.iter().filter(|event| is_drift(event) == drifts && row(event) > from);
                1e5 * counted.count() as f64 / (count * (QUIET_ROWS - from)) as f64
            };
            cells.extend(
                [true, false].map(|drifts| {
                    format!("{:.1} ({:.1})", rate(drifts, 0), rate(drifts, YOUNG_ROWS))
                }),
            );
        }
        table.row(&cells)?;
    }
    table.end()
}

pub(super) fn changes(seeds: &Range<u64>) -> Result<()> {
    use {Change::*, Kind::*};
    let note = format!(
        "Three of 30 columns change, or the only one. Found: a drift within {DUE} rows. Named: it names\n\
         just those columns. Delay: median and longest. Drifts and anomalies: the mean in {AFTER} rows."
    );
    let heads = [
        "Stream and change",
        "Columns",
        "After row",
        "Found",
        "Named",
        "Delay    ",
        "Drifts",
        "Anomalies",
    ];
    let table = Table::start("Changes", &note, &heads)?;
    let one = Shift(1.0);
    for (kind, columns, start, change) in [
        (Independent, 30, 3000, one),
        (Independent, 30, 300, one),
        (Factors(5), 30, 3000, one),
        (Factors(5), 30, 300, one),
        (Factors(1), 30, 3000, one),
        (Triples, 30, 3000, one),
        (Gaps, 30, 3000, one),
        (Heavy, 30, 3000, one),
        (LogNormal, 30, 3000, one),
        (Memory(0.5), 30, 3000, one),
        (Memory(0.7), 30, 3000, one),
        (Memory(0.9), 30, 3000, one),
        (Memory(0.9), 30, 3000, Shift(3.0)),
        (Seasonal, 30, 3000, Shift(3.0)),
        (Independent, 30, 3000, Shift(0.5)),
        (Factors(5), 30, 3000, Shift(10.0)),
        (Independent, 30, 3000, Spread(2.0)),
        (Factors(5), 30, 3000, Spread(2.0)),
        (Independent, 30, 3000, Spread(0.5)),
        (Factors(5), 30, 3000, Part),
        (Gaps, 30, 3000, Part),
        (Independent, 30, 3000, Join),
        (Independent, 1, 3000, one),
        (Independent, 1, 100, Shift(3.0)),
    ] {
        let trials =
            trials(seeds, (kind, columns), start + AFTER, Some((change, start + 1..u64::MAX)))?;
        let firsts: Vec<_> = (trials.iter())
            .filter_map(|events| events.iter().filter(is_drift).find(|drift| row(drift) > start))
            .collect();
        let mut delays: Vec<_> = firsts.iter().map(|drift| row(drift) - start).collect();
        delays.sort_unstable();
        let later = || trials.iter().flatten().filter(|event| row(event) > start);
        let mean = |count: usize| count as f64 / trials.len() as f64;
        let drifts = later().filter(is_drift).count();
        table.row(&[
            format!("{}: {}", kind.name(), change.name()),
            columns.to_string(),
            start.to_string(),
            format!("{:.0}%", 100.0 * mean(delays.iter().filter(|&&delay| delay <= DUE).count())),
            format!(
                "{:.0}%",
                100.0 * mean(firsts.iter().filter(|drift| names_rightly(drift, columns)).count())
            ),
            delays.last().map_or(String::new(), |longest| {
                format!("{}, {longest}", delays[delays.len() / 2])
            }),
            format!("{:.2}", mean(drifts)),
            format!("{:.2}", mean(later().count() - drifts)),
        ])?;
    }
    table.end()
}

pub(super) fn spikes(seeds: &Range<u64>) -> Result<()> {
    use {Change::*, Kind::*};
    const AT: u64 = 3000;
    let note =
        format!("Three of 30 columns change in row {AT} alone. Found: an anomaly in that row.");
    let table = Table::start(
        "Odd rows",
        &note,
        &["Stream and change", "Found", "Named", "Drifts after it"],
    )?;
    for (kind, change) in [
        (Independent, Shift(6.0)),
        (Independent, Shift(10.0)),
        (Factors(5), Shift(3.0)),
        (Memory(0.9), Shift(4.0)),
        (Heavy, Shift(10.0)),
        (Heavy, Shift(100.0)),
    ] {
        let trials = trials(seeds, (kind, 30), AT + DUE, Some((change, AT..AT + 1)))?;
        let found = || trials.iter().flatten().filter(|event| !is_drift(event) && row(event) == AT);
        let share = |count: usize| format!("{:.0}%", 100.0 * count as f64 / trials.len() as f64);
        table.row(&[
            format!("{}: {}", kind.name(), change.name()),
            share(found().count()),
            share(found().filter(|anomaly| names_rightly(anomaly, 30)).count()),
            trials
                .iter()
                .flatten()
                .filter(is_drift)
                .filter(|drift| row(drift) >= AT)
                .count()
                .to_string(),
        ])?;
    }
    table.end()
}
