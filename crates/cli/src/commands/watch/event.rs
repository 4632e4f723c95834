//! The line that is printed for an event.

use limpid_watch::Event;
use serde_json::{Value, json};

/// An event as JSON, with its keys in the order in which people read them.
pub(super) fn describe(event: &Event, line: u64, names: &[String]) -> String {
    let (kind, row, columns, rest) = match event {
        Event::Anomaly(anomaly) => {
            let score = (anomaly.score * 100.0).round() / 100.0;
            ("anomaly", anomaly.row, anomaly.columns.clone(), format!(r#""score":{score}"#))
        }
        Event::Drift(drift) => {
            let (columns, changes): (_, Vec<_>) =
                drift.moved.iter().map(|moved| (moved.column, moved.change)).unzip();
            (
                "drift",
                drift.row,
                columns,
                format!(r#""changes":{},"since":{}"#, json!(changes), drift.since),
            )
        }
    };
    let columns: Value = columns.iter().map(|&column| names[column].as_str()).collect();
    format!(r#"{{"event":"{kind}","row":{row},"line":{line},"columns":{columns},{rest}}}"#)
}
