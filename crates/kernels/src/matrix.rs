//! Products and eigenvectors of row-major matrices, on `faer`.

use faer::{Accum, MatMut, MatRef, Par, Side};

/// The multiplications from which a product is worth sharing between two threads, and from which a
/// share is cut again. Each cut packs one operand twice.
const SHARED_WORK: usize = 1 << 21;
const BLOCK_WORK: usize = 1 << 23;

/// A borrowed matrix.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a>(MatRef<'a, f32>);

impl<'a> Matrix<'a> {
    /// Views `values` as rows of `columns` values.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self(MatRef::from_row_major_slice(values, values.len() / columns, columns))
    }

    /// The transpose, without a copy.
    pub fn t(self) -> Self {
        Self(self.0.transpose())
    }
}

/// Sets `out` to `a b`.
pub fn product(out: &mut [f32], a: Matrix, b: Matrix) {
    multiply_into(out, Accum::Replace, 1.0, a, b);
}

/// Sets `out` to `keep * out + factor * a b`.
pub fn blend_product(out: &mut [f32], keep: f32, factor: f32, a: Matrix, b: Matrix) {
    out.iter_mut().for_each(|value| *value *= keep);
    multiply_into(out, Accum::Add, factor, a, b);
}

fn multiply_into(out: &mut [f32], accum: Accum, factor: f32, a: Matrix, b: Matrix) {
    let out = MatMut::from_row_major_slice_mut(out, a.0.nrows(), b.0.ncols());
    multiply(out, accum, factor, a.0, b.0, SHARED_WORK);
}

/// Halves the output until the blocks are small. The cuts depend on the shape alone, so the
/// number of threads cannot change the rounding.
fn multiply(
    out: MatMut<f32>,
    accum: Accum,
    factor: f32,
    a: MatRef<f32>,
    b: MatRef<f32>,
    most: usize,
) {
    let (rows, columns) = out.shape();
    if rows * columns * a.ncols() <= most || rows.max(columns) < 128 {
        faer::linalg::matmul::matmul(out, accum, a, b, factor, Par::Seq);
    } else if rows > columns {
        let cut = (rows / 2).next_multiple_of(8);
        let ((top, bottom), (a_top, a_bottom)) = (out.split_at_row_mut(cut), a.split_at_row(cut));
        rayon::join(
            || multiply(top, accum, factor, a_top, b, BLOCK_WORK),
            || multiply(bottom, accum, factor, a_bottom, b, BLOCK_WORK),
        );
    } else {
        let cut = (columns / 2).next_multiple_of(16);
        let ((left, right), (b_left, b_right)) = (out.split_at_col_mut(cut), b.split_at_col(cut));
        rayon::join(
            || multiply(left, accum, factor, a, b_left, BLOCK_WORK),
            || multiply(right, accum, factor, a, b_right, BLOCK_WORK),
        );
    }
}

/// The eigenvectors of a symmetric matrix, a row each. `None` if the matrix is not finite or the
/// iteration fails.
pub fn eigenvectors(symmetric: Matrix) -> Option<Vec<f32>> {
    if !symmetric.0.is_all_finite() {
        return None;
    }
    // The solver's tolerances suit entries near 1.
    let scale = symmetric.0.norm_max().max(f32::MIN_POSITIVE);
    let size = symmetric.0.nrows();
    let scaled = faer::Mat::from_fn(size, size, |i, j| symmetric.0[(j, i)] / scale);
    let found = scaled.self_adjoint_eigen(Side::Lower).ok()?;
    let vectors: Vec<f32> =
        found.U().col_iter().flat_map(|vector| vector.iter().copied()).collect();
    vectors.iter().all(|x| x.is_finite()).then_some(vectors)
}

/// The inverse of a symmetric matrix with `ridge` added to its diagonal. `None` unless that sum is
/// finite and positive definite.
pub fn ridge_inverse(symmetric: Matrix, ridge: f32) -> Option<Vec<f32>> {
    use faer::linalg::solvers::DenseSolveCore;
    let size = symmetric.0.nrows();
    // Dividing by the ridge keeps the factors within range, whatever the matrix's scale.
    let sum =
        faer::Mat::from_fn(size, size, |i, j| symmetric.0[(j, i)] / ridge + f32::from(i == j));
    let inverse = sum.llt(Side::Lower).ok()?.inverse();
    let values: Vec<f32> =
        inverse.col_iter().flat_map(|column| column.iter().map(|value| value / ridge)).collect();
    values.iter().all(|x| x.is_finite()).then_some(values)
}
