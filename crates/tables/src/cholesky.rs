//! Solving with small positive definite matrices, thousands of times a second.

/// The lower triangle `L` of a matrix `L Lᵀ`. `faer` costs more to call than these sizes take.
pub(crate) struct Cholesky {
    size: usize,
    lower: Vec<f64>,
}

impl Cholesky {
    pub(crate) fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut lower = vec![0.0; size * size];
        for i in 0..size {
            for j in 0..=i {
                let rest = entry(i, j) - dot(&lower[i * size..][..j], &lower[j * size..][..j]);
                lower[i * size + j] =
                    if i == j { rest.max(1e-12).sqrt() } else { rest / lower[j * size + j] };
            }
        }
        Self { size, lower }
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        2.0 * self.lower.iter().step_by(self.size + 1).map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// Replaces `values` by the matrix's inverse times them.
    pub(crate) fn solve(&self, values: &mut [f64]) {
        let row = |i: usize| &self.lower[i * self.size..][..=i];
        for i in 0..self.size {
            values[i] = (values[i] - dot(&row(i)[..i], &values[..i])) / row(i)[i];
        }
        for i in (0..self.size).rev() {
            values[i] /= row(i)[i];
            let solved = values[i];
            add_scaled(&mut values[..i], -solved, row(i));
        }
    }

    pub(crate) fn inverse(&self) -> Vec<f64> {
        let mut inverse = identity(self.size);
        inverse.chunks_mut(self.size.max(1)).for_each(|row| self.solve(row));
        inverse
    }
}

pub(crate) fn identity(size: usize) -> Vec<f64> {
    (0..size * size).map(|at| f64::from(at % (size + 1) == 0)).collect()
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn add_scaled(sum: &mut [f64], factor: f64, addend: &[f64]) {
    sum.iter_mut().zip(addend).for_each(|(sum, value)| *sum += factor * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_inverts_and_gives_the_determinant() {
        let matrix = [[4.0, 2.0, 0.0], [2.0, 5.0, 3.0], [0.0, 3.0, 6.0]];
        let factor = Cholesky::new(3, |i, j| matrix[i][j]);
        assert!((factor.log_determinant() - 60_f64.ln()).abs() < 1e-12);
        let adjugate = [21.0, -12.0, 6.0, -12.0, 24.0, -12.0, 6.0, -12.0, 16.0];
        assert!(factor.inverse().iter().zip(adjugate).all(|(a, b)| (60.0 * a - b).abs() < 1e-9));
    }
}
