//! The launches of total.cu.

use crate::cuda::driver::{Arguments, Error, Launch, Span, Stream};
use crate::cuda::engine::Parts;
use crate::cuda::product::Tile;

/// Adds up `parts`, and hands each total to a `user` of this type and value.
pub(super) fn total(parts: &Parts, user: &str, value: Arguments) -> Launch {
    let len = parts.values.len() / parts.count;
    let groups = (parts.count / 4).next_power_of_two().min(16);
    let width = if groups == 1 { 256 } else { 32 };
    let arguments = Arguments::new().spans([&parts.values]).ints([parts.count, len]).nested(value);
    Launch::new(
        &format!("Total<{groups}, {user}>"),
        [len.div_ceil(width), 1, 1],
        groups * width,
        arguments,
    )
}

pub(super) fn keep(parts: &Parts, gradient: &Span) -> Launch {
    total(parts, "Keep", Arguments::new().spans([gradient]))
}

/// A matrix in device memory. One with no values stands for the identity.
#[derive(Clone)]
pub(super) struct Matrix {
    values: Span,
    sides: [usize; 2],
    strides: [usize; 2],
}

impl Matrix {
    pub(super) fn new(values: &Span, rows: usize, columns: usize) -> Self {
        assert!(values.len() == 0 || values.len() == rows * columns);
        Self { values: values.clone(), sides: [rows, columns], strides: [columns, 1] }
    }

    pub(super) fn t(&self) -> Self {
        let ([rows, columns], [down, across]) = (self.sides, self.strides);
        Self { values: self.values.clone(), sides: [columns, rows], strides: [across, down] }
    }

    fn arguments(&self) -> Arguments {
        Arguments::new().spans([&self.values]).ints(self.sides).ints(self.strides)
    }
}

/// How a product joins what its output held. The order is total.cu's.
#[derive(Clone, Copy)]
pub(super) enum Blend {
    Replace,
    /// As a running mean.
    Absorb,
    /// The same, on the steps whose orders say so.
    AbsorbLong,
    /// It is added to what weight decay leaves.
    Descend,
}

/// `out` takes in `left` times `right`.
pub(super) struct Product {
    pub out: Span,
    pub blend: Blend,
    pub left: Matrix,
    pub right: Matrix,
}

/// Products that one launch makes.
#[derive(Debug)]
pub(super) struct Products {
    /// Keeps alive the spans that `table` points at.
    _jobs: Arguments,
    table: Span,
    tiles: usize,
}

impl Products {
    const TILE: Tile = Tile { rows: 32, columns: 32, depth: 64 };

    pub(super) fn new(stream: &Stream, products: Vec<Product>) -> Result<Self, Error> {
        let (mut jobs, mut tiles) = (Arguments::new(), 0);
        for Product { out, blend, left, right } in products {
            let (rows, columns) = (left.sides[0], right.sides[1]);
            assert!(out.len() == rows * columns && left.sides[1] == right.sides[0]);
            let none = Matrix::new(&Span::default(), columns, 0);
            let [left, right] = match [left.values.len(), right.values.len()] {
                [0, _] => [right, none],
                [_, 0] => [left, none],
                _ => [left, right.t()],
            };
            for row in (0..rows).step_by(Self::TILE.rows) {
                for column in (0..columns).step_by(Self::TILE.columns) {
                    let job = Arguments::new().nested(left.arguments()).nested(right.arguments());
                    jobs = jobs.nested(job.spans([&out]).ints([blend as usize, row, column]));
                    tiles += 1;
                }
            }
        }
        Ok(Self { table: stream.upload(jobs.words())?, _jobs: jobs, tiles })
    }

    /// A running mean keeps `beta` of itself, and takes its product times the square of `gain`.
    pub(super) fn launch(&self, orders: &Span, gain: &Span, beta: f32) -> Launch {
        let arguments = Arguments::new().spans([&self.table, orders, gain]).floats([beta]);
        Launch::new(
            &format!("Products<{}>", Self::TILE),
            [self.tiles, 1, 1],
            Tile::THREADS,
            arguments,
        )
    }
}
