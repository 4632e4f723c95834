//! NumPy's `.npy` files.

use crate::array::{Element, Header, NPY_MAGIC};
use crate::error::in_file;
use crate::{Error, Examples, Problem, Shape, gzip};
use npyz::Order;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// Reads an array of numbers with one or two axes. Each index of the first axis is an example.
pub fn read(path: &Path) -> Result<Examples, Error> {
    in_file(path, || {
        let array = Array::new(std::fs::read(path)?)?;
        let Array { rows, columns, .. } = array;
        let values = (0..rows * columns).map(|at| array.get(at / columns, at % columns) as f32);
        Ok(Examples::from_floats(Shape::flat(columns), values.collect())?)
    })
}

/// The lengths of an array's axes, from its header alone. The file may be gzipped.
pub fn axes(path: &Path) -> Result<Vec<usize>, Error> {
    in_file(path, || Ok(Header::npy(&mut gzip::unpack(BufReader::new(File::open(path)?))?.0)?.axes))
}

/// An array with one or two axes, whose numbers stay as the file has them.
pub(crate) struct Array {
    bytes: Vec<u8>,
    start: usize,
    order: Order,
    pub element: Element,
    pub rows: usize,
    pub columns: usize,
    /// Whether it has one axis.
    pub is_flat: bool,
}

impl Array {
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Self, Problem> {
        let Header { bytes: head, axes, element, order } = Header::npy(&mut bytes.as_slice())?;
        let (rows, columns) = match axes[..] {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            _ => {
                let cause = format!("expected a table, but the array's shape is {axes:?}");
                return Err(Problem::Format(cause));
            }
        };
        if bytes.len() - head.len()
            < rows.saturating_mul(columns).saturating_mul(element.kind.size())
        {
            return Err(Problem::Cut);
        }
        Ok(Self {
            bytes,
            start: head.len(),
            order,
            element,
            rows,
            columns,
            is_flat: axes.len() == 1,
        })
    }

    #[inline]
    pub(crate) fn raw(&self, row: usize, column: usize) -> &[u8] {
        let at = match self.order {
            Order::C => row * self.columns + column,
            Order::Fortran => column * self.rows + row,
        };
        let size = self.element.kind.size();
        &self.bytes[self.start + at * size..][..size]
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        self.element.get(self.raw(row, column))
    }

    pub(crate) fn text(&self, row: usize, column: usize) -> String {
        self.element.text(self.raw(row, column))
    }
}

/// What comes before the numbers of an array that is stored row by row.
pub(crate) fn header(element: Element, shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|side| format!("{side},")).collect();
    let fields =
        format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape})}}", element.name());
    // The format wants the numbers to start at a multiple of 64 bytes: here 128.
    [NPY_MAGIC, b"\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
}
