//! The energy of 8x8 blocks at each frequency.

use crate::raster::mirror;
use limpid_kernels::Isa;

pub(super) const SIDE: usize = 8;
const STRIDE: usize = 4;

pub(super) type Spectrum = [f32; SIDE * SIDE];

/// A block in which noise may show.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub mean: f32,
    /// The squares of its cosine transform.
    pub energies: Spectrum,
    /// Its mean energy at the frequencies where pictures have most.
    pub texture: f32,
    /// The same of its eight neighbours. Choosing flat blocks by this does not favour those whose
    /// own noise happens to be weak.
    pub ring: f32,
}

/// The sum of a coefficient's two frequencies, from 0 to 14.
pub(super) fn frequency(index: usize) -> usize {
    index / SIDE + index % SIDE
}

/// The mean of `spectrum` over a band of frequencies.
#[inline(always)]
pub(super) fn band(spectrum: &Spectrum, frequencies: std::ops::Range<usize>) -> f32 {
    let (mut sums, mut count) = ([0.0; SIDE], 0);
    for (y, row) in spectrum.as_chunks::<SIDE>().0.iter().enumerate() {
        for (x, (sum, energy)) in sums.iter_mut().zip(row).enumerate() {
            let inside = frequencies.contains(&(y + x));
            *sum += if inside { *energy } else { 0.0 };
            count += usize::from(inside);
        }
    }
    sums.iter().sum::<f32>() / count as f32
}

/// The blocks of a plane.
#[derive(Debug)]
pub(crate) struct Blocks {
    pub(super) live: Vec<Block>,
    /// With those in or beside a dead area: one that is masked, saturated, drawn or not finite.
    pub(super) seen: usize,
}

impl Blocks {
    pub(crate) fn of(plane: &[f32], width: usize) -> Self {
        let count = |len: usize| (len + STRIDE).saturating_sub(SIDE) / STRIDE;
        let (down, across) = (count(plane.len() / width), count(width));
        let basis = std::array::from_fn(|x| std::array::from_fn(|k| cosine(k, x)));
        let mut grid = Vec::with_capacity(down * across);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for index in 0..down * across {
                    let corner = (index / across * width + index % across) * STRIDE;
                    grid.push(transform(&plane[corner..], width, &basis));
                }
            },
        );
        let textures: Vec<_> =
            grid.iter().map(|block| block.as_ref().map(|block| block.texture)).collect();
        let apart = (SIDE / STRIDE) as isize;
        let ring = |index: usize| {
            let around = (0..9).filter(|&way| way != 4).map(|way| {
                let y = mirror((index / across) as isize + (way / 3 - 1) * apart, down);
                textures
                    [y * across + mirror((index % across) as isize + (way % 3 - 1) * apart, across)]
            });
            around.sum::<Option<f32>>().map(|sum| sum / 8.0)
        };
        let live =
            |(index, block): (usize, Option<Block>)| Some(Block { ring: ring(index)?, ..block? });
        Self { seen: grid.len(), live: grid.into_iter().enumerate().filter_map(live).collect() }
    }
}

/// The orthonormal cosine of frequency `k` at pixel `x`.
fn cosine(k: usize, x: usize) -> f32 {
    let angle = std::f32::consts::PI * k as f32 * (x as f32 + 0.5) / SIDE as f32;
    angle.cos() * if k == 0 { 0.125_f32.sqrt() } else { 0.5 }
}

/// `None` for a dead block.
#[inline(always)]
fn transform(pixels: &[f32], width: usize, basis: &[[f32; SIDE]; SIDE]) -> Option<Block> {
    let (mut rows, mut repeats) = ([[0.0; SIDE]; SIDE], 0);
    for (y, sums) in rows.iter_mut().enumerate() {
        let row = &pixels[y * width..][..SIDE];
        repeats += row.windows(2).filter(|pair| pair[0] == pair[1]).count();
        for (&pixel, cosines) in row.iter().zip(basis) {
            (0..SIDE).for_each(|k| sums[k] += pixel * cosines[k]);
        }
    }
    let mut energies = [0.0; SIDE * SIDE];
    for (k, sums) in energies.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        for (row, cosines) in rows.iter().zip(basis) {
            (0..SIDE).for_each(|x| sums[x] += row[x] * cosines[k]);
        }
    }
    let mean = energies[0] / SIDE as f32;
    energies.iter_mut().for_each(|energy| *energy *= *energy);
    let texture = band(&energies, 1..8);
    // Sparse photon counts repeat as much as a drawing does, but only they have lone specks.
    let speck = |at: usize| {
        let around = [at - width, at - 1, at + 1, at + width].map(|at| pixels[at]);
        around == [around[0]; 4] && pixels[at] != around[0]
    };
    let specks = || (1..SIDE - 1).any(|y| (1..SIDE - 1).any(|x| speck(y * width + x)));
    let dead = (4 * repeats >= 3 * SIDE * (SIDE - 1) && !specks()) || !texture.is_finite();
    (!dead).then_some(Block { mean, energies, texture, ring: 0.0 })
}
