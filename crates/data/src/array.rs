//! The headers of IDX and `.npy` files, and the numbers that they describe.

use crate::Problem;
use crate::scalar::{Endian, Kind, Sample, with_type};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::io::Read;

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit, in bytes.
const LONGEST_HEADER: u32 = 10_000;

#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// As it is in the file.
    pub bytes: Vec<u8>,
    pub axes: Vec<usize>,
    pub element: Element,
    pub order: Order,
}

impl Header {
    /// `None` if this is no IDX file.
    pub(crate) fn idx(source: &mut dyn Read) -> Result<Option<Self>, Problem> {
        let mut magic = [0; 4];
        source.read_exact(&mut magic)?;
        let kind = match magic {
            [0, 0, 0x08, _] => Kind::U8,
            [0, 0, 0x09, _] => Kind::I8,
            [0, 0, 0x0B, _] => Kind::I16,
            [0, 0, 0x0C, _] => Kind::I32,
            [0, 0, 0x0D, _] => Kind::F32,
            [0, 0, 0x0E, _] => Kind::F64,
            _ => return Ok(None),
        };
        let mut sizes = vec![[0; 4]; magic[3].into()];
        source.read_exact(sizes.as_flattened_mut())?;
        Ok(Some(Self {
            bytes: [&magic, sizes.as_flattened()].concat(),
            axes: sizes.into_iter().map(|size| u32::from_be_bytes(size) as usize).collect(),
            element: Element { kind, bits: kind.bits(), endian: Endian::Big },
            order: Order::C,
        }))
    }

    pub(crate) fn npy(source: &mut dyn Read) -> Result<Self, Problem> {
        let (header, bytes) = read_npy(source)?;
        let element = Element::of(&header.dtype()).ok_or_else(|| {
            let found = header.dtype().descr();
            Problem::Format(format!("expected real numbers, but the array holds {found}"))
        })?;
        let axes = header.shape().iter().map(|&len| len as usize).collect();
        Ok(Self { bytes, axes, element, order: header.order() })
    }

    /// Refuses anything after the numbers. This also makes a gzip decoder compare its checksum.
    pub(crate) fn expect_end(&self, source: &mut dyn Read) -> Result<(), Problem> {
        let surplus = || format!("it holds more than the sizes {:?} in its header", self.axes);
        if source.read(&mut [0])? == 0 { Ok(()) } else { Err(Problem::Format(surplus())) }
    }
}

/// Reads a header, and also returns its bytes.
///
/// `npyz` sees only what it can be trusted with: it allocates whatever length a header claims,
/// takes exponential time over nested brackets, and multiplies the sizes unchecked.
fn read_npy(source: &mut dyn Read) -> Result<(NpyHeader, Vec<u8>), Problem> {
    let refuse = |cause: &str| Err(Problem::Format(cause.into()));
    let mut bytes = vec![0; 12];
    source.read_exact(&mut bytes)?;
    let (start, len) = match bytes.strip_prefix(NPY_MAGIC) {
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

/// The type of an array's numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub kind: Kind,
    /// 1 for a Boolean, and otherwise all of the kind's.
    pub bits: u8,
    pub endian: Endian,
}

impl Element {
    pub(crate) const DOUBLE: Self = Self { kind: Kind::F64, bits: 64, endian: Endian::Little };

    fn of(dtype: &DType) -> Option<Self> {
        let DType::Plain(plain) = dtype else { return None };
        let size = plain.size_field().saturating_mul(8);
        let kind = match plain.type_char() {
            TypeChar::Bool | TypeChar::Uint => Kind::unsigned(size),
            TypeChar::Int => Kind::signed(size),
            TypeChar::Float => Kind::float(size),
            _ => None,
        }?;
        let bits = if plain.type_char() == TypeChar::Bool { 1 } else { kind.bits() };
        let is_big = plain.endianness() == Endianness::Big;
        Some(Self { kind, bits, endian: if is_big { Endian::Big } else { Endian::Little } })
    }

    /// Its name in an `.npy` header.
    pub(crate) fn name(self) -> String {
        let order = match self.endian {
            _ if self.kind.size() == 1 => '|',
            Endian::Little => '<',
            Endian::Big => '>',
        };
        let letter = match self.kind.bounds(self.bits) {
            _ if self.kind.is_float() => 'f',
            (0.0, 1.0) => 'b',
            (0.0, _) => 'u',
            _ => 'i',
        };
        format!("{order}{letter}{}", self.kind.size())
    }

    /// Whether it is exact enough for what a model computes.
    pub(crate) fn holds_results(self) -> bool {
        matches!(self.kind, Kind::F32 | Kind::F64)
    }

    #[inline]
    pub(crate) fn get(self, bytes: &[u8]) -> f64 {
        with_type!(self.kind, T => self.ordered::<T>(bytemuck::pod_read_unaligned(bytes)).widen())
    }

    /// The shortest text that gives the number back. A gap is empty.
    pub(crate) fn text(self, bytes: &[u8]) -> String {
        match self.get(bytes) {
            value if value.is_nan() => String::new(),
            value if self.kind == Kind::F16 => format!("{:?}", value as f32),
            _ => with_type!(self.kind, T => {
                format!("{:?}", self.ordered::<T>(bytemuck::pod_read_unaligned(bytes)))
            }),
        }
    }

    /// Appends the nearest number of this type.
    pub(crate) fn put(self, value: f64, out: &mut Vec<u8>) {
        let (low, high) = self.kind.bounds(self.bits);
        let value = if self.kind.is_float() { value } else { value.round().clamp(low, high) };
        with_type!(self.kind, T => out.extend(bytemuck::bytes_of(&self.ordered(T::nearest(value)))))
    }

    /// Swaps between the machine's order and the array's own.
    #[inline]
    fn ordered<T: Sample>(self, mut number: T) -> T {
        if self.endian != Endian::NATIVE {
            bytemuck::bytes_of_mut(&mut number).reverse();
        }
        number
    }
}
