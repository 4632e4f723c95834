//! What a watcher reports. Rows count from 1, and columns from 0.

use serde::{Deserialize, Serialize};

/// Something that happened in the stream.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A row is far from all that came before it.
    Anomaly(Anomaly),
    /// The stream has changed and stayed changed. From here on, that is the new normal.
    Drift(Drift),
}

/// An odd row. Of a run of them, only the first is reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Anomaly {
    /// The row.
    pub row: u64,
    /// The columns that make it odd, in rising order.
    pub columns: Vec<usize>,
    /// How far out it lies, where 1 is the limit of the usual. It is at most 1,000.
    pub score: f64,
}

/// A lasting change.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    /// The row at which it was certain.
    pub row: u64,
    /// An estimate of the first changed row.
    pub since: u64,
    /// The columns that changed, in rising order.
    pub moved: Vec<Moved>,
}

/// A column that changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moved {
    /// The column.
    pub column: usize,
    /// What happened to it.
    pub change: Change,
}

/// The way that a column changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// Its level went up.
    Rise,
    /// Its level went down.
    Fall,
    /// It varies more.
    Wider,
    /// It varies less.
    Narrower,
    /// It goes with the other columns in a new way.
    Relation,
}
