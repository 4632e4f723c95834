//! A step taken in the eigenbases of a block's gradients.

use crate::block::Part;
use crate::elementwise::Update;
use crate::{Basis, Block, BlockState, Moments, Rotation};
use limpid_kernels::matrix::{Matrix, product};

/// The longest side whose basis takes in every gradient.
pub(crate) const LONGEST_SHORT: usize = 256;

/// Working memory for one block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    rotated: Vec<f32>,
    direction: Vec<f32>,
    spare: Vec<f32>,
}

pub(crate) fn step(
    rotation: Rotation,
    update: Update,
    block: Block,
    state: &mut BlockState,
    scratch: &mut Scratch,
    (parameters, gradient): Part,
) {
    let BlockState { moments, left, right } = state;
    let Scratch { rotated, direction, spare } = scratch;
    let (matrix, weight) =
        (Matrix::new(gradient, block.columns), (1.0 - rotation.beta) * update.gain * update.gain);
    for (basis, rows) in [(&mut *left, matrix.t()), (&mut *right, matrix)] {
        if let Some(basis) = basis
            && absorb_due(update.step, basis.size())
        {
            basis.absorb(rotation.beta, weight, rows);
        }
    }
    if refresh_due(update.step) {
        let refresh = |basis: &mut Option<Basis>| basis.as_mut().and_then(Basis::refresh);
        let changes = rayon::join(|| refresh(left), || refresh(right));
        carry_over(block, moments, changes.into(), spare);
    }

    let [left, right] = [left, right].map(|basis| basis.as_ref().map(Basis::rotation));
    gradient.clone_into(rotated);
    turn(block, rotated, left, right, spare);
    direction.clear();
    direction.resize(gradient.len(), 0.0);
    update.apply(direction, rotated, moments);
    turn(block, direction, left.map(Matrix::t), right.map(Matrix::t), spare);
    parameters
        .iter_mut()
        .zip(direction)
        .for_each(|(parameter, change)| *parameter = update.keep * *parameter + *change);
}

/// Replaces `values` by `left * values * rightᵀ`.
fn turn(
    block: Block,
    values: &mut Vec<f32>,
    left: Option<Matrix>,
    right: Option<Matrix>,
    spare: &mut Vec<f32>,
) {
    spare.resize(values.len(), 0.0);
    if let Some(left) = left {
        product(spare, left, Matrix::new(values, block.columns));
        std::mem::swap(values, spare);
    }
    if let Some(right) = right {
        product(spare, Matrix::new(values, block.columns), right.t());
        std::mem::swap(values, spare);
    }
}

/// Moves the moments into the new bases. Mean squares go by the squares of the changes, which is
/// exact if the old coordinates were uncorrelated.
fn carry_over(
    block: Block,
    moments: &mut Moments,
    mut changes: [Option<Vec<f32>>; 2],
    spare: &mut Vec<f32>,
) {
    let mut carry = |values: &mut Vec<f32>, [left, right]: &[Option<Vec<f32>>; 2]| {
        let left = left.as_ref().map(|change| Matrix::new(change, block.rows));
        let right = right.as_ref().map(|change| Matrix::new(change, block.columns));
        if !values.is_empty() {
            turn(block, values, left, right, spare);
        }
    };
    carry(&mut moments.first, &changes);
    changes.iter_mut().flatten().flatten().for_each(|entry| *entry *= *entry);
    carry(&mut moments.second, &changes);
    carry(&mut moments.third, &changes);
}

/// Whether the bases are refreshed at `step`, counting from 1. They settle as training goes on,
/// so the gaps grow with the count of steps, up to 64.
pub(crate) fn refresh_due(step: u64) -> bool {
    let gap = (step.min(1024).next_power_of_two() / 16).max(8);
    step.is_power_of_two() || step.is_multiple_of(gap)
}

/// Whether a basis takes in this step's gradient. For a long side that is a third of a step's work,
/// and one gradient in four serves as well.
pub(crate) fn absorb_due(step: u64, side: usize) -> bool {
    side <= LONGEST_SHORT || step <= 32 || step.is_multiple_of(4)
}
