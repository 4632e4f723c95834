//! A running second moment and its eigenvectors.

use limpid_kernels::matrix::{Matrix, blend_product, eigenvectors, product};
use serde::{Deserialize, Serialize};

/// A running mean of outer products, and its eigenvectors as of the latest refresh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// The square matrix of means.
    pub moment: Vec<f32>,
    /// The eigenvectors, a row each.
    pub vectors: Vec<f32>,
}

impl Basis {
    pub(crate) fn new(size: usize) -> Self {
        let vectors = (0..size * size).map(|at| f32::from(at % (size + 1) == 0)).collect();
        Self { moment: vec![0.0; size * size], vectors }
    }

    pub(crate) fn size(&self) -> usize {
        self.vectors.len().isqrt()
    }

    pub(crate) fn lens(&self) -> [usize; 2] {
        [self.moment.len(), self.vectors.len()]
    }

    /// The matrix that takes a column into this basis.
    pub(crate) fn rotation(&self) -> Matrix<'_> {
        Matrix::new(&self.vectors, self.size())
    }

    /// Sets the moment to `keep` times itself plus `weight` times the outer products of `rows`.
    pub(crate) fn absorb(&mut self, keep: f32, weight: f32, rows: Matrix) {
        blend_product(&mut self.moment, keep, weight, rows.t(), rows);
    }

    /// Finds the eigenvectors anew, and returns the matrix that takes a column from the old basis
    /// to the new. If the moment is not finite the old basis stays, and the loss will tell.
    pub(crate) fn refresh(&mut self) -> Option<Vec<f32>> {
        let size = self.size();
        let vectors = eigenvectors(Matrix::new(&self.moment, size))?;
        let mut change = vec![0.0; size * size];
        product(&mut change, Matrix::new(&vectors, size), self.rotation().t());
        self.vectors = vectors;
        Some(change)
    }
}
