//! The headers of IDX and `.npy` files.

use crate::Problem;
use crate::image::bits::Endian;
use crate::image::sample::Kind;
use npyz::{DType, Endianness, Order, TypeChar};
use std::io::Read;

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
            [0x93, b'N', b'U', b'M'] => Self::npy(source, &bytes),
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
        let mut sizes = vec![[0; 4]; axes.into()];
        source.read_exact(sizes.as_flattened_mut())?;
        bytes.extend(sizes.as_flattened());
        let axes = sizes.into_iter().map(|size| u32::from_be_bytes(size) as usize).collect();
        Ok(Self { bytes, axes, kind, bits: kind.bits(), endian: Endian::Big, order: Order::C })
    }

    fn npy(source: &mut dyn Read, start: &[u8]) -> Result<Self, Problem> {
        let (header, bytes) = crate::npy::read_header(&mut start.chain(source))?;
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
