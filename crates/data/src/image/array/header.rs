//! The headers of IDX and `.npy` files.

use crate::Problem;
use crate::image::bits::Endian;
use crate::image::sample::Kind;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::io::Read;

/// NumPy's own limit.
const LONGEST_NPY_HEADER: u64 = 10_000;

#[derive(Clone, Debug)]
pub(super) struct Header {
    /// As it is in the file.
    pub(super) bytes: Vec<u8>,
    pub(super) axes: Vec<usize>,
    pub(super) kind: Kind,
    pub(super) bits: u8,
    pub(super) endian: Endian,
    pub(super) order: Order,
}

impl Header {
    pub(super) fn read(source: &mut dyn Read) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        source.take(4).read_to_end(&mut bytes)?;
        match bytes[..] {
            [0x93, b'N', b'U', b'M'] => Self::npy(source, bytes),
            [0, 0, 0x08, axes] => Self::idx(source, bytes, Kind::U8, axes),
            [0, 0, 0x09, axes] => Self::idx(source, bytes, Kind::I8, axes),
            [0, 0, 0x0B, axes] => Self::idx(source, bytes, Kind::I16, axes),
            [0, 0, 0x0C, axes] => Self::idx(source, bytes, Kind::I32, axes),
            [0, 0, 0x0D, axes] => Self::idx(source, bytes, Kind::F32, axes),
            [0, 0, 0x0E, axes] => Self::idx(source, bytes, Kind::F64, axes),
            _ => Err(Problem::Format("not a PNG, JPEG, TIFF, IDX or .npy file".into())),
        }
    }

    fn idx(
        source: &mut dyn Read,
        mut bytes: Vec<u8>,
        kind: Kind,
        axes: u8,
    ) -> Result<Self, Problem> {
        let sizes = extend(&mut bytes, source, 4 * usize::from(axes))?;
        let axes = sizes.chunks(4).map(|size| Endian::Big.get(size) as usize).collect();
        Ok(Self { bytes, axes, kind, bits: kind.bits(), endian: Endian::Big, order: Order::C })
    }

    fn npy(source: &mut dyn Read, mut bytes: Vec<u8>) -> Result<Self, Problem> {
        let major_version = extend(&mut bytes, source, 4)?[2];
        let len = extend(&mut bytes, source, if major_version == 1 { 2 } else { 4 })?;
        let len = Endian::Little.get(len);
        if len > LONGEST_NPY_HEADER || !is_tame(extend(&mut bytes, source, len as usize)?) {
            return Err(Problem::Format("its header is not that of an array of images".into()));
        }
        let header = NpyHeader::from_reader(&bytes[..]).map_err(|_| {
            Problem::Format("a damaged .npy file: its header makes no sense".into())
        })?;
        let dtype = header.dtype();
        let unreal = || {
            Problem::Format(format!("expected real numbers, but the array holds {}", dtype.descr()))
        };
        let DType::Plain(scalar) = &dtype else { return Err(unreal()) };
        let bits = scalar.size_field().saturating_mul(8);
        let kind = match scalar.type_char() {
            TypeChar::Bool | TypeChar::Uint => Kind::unsigned(bits),
            TypeChar::Int => Kind::signed(bits),
            TypeChar::Float => Kind::float(bits),
            _ => None,
        };
        let kind = kind.ok_or_else(unreal)?;
        Ok(Self {
            axes: header.shape().iter().map(|&len| len as usize).collect(),
            kind,
            bits: if scalar.type_char() == TypeChar::Bool { 1 } else { kind.bits() },
            endian: if scalar.endianness() == Endianness::Big {
                Endian::Big
            } else {
                Endian::Little
            },
            order: header.order(),
            bytes,
        })
    }
}

/// Reads `len` more bytes onto the end of `bytes`, and returns them.
fn extend<'a>(
    bytes: &'a mut Vec<u8>,
    source: &mut dyn Read,
    len: usize,
) -> Result<&'a [u8], Problem> {
    let start = bytes.len();
    bytes.resize(start + len, 0);
    source.read_exact(&mut bytes[start..])?;
    Ok(&bytes[start..])
}

/// Whether `npyz` can be trusted with a header's text. Its parser takes exponential time over
/// nested brackets, and it multiplies the sizes without checking for overflow.
fn is_tame(text: &[u8]) -> bool {
    let brackets = text.iter().filter(|byte| b"([{".contains(byte)).count();
    let numbers = text.split(|byte| !byte.is_ascii_digit()).map(|digits| {
        digits.iter().fold(0.0, |number, digit| 10.0 * number + f64::from(digit - b'0')).max(1.0)
    });
    brackets <= 6 && numbers.product::<f64>() < 1e18
}
