//! What can go wrong with a table or its model.

use crate::Job;

/// A table, model or setting that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every column is an identifier, a date, free text, empty, ignored or the label.
    #[error("no column holds numbers or categories to learn from")]
    NoColumns,
    /// The table lacks columns that the model or the caller needs.
    #[error("the table has no column named {}", listed(.0))]
    MissingColumns(Vec<String>),
    /// A classifier was asked for, with no column of labels.
    #[error("a classifier needs a column of labels")]
    NoLabel,
    /// The labels are all alike, or nearly all different.
    #[error(
        "`{label}` has {classes} different labels in {rows} rows; a classifier needs from 2 to {} that repeat",
        crate::Model::MOST_CLASSES
    )]
    Classes {
        /// The column.
        label: String,
        /// Its different values.
        classes: usize,
        /// The rows that have one.
        rows: usize,
    },
    /// The number of codes is out of range.
    #[error("a row can have from 1 to {} codes, not {}", crate::Model::MOST_DIMS, .0)]
    Dims(usize),
    /// The model was trained for other jobs.
    #[error("the model was not trained to {0}")]
    Untrained(Job),
    /// The parts of a saved model do not fit each other.
    #[error("the model is damaged: its columns and its networks do not fit")]
    Damaged,
    /// A cell cannot be read.
    #[error(transparent)]
    Data(#[from] limpid_data::Error),
    /// A network cannot be built.
    #[error(transparent)]
    Network(#[from] limpid_models::Error),
    /// Training failed.
    #[error(transparent)]
    Training(#[from] limpid_runner::Error),
    /// The model file cannot be used.
    #[error(transparent)]
    Store(#[from] limpid_store::Error),
}

fn listed(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(" or "),
        more => format!("{}, and lacks {more} more", shown.join(" or ")),
    }
}
