//! The corruption that a denoising auto-encoder learns to undo.

use crate::Error;
use limpid_kernels::{Isa, add_gaussian};
use rand::{Rng, RngExt};

/// A kind of noise, and its level.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Noise {
    /// No noise.
    #[default]
    None,
    /// Normal noise of this deviation.
    Gaussian(f32),
    /// Normal noise of this deviation, with the result clipped to `[0, 1]`.
    Clipped(f32),
    /// Each value becomes zero with this probability.
    Mask(f32),
}

impl Noise {
    /// Refuses a level that is out of range.
    pub fn check(self) -> Result<(), Error> {
        let valid = match self {
            Self::None => true,
            Self::Gaussian(sigma) | Self::Clipped(sigma) => (0.0..=f32::MAX).contains(&sigma),
            Self::Mask(share) => (0.0..=1.0).contains(&share),
        };
        if valid { Ok(()) } else { Err(Error::Noise(self)) }
    }

    /// Writes a corrupted copy of `clean` to `noisy`, as far as both reach. The level should
    /// have passed [`check`](Self::check).
    pub fn apply(self, rng: &mut impl Rng, clean: &[f32], noisy: &mut [f32]) {
        let len = clean.len().min(noisy.len());
        let (clean, noisy) = (&clean[..len], &mut noisy[..len]);
        match self {
            Self::None => noisy.copy_from_slice(clean),
            Self::Gaussian(sigma) => {
                add_gaussian(Isa::best(), rng.random(), sigma, f32::MIN..=f32::MAX, clean, noisy)
            }
            Self::Clipped(sigma) => {
                add_gaussian(Isa::best(), rng.random(), sigma, 0.0..=1.0, clean, noisy)
            }
            Self::Mask(share) => {
                let bar = (share * 65_536.0) as u32;
                for (noisy, clean) in noisy.chunks_mut(64).zip(clean.chunks(64)) {
                    let mut draws = [0_u16; 64];
                    rng.fill(&mut draws);
                    for ((noisy, &clean), draw) in noisy.iter_mut().zip(clean).zip(draws) {
                        *noisy = if u32::from(draw) < bar { 0.0 } else { clean };
                    }
                }
            }
        }
    }
}
