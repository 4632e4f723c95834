//! The values that a column of categories takes.

use limpid_data::table::Categories;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A column's categories, the commonest first, with how often each occurred.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Levels(Vec<(String, u64)>);

impl Levels {
    /// `None` if there are only gaps.
    pub(crate) fn of(Categories { names, codes }: &Categories) -> Option<Self> {
        let mut levels: Vec<_> = names.iter().map(|name| (name.clone(), 0)).collect();
        codes.iter().flatten().for_each(|&code| levels[code as usize].1 += 1);
        levels.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        (!levels.is_empty()).then_some(Self(levels))
    }

    /// Whether levels from a file can be used.
    pub(crate) fn is_sound(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|level| (1..1 << 40).contains(&level.1))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn name(&self, level: usize) -> &str {
        &self.0[level].0
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.iter().map(|level| level.0.as_str()).collect()
    }

    /// The level of each of `names`, if it occurred.
    pub(crate) fn find(&self, names: &[String]) -> Vec<Option<usize>> {
        let known: HashMap<_, _> = self.0.iter().map(|level| &level.0).zip(0..).collect();
        names.iter().map(|name| known.get(name).copied()).collect()
    }

    /// Each row's level: NaN for a gap, and infinity for a category that never occurred.
    pub(crate) fn cells(&self, categories: &Categories) -> impl Iterator<Item = f32> {
        let levels = self.find(&categories.names);
        let cell = move |code: u32| levels[code as usize].map_or(f32::INFINITY, |at| at as f32);
        categories.codes.iter().map(move |code| code.map_or(f32::NAN, &cell))
    }

    /// The number of cells that were counted.
    pub(crate) fn total(&self) -> f32 {
        self.0.iter().map(|level| level.1 as f64).sum::<f64>() as f32
    }

    /// Each level's share of the cells.
    pub(crate) fn shares(&self) -> Vec<f32> {
        let total = self.total();
        self.0.iter().map(|level| level.1 as f32 / total).collect()
    }
}
