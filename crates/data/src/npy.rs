//! NumPy's `.npy` files.

use crate::error::in_file;
use crate::{Error, Examples, Problem, Shape};
use npyz::half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::io::Read;
use std::path::Path;

/// NumPy's own limit, in bytes.
const LONGEST_HEADER: u32 = 10_000;

/// Reads an array of numbers with one or two axes. Each index of the first axis is an example.
pub fn read(path: &Path) -> Result<Examples, Error> {
    in_file(path, || {
        let array = Array::new(std::fs::read(path)?)?;
        let Array { rows, columns, .. } = array;
        let values = (0..rows * columns).map(|at| array.get(at / columns, at % columns) as f32);
        Ok(Examples::from_floats(Shape::flat(columns), values.collect())?)
    })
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
        let mut data = bytes.as_slice();
        let (header, _) = read_header(&mut data)?;
        let (rows, columns) = match *header.shape() {
            [rows] => (rows as usize, 1),
            [rows, columns] => (rows as usize, columns as usize),
            ref shape => {
                return Err(Problem::Format(format!(
                    "expected a table, but the array's shape is {shape:?}"
                )));
            }
        };
        let element = Element::of(&header.dtype()).ok_or_else(|| {
            let found = header.dtype().descr();
            Problem::Format(format!("expected real numbers, but the array holds {found}"))
        })?;
        let size = rows.checked_mul(columns).and_then(|cells| cells.checked_mul(element.size));
        let size = size.ok_or_else(|| {
            Problem::Format(format!("its header gives the impossible shape {rows} by {columns}"))
        })?;
        if data.len() < size {
            return Err(Problem::Cut);
        }
        let (start, order, is_flat) =
            (bytes.len() - data.len(), header.order(), header.shape().len() == 1);
        Ok(Self { bytes, start, order, element, rows, columns, is_flat })
    }

    #[inline]
    pub(crate) fn raw(&self, row: usize, column: usize) -> &[u8] {
        let at = match self.order {
            Order::C => row * self.columns + column,
            Order::Fortran => column * self.rows + row,
        };
        &self.bytes[self.start + at * self.element.size..][..self.element.size]
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let bits = self.element.bits(self.raw(row, column));
        match (self.element.kind, self.element.size) {
            (TypeChar::Float, 2) => f16::from_bits(bits as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(bits as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(bits),
            (TypeChar::Int, _) => self.element.signed(bits) as f64,
            _ => bits as f64,
        }
    }

    /// The shortest text that gives the number back. A gap is empty.
    pub(crate) fn text(&self, row: usize, column: usize) -> String {
        let (bits, value) = (self.element.bits(self.raw(row, column)), self.get(row, column));
        match self.element.kind {
            TypeChar::Float if value.is_nan() => String::new(),
            TypeChar::Float if self.element.size < 8 => format!("{:?}", value as f32),
            TypeChar::Float => format!("{value:?}"),
            TypeChar::Int => self.element.signed(bits).to_string(),
            _ => bits.to_string(),
        }
    }
}

/// The type of an array's numbers.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    kind: TypeChar,
    size: usize,
    order: Endianness,
}

impl Element {
    pub(crate) const DOUBLE: Self =
        Self { kind: TypeChar::Float, size: 8, order: Endianness::Little };

    fn of(dtype: &DType) -> Option<Self> {
        let DType::Plain(plain) = dtype else { return None };
        let (kind, size) = (plain.type_char(), plain.size_field() as usize);
        let is_real = matches!(
            (kind, size),
            (TypeChar::Float, 2 | 4 | 8)
                | (TypeChar::Int | TypeChar::Uint, 1 | 2 | 4 | 8)
                | (TypeChar::Bool, 1)
        );
        is_real.then_some(Self { kind, size, order: plain.endianness() })
    }

    /// Whether it is exact enough for what a model computes.
    pub(crate) fn holds_results(self) -> bool {
        self.kind == TypeChar::Float && self.size >= 4
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let little = match *bytes {
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        self.ordered(little)
    }

    /// Swaps between little-endian and the array's own order.
    #[inline]
    fn ordered(self, bits: u64) -> u64 {
        if self.order == Endianness::Big { bits.swap_bytes() >> self.spare_bits() } else { bits }
    }

    fn spare_bits(self) -> usize {
        64 - 8 * self.size
    }

    fn signed(self, bits: u64) -> i64 {
        (bits << self.spare_bits()) as i64 >> self.spare_bits()
    }

    /// Appends the nearest number of this type.
    pub(crate) fn put(self, value: f64, out: &mut Vec<u8>) {
        let spare = self.spare_bits();
        let bits = match (self.kind, self.size) {
            (TypeChar::Float, 2) => f16::from_f64(value).to_bits().into(),
            (TypeChar::Float, 4) => (value as f32).to_bits().into(),
            (TypeChar::Float, _) => value.to_bits(),
            (TypeChar::Int, _) => {
                (value.round() as i64).clamp(i64::MIN >> spare, i64::MAX >> spare) as u64
            }
            (TypeChar::Bool, _) => (value >= 0.5).into(),
            _ => (value.round() as u64).min(u64::MAX >> spare),
        };
        out.extend_from_slice(&self.ordered(bits).to_le_bytes()[..self.size]);
    }
}

/// Reads a header, and also returns its bytes.
///
/// `npyz` sees only what it can be trusted with: it allocates whatever length a header claims,
/// takes exponential time over nested brackets, and multiplies the sizes unchecked.
pub(crate) fn read_header(source: &mut dyn Read) -> Result<(NpyHeader, Vec<u8>), Problem> {
    let refuse = |cause: &str| Err(Problem::Format(cause.into()));
    let mut bytes = vec![0; 12];
    source.read_exact(&mut bytes)?;
    let (start, len) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ..]) => (10, u32::from_le_bytes([a, b, 0, 0])),
        Some(&[_, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return refuse("not an .npy file"),
    };
    if !(2..=LONGEST_HEADER).contains(&len) {
        return refuse("expected real numbers, but its header is not that of a plain array");
    }
    bytes.resize(start + len as usize, 0);
    source.read_exact(&mut bytes[12..])?;
    let text = &bytes[start..];
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > 6 {
        return refuse("expected real numbers, but the array holds records");
    }
    let numbers = text.split(|byte| !byte.is_ascii_digit()).map(|digits| {
        digits.iter().fold(0.0, |number, digit| 10.0 * number + f64::from(digit - b'0')).max(1.0)
    });
    if numbers.product::<f64>() >= 1e18 {
        return refuse("its header gives an impossible shape");
    }
    match NpyHeader::from_reader(&bytes[..]) {
        Ok(header) => Ok((header, bytes)),
        Err(_) => refuse("a damaged .npy file: its header makes no sense"),
    }
}

/// What comes before the numbers of an array that is stored row by row.
pub(crate) fn header(element: Element, shape: &[usize]) -> Vec<u8> {
    let Element { kind, size, order } = element;
    let shape: String = shape.iter().map(|side| format!("{side},")).collect();
    let (order, kind) = (order.to_str(), kind.to_str());
    let fields =
        format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    // The format wants the numbers to start at a multiple of 64 bytes: here 128.
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
}
