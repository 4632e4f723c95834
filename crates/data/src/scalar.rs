//! Numbers as files hold them: their types and byte orders.

use bytemuck::Pod;
use half::f16;

/// The type of a page's samples, or of an array's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` standing for the Rust type of `$kind`.
macro_rules! with_type {
    ($kind:expr, $T:ident => $body:expr) => {
        with_type!($kind, $T => $body; U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32,
            I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    ($kind:expr, $T:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $kind {
            $(Kind::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_type;

impl Kind {
    /// The smallest unsigned type that holds `bits` bits.
    pub(crate) fn unsigned(bits: u64) -> Option<Self> {
        match bits {
            1..=8 => Some(Self::U8),
            9..=16 => Some(Self::U16),
            17..=32 => Some(Self::U32),
            64 => Some(Self::U64),
            _ => None,
        }
    }

    pub(crate) fn signed(bits: u64) -> Option<Self> {
        [Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|kind| kind.has(bits))
    }

    pub(crate) fn float(bits: u64) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|kind| kind.has(bits))
    }

    fn has(self, bits: u64) -> bool {
        bits == self.bits().into()
    }

    pub(crate) fn bits(self) -> u8 {
        8 * self.size() as u8
    }

    /// Bytes in a sample.
    pub(crate) fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The least and greatest finite samples of `bits` bits.
    pub(crate) fn bounds(self, bits: u8) -> (f64, f64) {
        let (low, high) = with_type!(self, T => (T::MIN.widen(), T::MAX.widen()));
        if self.has(bits.into()) { (low, high) } else { (low, ((1_u64 << bits) - 1) as f64) }
    }
}

/// A number of some [`Kind`].
pub(crate) trait Sample: Pod + PartialOrd {
    fn widen(self) -> f64;

    /// The nearest sample to `value`, which lies within the type's bounds.
    fn nearest(value: f64) -> Self;
}

macro_rules! samples {
    ($($type:ty),* => |$value:ident| $nearest:expr) => {$(
        impl Sample for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn nearest($value: f64) -> Self {
                $nearest as Self
            }
        }
    )*};
}

// Adding 1.5 * 2^52 leaves the rounded number in the low bits. A saturating cast would not vectorise.
samples!(u8, u16, u32, i8, i16, i32 => |value| (value + 6_755_399_441_055_744.0).to_bits());
samples!(u64, i64 => |value| value.round_ties_even());
samples!(f32, f64 => |value| value);

impl Sample for f16 {
    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn nearest(value: f64) -> Self {
        Self::from_f64(value)
    }
}

/// The order of the bytes of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endian {
    Little,
    Big,
}

impl Endian {
    pub(crate) const NATIVE: Self =
        if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// The unsigned number in up to eight `bytes`.
    pub(crate) fn get(self, bytes: &[u8]) -> u64 {
        let append = |number, &byte| number << 8 | u64::from(byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, append),
            Self::Big => bytes.iter().fold(0, append),
        }
    }

    /// Stores the low bytes of `number` in up to eight `bytes`.
    pub(crate) fn set(self, bytes: &mut [u8], number: u64) {
        match self {
            Self::Little => bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]),
            Self::Big => bytes.copy_from_slice(&number.to_be_bytes()[8 - bytes.len()..]),
        }
    }

    /// Takes numbers of `size` bytes from this order to the machine's, or back.
    pub(crate) fn convert(self, bytes: &mut [u8], size: usize) {
        macro_rules! swap {
            ($type:ty) => {
                for number in bytes.as_chunks_mut().0 {
                    *number = <$type>::from_be_bytes(*number).to_le_bytes();
                }
            };
        }
        match size {
            _ if self == Self::NATIVE => {}
            2 => swap!(u16),
            4 => swap!(u32),
            8 => swap!(u64),
            _ => {}
        }
    }
}
