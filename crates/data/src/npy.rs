//! NumPy's `.npy` files.

use crate::error::in_file;
use crate::{Error, Examples, Problem, Shape};
use npyz::{NpyFile, Order};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// Reads an array of numbers with one or two axes. Each index of the first axis is an example.
pub fn read(path: &Path) -> Result<Examples, Error> {
    in_file(path, || {
        let file = NpyFile::new(BufReader::new(File::open(path)?))?;
        let (rows, columns) = match *file.shape() {
            [rows] => (rows as usize, 1),
            [rows, columns] => (rows as usize, columns as usize),
            ref shape => {
                return Err(Problem::Format(format!(
                    "expected a table, but the array's shape is {shape:?}"
                )));
            }
        };
        if rows.checked_mul(columns).is_none() {
            return Err(Problem::Format(format!(
                "its header gives the impossible shape {rows} by {columns}"
            )));
        }
        let order = file.order();
        let mut values = floats(file)?;
        if order == Order::Fortran {
            values =
                (0..values.len()).map(|at| values[at % columns * rows + at / columns]).collect();
        }
        Ok(Examples::from_floats(Shape::flat(columns), values)?)
    })
}

fn floats(mut file: NpyFile<BufReader<File>>) -> Result<Vec<f32>, Problem> {
    macro_rules! try_types {
        ($($kind:ty: $convert:expr),*) => {$(
            file = match file.try_data::<$kind>() {
                Ok(values) => return Ok(values.map(|value| value.map($convert)).collect::<Result<_, _>>()?),
                Err(file) => file,
            };
        )*};
    }
    try_types!(f32: f32::from, npyz::half::f16: f32::from, u8: f32::from, i8: f32::from, u16: f32::from, i16: f32::from, bool: f32::from);
    try_types!(f64: |x| x as f32, u32: |x| x as f32, i32: |x| x as f32, u64: |x| x as f32, i64: |x| x as f32);
    Err(Problem::Format(format!(
        "expected real numbers, but the array holds {}",
        file.dtype().descr()
    )))
}
