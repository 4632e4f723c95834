//! A table's cells as the networks read them.

/// Row after row, each cell a scaled number or a category's level. A gap is NaN.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    cells: Vec<f32>,
    width: usize,
}

impl Grid {
    /// A grid whose columns are yet to be set. `width` is at least 1.
    pub(crate) fn new(rows: usize, width: usize) -> Self {
        Self { cells: vec![0.0; rows * width], width }
    }

    pub(crate) fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.width..][..self.width]
    }

    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[row * self.width..][..self.width]
    }

    pub(crate) fn set_column(&mut self, column: usize, cells: impl Iterator<Item = f32>) {
        self.cells.chunks_mut(self.width).zip(cells).for_each(|(row, cell)| row[column] = cell);
    }

    /// Drops the columns from `width` on.
    pub(crate) fn narrow(&mut self, width: usize) {
        let rows = self.rows();
        if width < self.width {
            for row in 1..rows {
                self.cells.copy_within(row * self.width..row * self.width + width, row * width);
            }
        }
        self.cells.truncate(rows * width);
        self.width = width;
    }
}
