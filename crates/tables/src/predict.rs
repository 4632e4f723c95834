//! Running networks over many rows, in bounded memory.

use crate::blueprint::Networks;
use crate::grid::Grid;
use crate::layout::{Detail, Layout};
use crate::schema::Column;
use limpid_models::{Architecture, Engine, Error, Network, Shape};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// One job's networks, and how they read a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    pub detail: Detail,
    /// A model file keeps these as tensors.
    #[serde(skip)]
    pub networks: Vec<Network>,
}

impl Ensemble {
    /// What the networks give, if they can read `columns`.
    pub(crate) fn architecture(&self, columns: &[Column]) -> Option<&Architecture> {
        let first = self.networks.first()?.architecture();
        let alike = self.networks.iter().all(|network| network.architecture() == first);
        let reads = self.detail.fits(columns)
            && first.input() == Shape::flat(Layout::new(columns, &self.detail).inputs);
        (alike && reads).then_some(first)
    }

    /// Whether the networks both read and predict `columns`.
    pub(crate) fn gives_cells(&self, columns: &[Column]) -> bool {
        let loss = self.architecture(columns).and_then(Architecture::mixed_loss);
        loss.is_some_and(|loss| *loss == Layout::new(columns, &self.detail).loss)
    }

    pub(crate) fn blueprint(&self, columns: &[Column]) -> Networks<'_> {
        Networks { inputs: Layout::new(columns, &self.detail).blueprint(), members: &self.networks }
    }

    /// Maps each row's outputs, with no cell hidden, through `finish`.
    pub(crate) fn map<T: Send>(
        &self,
        columns: &[Column],
        grid: &Grid,
        finish: impl Fn(&[f32]) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let (layout, rows) = (&Layout::new(columns, &self.detail), Vec::from_iter(0..grid.rows()));
        let predictor = Predictor { layout, networks: &self.networks };
        predictor.map(grid, &rows, View::Whole, |_, outputs| finish(outputs))
    }
}

/// Networks of one architecture, whose outputs are averaged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predictor<'a> {
    pub layout: &'a Layout,
    pub networks: &'a [Network],
}

/// Which cells the networks see.
#[derive(Clone, Copy, Debug)]
pub(crate) enum View {
    /// All of them.
    Whole,
    /// Each column's outputs come from a pass in which it was hidden, with the rest of its group.
    /// Each network cuts the columns into this many groups in a way of its own.
    Others(usize),
}

impl Predictor<'_> {
    /// Maps each of `rows`, with its outputs, through `finish`.
    pub(crate) fn map<T: Send>(
        &self,
        grid: &Grid,
        rows: &[usize],
        view: View,
        finish: impl Fn(usize, &[f32]) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let architecture = self.networks[0].architecture();
        let (reads, gives) = (self.layout.inputs, architecture.output().values());
        let length = ((1 << 17) / reads.max(gives)).clamp(8, 128) / 8 * 8;
        let groups: Vec<_> =
            (0..self.networks.len()).map(|member| self.groups(view, member)).collect();
        let passes = match view {
            View::Whole => 1,
            View::Others(groups) => groups.min(grid.width()),
        };
        // A short block is padded, so that a row's result does not depend on the rows beside it.
        let start = || (Engine::new(architecture), vec![0.0; length * reads]);
        let block = |(engine, inputs): &mut (Engine, Vec<f32>), rows: &[usize]| {
            let mut means = vec![0.0; rows.len() * gives];
            for (member, (network, groups)) in self.networks.iter().zip(&groups).enumerate() {
                for pass in 0..passes {
                    let hidden = |at: usize| groups.get(at) == Some(&pass);
                    if member == 0 || !groups.is_empty() {
                        for (&row, inputs) in rows.iter().zip(inputs.chunks_mut(reads)) {
                            let cells = grid.row(row);
                            self.layout.write_inputs(inputs, |at, _| {
                                if hidden(at) { f32::NAN } else { cells[at] }
                            });
                        }
                    }
                    let mut outputs = engine.outputs(network, inputs)?;
                    let wanted: Vec<_> = match view {
                        View::Whole => (0..gives).collect(),
                        View::Others(_) => (self.layout.fields.iter().enumerate())
                            .filter(|(at, _)| hidden(*at))
                            .flat_map(|(_, field)| field.outputs.clone())
                            .collect(),
                    };
                    for (means, outputs) in means.chunks_mut(gives).zip(outputs.chunks_mut(gives)) {
                        architecture.mixed_loss().inspect(|loss| loss.activate(outputs));
                        wanted
                            .iter()
                            .for_each(|&at| means[at] += outputs[at] / self.networks.len() as f32);
                    }
                }
            }
            let results = rows.iter().zip(means.chunks(gives));
            Ok(results.map(|(&row, outputs)| finish(row, outputs)).collect())
        };
        let blocks: Result<Vec<Vec<T>>, Error> =
            rows.par_chunks(length).map_init(start, block).collect();
        Ok(blocks?.into_iter().flatten().collect())
    }

    /// Each column's group. Neighbours, which tend to be alike, fall in different ones.
    pub(crate) fn groups(&self, view: View, member: usize) -> Vec<usize> {
        let (View::Others(groups), width) = (view, self.layout.fields.len()) else {
            return Vec::new();
        };
        // A hash of our own, since saved models depend on it.
        let turn = |run: usize| {
            ((run * 64 + member + 1) as u64)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                .rotate_left(29)
                .wrapping_mul(0xBF58_476D_1CE4_E5B9)
                >> 40
        };
        (0..width).map(|at| (at + turn(at / groups) as usize) % groups.min(width)).collect()
    }
}
