//! A running second moment and its eigenvectors, which SOAP and SAOSA share.

use limpid_kernels::matrix::{Matrix, blend_product, eigen, product};
use serde::{Deserialize, Serialize};

/// A running mean of outer products, and its eigenvectors as of the latest refresh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// The square matrix of means.
    pub moment: Vec<f32>,
    /// The eigenvectors, a row each.
    pub vectors: Vec<f32>,
    /// The eigenvalue of each.
    pub values: Vec<f32>,
}

impl Basis {
    pub(crate) fn new(size: usize) -> Self {
        let vectors = (0..size * size).map(|at| f32::from(at % (size + 1) == 0)).collect();
        Self { moment: vec![0.0; size * size], vectors, values: vec![0.0; size] }
    }

    pub(crate) fn lens(&self) -> [usize; 3] {
        [self.moment.len(), self.vectors.len(), self.values.len()]
    }

    /// The matrix that takes a column into this basis.
    pub(crate) fn rotation(&self) -> Matrix<'_> {
        Matrix::new(&self.vectors, self.values.len())
    }

    /// Sets the moment to `keep` times itself plus `weight` times the outer products of `rows`.
    pub(crate) fn absorb(&mut self, keep: f32, weight: f32, rows: Matrix) {
        blend_product(&mut self.moment, keep, weight, rows.t(), rows);
    }

    /// Finds the eigenvectors anew, and returns the matrix that takes a column from the old basis
    /// to the new. If the moment is not finite the old basis stays, and the loss will tell.
    pub(crate) fn refresh(&mut self) -> Option<Vec<f32>> {
        let size = self.values.len();
        let (values, vectors) = eigen(Matrix::new(&self.moment, size))?;
        let mut change = vec![0.0; size * size];
        product(&mut change, Matrix::new(&vectors, size), self.rotation().t());
        (self.values, self.vectors) = (values, vectors);
        Some(change)
    }
}

/// Whether bases are refreshed at `step`, counting from 1. They settle as training goes on, so the
/// gaps grow: eight refreshes each time the count of steps doubles, at most `longest` steps apart.
pub(crate) fn refresh_due(step: u64, shortest: u64, longest: u64) -> bool {
    let gap = (step.next_power_of_two() / 16).clamp(shortest, longest);
    step.is_power_of_two() || step.is_multiple_of(gap)
}
