//! The corruption that a denoising auto-encoder learns to undo.

use crate::Error;
use limpid_kernels::{Isa, add_gaussian};
use rand::{Rng, RngExt};
use rand_distr::Poisson;
use std::fmt;
use std::str::FromStr;

/// A kind of noise, and its level. It is written as `gaussian:0.1` or `salt-pepper:0.05`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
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
    /// Shot noise: each value is a count of photons, divided by this many for a value of 1.
    Poisson(f32),
    /// With this probability, a value becomes 0 or 1.
    SaltPepper(f32),
}

impl Noise {
    /// Refuses a level that is out of range.
    pub fn check(self) -> Result<(), Error> {
        let valid = match self {
            Self::None => true,
            Self::Gaussian(sigma) | Self::Clipped(sigma) => (0.0..=f32::MAX).contains(&sigma),
            Self::Mask(share) | Self::SaltPepper(share) => (0.0..=1.0).contains(&share),
            Self::Poisson(peak) => peak.is_normal() && peak > 0.0,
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
            Self::Mask(share) => replace(rng, share, clean, noisy, |_| 0.0),
            Self::SaltPepper(share) => {
                replace(rng, share, clean, noisy, |draw| f32::from(draw & 1))
            }
            Self::Poisson(peak) => {
                for (noisy, &clean) in noisy.iter_mut().zip(clean) {
                    // No light gives no photons, and past the sampler's range the noise is too fine to show.
                    *noisy = Poisson::new(clean * peak)
                        .map_or(clean.max(0.0), |photons| rng.sample::<f32, _>(photons) / peak);
                }
            }
        }
    }
}

/// Copies `clean`, with a `share` of its values replaced by a function of their random draws.
fn replace(
    rng: &mut impl Rng,
    share: f32,
    clean: &[f32],
    noisy: &mut [f32],
    by: impl Fn(u16) -> f32,
) {
    let bar = (share * 65_536.0) as u32;
    for (noisy, clean) in noisy.chunks_mut(64).zip(clean.chunks(64)) {
        let mut draws = [0_u16; 64];
        rng.fill(&mut draws);
        for ((noisy, &clean), draw) in noisy.iter_mut().zip(clean).zip(draws) {
            *noisy = if u32::from(draw) < bar { by(draw) } else { clean };
        }
    }
}

impl FromStr for Noise {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let noise = match text.split_once(':').map(|(kind, level)| (kind, level.trim().parse())) {
            None if text == "none" => Self::None,
            Some(("gaussian", Ok(sigma))) => Self::Gaussian(sigma),
            Some(("clipped", Ok(sigma))) => Self::Clipped(sigma),
            Some(("poisson", Ok(peak))) => Self::Poisson(peak),
            Some(("mask", Ok(share))) => Self::Mask(share),
            Some(("salt-pepper", Ok(share))) => Self::SaltPepper(share),
            _ => return Err(Error::NoiseName(text.to_owned())),
        };
        noise.check().map(|()| noise)
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => write!(f, "none"),
            Self::Gaussian(sigma) => write!(f, "gaussian:{sigma}"),
            Self::Clipped(sigma) => write!(f, "clipped:{sigma}"),
            Self::Poisson(peak) => write!(f, "poisson:{peak}"),
            Self::Mask(share) => write!(f, "mask:{share}"),
            Self::SaltPepper(share) => write!(f, "salt-pepper:{share}"),
        }
    }
}
