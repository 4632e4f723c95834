//! Codes for rows: the narrow middle layer of a denoising auto-encoder.

use super::{Job, Study, largest};
use crate::grid::Grid;
use crate::lesson::{Corruption, Course, Goal, Lesson};
use crate::plan::{Head, Plan};
use crate::predict::{Ensemble, Predictor, View};
use crate::schema::Column;
use crate::{Error, Model, Training};
use limpid_kernels::matrix::{Matrix, eigenvectors, product};
use limpid_models::Network;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoder {
    pub ensemble: Ensemble,
}

impl Encoder {
    pub(crate) fn train(study: &Study, training: &mut Training) -> Result<Self, Error> {
        let dims = training.dims.unwrap_or(study.columns.len().div_ceil(2).min(16));
        if !(1..=Model::MOST_DIMS).contains(&dims) {
            return Err(Error::Dims(dims));
        }
        let plan = Plan::new(Job::Encode, Head::Codes(dims), study, training.hidden.as_deref())?;
        let (grid, layout) = (study.grid, &plan.layout);
        let corruption = Corruption { hidden: [0.0, 0.3], jitter: 0.1 };
        let lesson = Lesson { grid, layout, goal: Goal::Whole, corruption };
        let whole = training.run(&plan, &[Course { lesson, rows: study.rows.clone() }], 1.0)?;
        let mut networks = vec![whole[0].encoder(plan.architecture.layers().len() / 2)?];
        let predictor = Predictor { layout, networks: &networks };
        let codes =
            predictor.map(grid, study.sample(1 << 13), View::Whole, |_, codes| codes.to_vec())?;
        turn_to_principal_axes(&mut networks[0], codes.concat(), dims);
        Ok(Self { ensemble: Ensemble { detail: plan.detail, networks } })
    }

    pub(crate) fn fits(&self, columns: &[Column]) -> bool {
        self.ensemble.architecture(columns).is_some()
    }

    fn dims(&self) -> usize {
        self.ensemble.networks[0].architecture().output().values()
    }

    pub(crate) fn encode(&self, columns: &[Column], grid: &Grid) -> Result<Codes, Error> {
        let codes = self.ensemble.map(columns, grid, <[f32]>::to_vec)?;
        Ok(Codes { values: codes.into_iter().flatten().collect(), dims: self.dims() })
    }
}

/// Changes the last layer of `encoder`, which gave `codes`, so that its codes are centred and
/// uncorrelated, the widest first, with a mean variance of 1. Distances keep their proportions.
fn turn_to_principal_axes(encoder: &mut Network, mut codes: Vec<f32>, dims: usize) {
    let count = (codes.len() / dims) as f32;
    let centre: Vec<_> =
        (0..dims).map(|at| codes.iter().skip(at).step_by(dims).sum::<f32>() / count).collect();
    codes.iter_mut().zip(centre.iter().cycle()).for_each(|(code, centre)| *code -= centre);
    let (centred, mut scatter) = (Matrix::new(&codes, dims), vec![0.0; dims * dims]);
    product(&mut scatter, centred.t(), centred);
    let Some(axes) = eigenvectors(Matrix::new(&scatter, dims)) else { return };
    let variance = scatter.iter().step_by(dims + 1).sum::<f32>() / count / dims as f32;
    let gain = if variance > 1e-9 { variance.sqrt().recip() } else { 1.0 };
    // The axes come with the narrowest first, and with either sign.
    let upright = |axis: &[f32]| {
        let gain = gain.copysign(axis[largest(axis.iter().map(|entry| entry.abs()))]);
        axis.iter().map(|entry| entry * gain).collect::<Vec<_>>()
    };
    let axes: Vec<_> = axes.chunks(dims).rev().flat_map(upright).collect();

    let size = encoder.architecture().layers().last().map_or(0, |layer| layer.parameter_count());
    let first = encoder.parameters().len() - size;
    let mut matrix = encoder.parameters()[first..].to_vec();
    matrix[size - dims..].iter_mut().zip(&centre).for_each(|(bias, centre)| *bias -= centre);
    product(
        &mut encoder.parameters_mut()[first..],
        Matrix::new(&matrix, dims),
        Matrix::new(&axes, dims).t(),
    );
}

/// A few numbers for each row. Over the training rows they are centred and uncorrelated, and the
/// first vary most.
#[derive(Clone, Debug, PartialEq)]
pub struct Codes {
    /// Each row's codes in turn.
    pub values: Vec<f32>,
    /// The number of codes in a row.
    pub dims: usize,
}
