//! The data sets of the two papers, split and scaled for the experiments.

mod mnist;
mod prepare;
mod tables;

pub(crate) use mnist::{Digits, mnist};
pub(crate) use tables::find_tables;

use limpid_data::Labelled;

/// A labelled data set, with values from 0 to 1.
pub(crate) struct Dataset {
    pub name: String,
    /// What a reader of the report must know of its origin and its split.
    pub note: String,
    pub train: Labelled,
    /// What baselines choose their rates on.
    pub validation: Labelled,
    pub test: Labelled,
}

impl Dataset {
    /// A rare class may be missing from the training rows.
    pub(crate) fn classes(&self) -> usize {
        self.train.classes().max(self.validation.classes()).max(self.test.classes())
    }
}
