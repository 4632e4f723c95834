//! The types and arguments of views.cu.

use crate::Shape;
use crate::cuda::Mapping;
use crate::cuda::driver::{Arguments, Span};

/// A C++ type and a value of it.
pub(super) struct Typed {
    pub name: String,
    pub value: Arguments,
}

/// A batch of values of one shape.
#[derive(Clone, Debug)]
pub(super) struct Tensor {
    pub values: Span,
    /// A byte for each value, if they were pooled.
    pub winners: Span,
    pub shape: Shape,
    /// Whether it is laid out as images are. Otherwise its channels come last.
    pub planar: bool,
}

/// How a patch's taps lie around its position.
#[derive(Clone, Copy, Debug)]
pub(super) enum Taps {
    Forward,
    WithOne,
    Backward,
    Gathering,
}

/// The positions of a batch, as the rows of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    sides: [usize; 2],
    windows: bool,
    pub rows: usize,
}

impl Grid {
    pub(super) fn new(batch: usize, Shape { height, width, .. }: Shape) -> Self {
        Self { sides: [height, width], windows: false, rows: batch * height * width }
    }

    /// Four rows for each of the positions, which are windows of pooling.
    pub(super) fn windows(self) -> Self {
        Self { windows: true, rows: 4 * self.rows, ..self }
    }
}

impl Tensor {
    pub(super) fn view(&self, mapping: Mapping) -> Typed {
        let Shape { channels, height, width } = self.shape;
        // On one pixel the two layouts are the same, and this one has wider loads.
        let planar = self.planar && height * width > 1;
        Typed {
            name: format!("View<Mapping::{mapping:?}, {channels}, {planar}>"),
            value: Arguments::new().spans([&self.values, &self.winners]).ints([height, width]),
        }
    }

    pub(super) fn patches(&self, mapping: Mapping, grid: Grid, side: usize, taps: Taps) -> Typed {
        let (view, [height, width]) = (self.view(mapping), grid.sides.map(divisor));
        let positions = Arguments::new().nested(height).nested(width).ints([grid.rows]);
        Typed {
            name: format!("Patches<{}, Grid<{}>, {side}, Taps::{taps:?}>", view.name, grid.windows),
            value: Arguments::new().nested(view.value).nested(positions),
        }
    }
}

/// Granlund and Montgomery's factor and shift.
fn divisor(value: usize) -> Arguments {
    let power = value.next_power_of_two();
    let factor = (((power - value) as u64) << 32) / value as u64 + 1;
    Arguments::new().ints([value, factor as usize, power.ilog2() as usize])
}
