//! A mixture of normal distributions over a row's numbers: a second opinion on their gaps.
//!
//! A network must learn a rule for each pattern of gaps, where a covariance gives them all at
//! once. That counts when rows are few, or when columns follow each other closely.

use crate::cholesky::{Cholesky, add_scaled, dot, identity};
use serde::{Deserialize, Serialize};

/// Passes of expectation and maximisation.
pub(crate) const PASSES: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mixture(Vec<Component>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Component {
    /// The logarithm of its weight times its density at its mean, but for a constant.
    peak: f64,
    mean: Vec<f64>,
    /// The inverse of its covariance.
    precision: Vec<f64>,
}

/// What one component makes of a row.
struct Guess {
    /// The probability that the row is from this component; at first, a logarithm.
    weight: f64,
    /// The row less the mean, with the expected values in its gaps.
    offsets: Vec<f64>,
    /// The precision of the gaps, given the rest.
    gaps: Cholesky,
}

/// What covariances are drawn towards, with the strength of so many rows.
struct Prior {
    covariance: Vec<f64>,
    rows: f64,
}

impl Mixture {
    /// Fits `count` components to `rows` of scaled numbers, which are in a random order.
    pub(crate) fn fit(rows: &[Vec<f64>], count: usize) -> Self {
        let size = rows[0].len();
        let round = |mean| Component { peak: 0.0, mean, precision: identity(size) };
        let improve = |start: Self, prior: Prior| {
            (0..PASSES).fold(start, |mixture, _| mixture.improved(rows, &prior))
        };
        let single = improve(
            Self(vec![round(vec![0.0; size])]),
            Prior { covariance: identity(size), rows: 1.0 },
        );
        if count == 1 {
            return single;
        }
        // A component is taken to be like the whole, but narrower and less tilted.
        let whole = Cholesky::new(size, |i, j| single.0[0].precision[i * size + j]).inverse();
        let covariance = whole
            .iter()
            .zip(identity(size))
            .map(|(entry, one)| entry * (0.35 + 0.15 * one))
            .collect();
        let seeds = rows.iter().take(count).map(|row| round(single.complete(row)));
        improve(Self(seeds.collect()), Prior { covariance, rows: 8.0 })
    }

    /// Whether a mixture from a file is of `size` numbers.
    pub(crate) fn fits(&self, size: usize) -> bool {
        let fits =
            |part: &Component| part.mean.len() == size && part.precision.len() == size * size;
        size > 0 && !self.0.is_empty() && self.0.iter().all(fits)
    }

    /// `row`, with its expected value in each gap.
    pub(crate) fn complete(&self, row: &[f64]) -> Vec<f64> {
        let mut complete = vec![0.0; row.len()];
        for (guess, component) in self.guesses(row, &gaps_of(row)).iter().zip(&self.0) {
            add_scaled(&mut complete, guess.weight, &component.mean);
            add_scaled(&mut complete, guess.weight, &guess.offsets);
        }
        complete
    }

    fn guesses(&self, row: &[f64], gaps: &[usize]) -> Vec<Guess> {
        let mut guesses: Vec<_> =
            self.0.iter().map(|component| component.guess(row, gaps)).collect();
        let top = guesses.iter().map(|guess| guess.weight).fold(f64::MIN, f64::max);
        guesses.iter_mut().for_each(|guess| guess.weight = (guess.weight - top).exp());
        let total: f64 = guesses.iter().map(|guess| guess.weight).sum();
        guesses.iter_mut().for_each(|guess| guess.weight /= total);
        guesses
    }

    fn improved(&self, rows: &[Vec<f64>], prior: &Prior) -> Self {
        let size = rows[0].len();
        let mut sums =
            vec![
                Sums { rows: 1e-6, offsets: vec![0.0; size], products: vec![0.0; size * size] };
                self.0.len()
            ];
        for row in rows {
            let gaps = gaps_of(row);
            let pairs = sums.iter_mut().zip(self.guesses(row, &gaps));
            pairs
                .filter(|(_, guess)| guess.weight > 1e-3)
                .for_each(|(sums, guess)| sums.add(&guess, &gaps));
        }
        Self(sums.iter().zip(&self.0).map(|(sums, old)| sums.component(&old.mean, prior)).collect())
    }
}

fn gaps_of(row: &[f64]) -> Vec<usize> {
    (0..row.len()).filter(|&at| row[at].is_nan()).collect()
}

impl Component {
    fn guess(&self, row: &[f64], gaps: &[usize]) -> Guess {
        let size = row.len();
        let mut offsets: Vec<_> =
            row.iter().zip(&self.mean).map(|(cell, mean)| cell - mean).collect();
        gaps.iter().for_each(|&at| offsets[at] = 0.0);
        let mut pulls = vec![0.0; size];
        for (precision, &offset) in self.precision.chunks(size).zip(&offsets) {
            add_scaled(&mut pulls, offset, precision);
        }
        let factor = Cholesky::new(gaps.len(), |i, j| self.precision[gaps[i] * size + gaps[j]]);
        let mut expected: Vec<_> = gaps.iter().map(|&at| -pulls[at]).collect();
        factor.solve(&mut expected);
        gaps.iter().zip(expected).for_each(|(&at, value)| offsets[at] = value);
        // The density of the known cells alone.
        let weight = self.peak - (dot(&offsets, &pulls) + factor.log_determinant()) / 2.0;
        Guess { weight, offsets, gaps: factor }
    }
}

/// Weighted sums over the rows of one component, about its mean.
#[derive(Clone)]
struct Sums {
    rows: f64,
    offsets: Vec<f64>,
    products: Vec<f64>,
}

impl Sums {
    fn add(&mut self, Guess { weight, offsets, gaps: factor }: &Guess, gaps: &[usize]) {
        self.rows += weight;
        add_scaled(&mut self.offsets, *weight, offsets);
        for (products, offset) in self.products.chunks_mut(offsets.len()).zip(offsets) {
            add_scaled(products, weight * offset, offsets);
        }
        // An expected value varies less than the real one, by this much.
        let places = gaps.iter().flat_map(|i| gaps.iter().map(move |j| i * offsets.len() + j));
        places.zip(factor.inverse()).for_each(|(at, doubt)| self.products[at] += weight * doubt);
    }

    fn component(&self, old_mean: &[f64], prior: &Prior) -> Component {
        let size = old_mean.len();
        let covariance = Cholesky::new(size, |i, j| {
            let scatter =
                self.products[i * size + j] - self.offsets[i] * self.offsets[j] / self.rows;
            (scatter + prior.rows * prior.covariance[i * size + j]) / (self.rows + prior.rows)
        });
        let mut mean = old_mean.to_vec();
        add_scaled(&mut mean, self.rows.recip(), &self.offsets);
        let peak = self.rows.ln() - covariance.log_determinant() / 2.0;
        Component { peak, mean, precision: covariance.inverse() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cluster_has_its_own_slope_despite_gaps() {
        let row = |at: i32| {
            let (x, side) = (f64::from(at * 37 % 101) / 100.0 - 0.5, f64::from(at % 2 * 2 - 1));
            let mut row = vec![side, x, side * x];
            row[at as usize % 3] = if at % 5 == 4 { f64::NAN } else { row[at as usize % 3] };
            row
        };
        let mixture = Mixture::fit(&Vec::from_iter((0..1000).map(row)), 2);
        for side in [-1.0, 1.0] {
            let complete = mixture.complete(&[side, 0.4, f64::NAN]);
            assert!(
                (complete[1] - 0.4).abs() < 1e-9 && (complete[2] - side * 0.4).abs() < 0.03,
                "{complete:?}"
            );
        }
    }
}
