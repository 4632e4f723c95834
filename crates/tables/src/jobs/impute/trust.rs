//! How far to believe the networks and the mixtures, column by column.

use super::{Opinions, Trial};
use crate::grid::Grid;
use crate::layout::{Form, Layout};

/// How far the columns' true weights are taken to differ, as a variance.
const VARIETY: f64 = 0.05;

/// For each column, the weights of the two opinions that best give its held-out cells, all less
/// the prior. They sum to 1 at most, and to about 0 where neither does better than the prior.
/// Weights that few cells leave in doubt lean on those of all columns of their kind.
pub(super) fn weights(
    grid: &Grid,
    layout: &Layout,
    priors: &[f32],
    trials: &[Trial],
) -> Vec<[f32; 2]> {
    let (mut sums, mut targets) = (vec![Sums::default(); grid.width()], priors.to_vec());
    for (row, opinions) in trials {
        let cells = layout.fields.iter().zip(grid.row(*row)).zip(&mut sums);
        for ((field, &cell), sums) in cells.filter(|((_, cell), _)| !cell.is_nan()) {
            field.write_target(&mut targets, cell);
            sums.cells += 1.0;
            field.outputs.clone().for_each(|at| sums.add(opinions, at, priors[at], targets[at]));
        }
    }
    let kinds =
        || layout.fields.iter().map(|field| usize::from(matches!(field.form, Form::Number { .. })));
    let mut pooled = [Sums::default(); 2];
    for (kind, sums) in kinds().zip(&sums) {
        let totals = pooled[kind].products.as_flattened_mut().iter_mut();
        totals.zip(sums.products.as_flattened()).for_each(|(total, own)| *total += own);
    }
    let common = pooled.map(|sums| sums.solve([0.0; 2], 0.5));
    let own = |(kind, sums): (usize, &Sums)| {
        let noise = (sums.residual(sums.solve([0.0; 2], 1e-6)) + 1.0) / (sums.cells + 1.0);
        sums.solve(common[kind], noise / VARIETY).map(|weight| weight as f32)
    };
    kinds().zip(&sums).map(own).collect()
}

#[derive(Clone, Copy, Default)]
struct Sums {
    cells: f64,
    /// The products of the networks' answer, the mixtures' and the truth with each other.
    products: [[f64; 3]; 3],
}

impl Sums {
    fn add(&mut self, opinions: &Opinions, output: usize, prior: f32, target: f32) {
        let [networks, mixtures] = opinions.beyond(prior, output);
        let terms = [networks, mixtures, target - prior].map(f64::from);
        for (products, term) in self.products.iter_mut().zip(terms) {
            products.iter_mut().zip(terms).for_each(|(product, other)| *product += term * other);
        }
    }

    /// Least squares, drawn to `guess` with the strength `lean`, and with no weight below zero.
    fn solve(&self, guess: [f64; 2], lean: f64) -> [f64; 2] {
        let [[aa, ab, ay], [_, bb, by], _] = self.products;
        let (aa, bb, ay, by) = (aa + lean, bb + lean, ay + lean * guess[0], by + lean * guess[1]);
        let b = ((aa * by - ab * ay) / (aa * bb - ab * ab)).max(0.0);
        let a = ((ay - ab * b) / aa).max(0.0);
        let b = ((by - ab * a) / bb).max(0.0);
        [a, b].map(|weight| weight / (a + b).max(1.0))
    }

    fn residual(&self, [a, b]: [f64; 2]) -> f64 {
        let [[aa, ab, ay], [_, bb, by], [.., yy]] = self.products;
        (yy + a * a * aa + b * b * bb + 2.0 * (a * b * ab - a * ay - b * by)).max(0.0)
    }
}
