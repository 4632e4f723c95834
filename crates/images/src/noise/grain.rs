//! Drawing noise of a given spectrum.

use super::blocks::{SIDE, Spectrum};
use limpid_kernels::vector::add_scaled;
use limpid_kernels::{Isa, add_gaussian};
use rand::{Rng, RngExt};

const TAPS: usize = 9;
/// Frequencies along each axis at which the filter is designed.
const DESIGN: usize = 32;

/// A filter that gives white noise a spectrum, and a deviation.
#[derive(Clone, Debug)]
pub(super) struct Grain {
    pub deviation: f32,
    /// Of unit energy. `None` leaves the noise white.
    taps: Option<[f32; TAPS * TAPS]>,
}

impl Grain {
    pub(super) fn new(deviation: f32, spectrum: Option<&Spectrum>) -> Self {
        Self { deviation, taps: spectrum.map(design) }
    }

    pub(super) fn draw(&self, rng: &mut impl Rng, width: usize, out: &mut [f32]) {
        let mut white = |out: &mut [f32]| {
            let zeros = vec![0.0; out.len()];
            add_gaussian(
                Isa::best(),
                rng.random(),
                self.deviation,
                f32::MIN..=f32::MAX,
                &zeros,
                out,
            );
        };
        let Some(taps) = &self.taps else { return white(out) };
        // On rows with their margins, each tap is one long shifted sum.
        let (height, pitch) = (out.len() / width, width + TAPS - 1);
        let (mut field, mut sums) = (vec![0.0; (height + TAPS) * pitch], vec![0.0; height * pitch]);
        white(&mut field);
        for (at, &tap) in taps.iter().enumerate() {
            let shifted = &field[at / TAPS * pitch + at % TAPS..][..sums.len()];
            add_scaled(Isa::best(), &mut sums, tap, shifted);
        }
        for (out, sums) in out.chunks_exact_mut(width).zip(sums.chunks_exact(pitch)) {
            out.copy_from_slice(&sums[..width]);
        }
    }
}

/// The middle of the inverse Fourier transform of the spectrum's root.
fn design(spectrum: &Spectrum) -> [f32; TAPS * TAPS] {
    // Cosine `k` of a block has `k / 16` cycles for each pixel. Logarithms are interpolated.
    let between = |index: usize| {
        let k = (index.min(DESIGN - index) as f32 * 16.0 / DESIGN as f32).min(SIDE as f32 - 1.0);
        [(k.floor() as usize, 1.0 - k.fract()), (k.ceil() as usize, k.fract())]
    };
    let logarithms = spectrum.map(f32::ln);
    let waves: [[f32; TAPS]; DESIGN] = std::array::from_fn(|index| {
        let turn = std::f32::consts::TAU * index as f32 / DESIGN as f32;
        std::array::from_fn(|tap| (turn * (tap as f32 - (TAPS / 2) as f32)).cos())
    });
    let mut taps = [0.0; TAPS * TAPS];
    for (u, v) in (0..DESIGN).flat_map(|u| (0..DESIGN).map(move |v| (u, v))) {
        let corners = between(u)
            .into_iter()
            .flat_map(|(y, a)| between(v).map(|(x, b)| a * b * logarithms[y * SIDE + x]));
        let gain = (corners.sum::<f32>() / 2.0).exp();
        for (at, tap) in taps.iter_mut().enumerate() {
            *tap += gain * waves[u][at / TAPS] * waves[v][at % TAPS];
        }
    }
    let norm = taps.iter().map(|tap| tap * tap).sum::<f32>().sqrt();
    taps.map(|tap| tap / norm)
}
