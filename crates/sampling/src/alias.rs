//! Walker's alias method, for weights that stay fixed.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use rand::{Rng, distr::Distribution};

use crate::cache::{BATCH, stays_cached};
use crate::error::{Error, check_weight, make_room};

/// Draws indices in proportion to fixed weights, in constant time.
///
/// Each item owns an equally likely cell, and lends what it does not need of it to one other item,
/// its alias. An item of weight zero is never drawn. Any finite weights will do, even if their sum
/// is not finite.
///
/// | Operation | Cost for `n` items |
/// | --- | --- |
/// | [`new`](Self::new), [`rebuild`](Self::rebuild) | O(n), with no working memory |
/// | [`sample`](Distribution::sample) | One `u64` from the generator and one memory read |
/// | [`fill`](Self::fill) | The same per draw, with the reads overlapped |
/// | Memory | 8 bytes an item |
///
/// ```
/// # use rand::SeedableRng;
/// # let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// use rand::distr::Distribution;
///
/// let mut table = limpid_sampling::AliasTable::new(&[2.0, 0.0, 6.0])?;
/// assert_ne!(table.sample(&mut rng), 1);
/// table.rebuild(&[0.0, 1.0, 0.0])?;
/// let mut batch = [0; 128];
/// table.fill(&mut rng, &mut batch);
/// assert_eq!(batch, [1; 128]);
/// # Ok::<(), limpid_sampling::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AliasTable {
    /// The alias in the low bits and, above it, the share of the cell that its owner keeps.
    cells: Vec<u64>,
    /// The low bits: as few as hold every index.
    alias_mask: u64,
}

impl AliasTable {
    /// Builds the table for these weights.
    ///
    /// # Errors
    /// [`Error::Empty`], [`Error::InvalidWeight`], [`Error::AllZero`] or [`Error::OutOfMemory`].
    pub fn new<W: Copy + Into<f64>>(weights: &[W]) -> Result<Self, Error> {
        let mut table = Self { cells: Vec::new(), alias_mask: 0 };
        table.rebuild(weights)?;
        Ok(table)
    }

    /// Replaces the weights. It allocates only for more items than the table has held before.
    ///
    /// # Errors
    /// As for [`new`](Self::new); the old table stays.
    pub fn rebuild<W: Copy + Into<f64>>(&mut self, weights: &[W]) -> Result<(), Error> {
        let demand = Demand::measure(weights)?;
        make_room(&mut self.cells, weights.len())?;
        self.cells.resize(weights.len(), 0);
        self.alias_mask = alias_mask(weights.len());

        // One cursor over the items that need a cell or more and one over the rest replace the
        // usual two work lists.
        let demands = || weights.iter().map(|&weight| demand.of(weight.into())).enumerate();
        let mut heavy = demands().filter(|&(_, cells)| cells >= demand.heavy_from);
        let (mut taker, mut wanted) = heavy.next().ok_or(Error::AllZero)?;
        for (light, cells) in demands().filter(|&(_, cells)| cells < demand.heavy_from) {
            self.split(light, cells, taker);
            wanted = (wanted + cells) - 1.0;
            // A taker that now wants less than its own cell lends the rest to the next one. The
            // last taker is never retired, so rounding cannot leave a zero weight without an alias.
            while wanted < 1.0
                && let Some((next, cells)) = heavy.next()
            {
                self.split(taker, wanted, next);
                (taker, wanted) = (next, (cells + wanted) - 1.0);
            }
        }
        self.split(taker, 1.0, taker);
        heavy.for_each(|(item, _)| self.split(item, 1.0, item));
        Ok(())
    }

    #[inline]
    fn split(&mut self, owner: usize, kept: f64, alias: usize) {
        self.cells[owner] = ((kept * WHOLE_CELL) as u64 & !self.alias_mask) | alias as u64;
    }

    /// The number of items, those of weight zero included.
    #[expect(clippy::len_without_is_empty, reason = "a table is never empty")]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Each item's chance of being drawn, read back from the table in O(n).
    pub fn probabilities(&self) -> Vec<f64> {
        let mut probabilities = alloc::vec![0.0; self.len()];
        for (owner, cell) in self.cells.iter().enumerate() {
            let kept = (cell & !self.alias_mask) as f64 / WHOLE_CELL;
            probabilities[owner] += kept / self.len() as f64;
            probabilities[(cell & self.alias_mask) as usize] += (1.0 - kept) / self.len() as f64;
        }
        probabilities
    }

    /// Fills `indices` with independent draws: the same as repeated
    /// [`sample`](Distribution::sample)s give.
    pub fn fill(&self, rng: &mut (impl Rng + ?Sized), indices: &mut [usize]) {
        if stays_cached(&self.cells) {
            return indices.fill_with(|| self.sample(rng));
        }
        // With the generator out of the way, the second loop keeps more cache misses in flight.
        let mut points = [0; BATCH];
        for indices in indices.chunks_mut(BATCH) {
            for (index, point) in indices.iter_mut().zip(&mut points) {
                (*index, *point) = self.throw(rng.next_u64());
            }
            for (index, &point) in indices.iter_mut().zip(&points) {
                *index = self.resolve(*index, point);
            }
        }
    }

    /// Reads `bits` as a fraction of the whole table: which cell, and how far into it.
    #[inline]
    fn throw(&self, bits: u64) -> (usize, u64) {
        let product = u128::from(bits) * self.len() as u128;
        ((product >> 64) as usize, product as u64)
    }

    #[inline]
    fn resolve(&self, owner: usize, point: u64) -> usize {
        let cell = self.cells[owner];
        // With its low bits set, the point compares with the kept share alone.
        let kept = (point | self.alias_mask) < cell;
        select_unpredictable(kept, owner, (cell & self.alias_mask) as usize)
    }
}

impl Distribution<usize> for AliasTable {
    #[inline]
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> usize {
        let (owner, point) = self.throw(rng.next_u64());
        self.resolve(owner, point)
    }
}

/// 2^64.
const WHOLE_CELL: f64 = u64::MAX as f64;

fn alias_mask(len: usize) -> u64 {
    (len as u64).next_power_of_two() - 1
}

/// Converts a weight to the number of cells that it should get.
struct Demand {
    largest: f64,
    cells_for_largest: f64,
    /// One cell, unless rounding has left even the largest weight just under that.
    heavy_from: f64,
}

impl Demand {
    fn measure<W: Copy + Into<f64>>(weights: &[W]) -> Result<Self, Error> {
        let mut largest = 0.0_f64;
        for (index, &weight) in weights.iter().enumerate() {
            largest = largest.max(check_weight(index, weight.into())?);
        }
        if largest == 0.0 {
            return Err(if weights.is_empty() { Error::Empty } else { Error::AllZero });
        }
        // Dividing by the largest rules out overflow. Any error in the sum would all land on the
        // last taker, hence Kahan's summation.
        let (mut sum, mut excess) = (0.0, 0.0);
        for &weight in weights {
            let term = weight.into() / largest - excess;
            let next = sum + term;
            (sum, excess) = (next, (next - sum) - term);
        }
        let cells_for_largest = weights.len() as f64 / sum;
        Ok(Self { largest, cells_for_largest, heavy_from: cells_for_largest.min(1.0) })
    }

    #[inline]
    fn of(&self, weight: f64) -> f64 {
        weight / self.largest * self.cells_for_largest
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for AliasTable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.cells.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for AliasTable {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let cells = Vec::<u64>::deserialize(deserializer)?;
        let alias_mask = alias_mask(cells.len());
        let last_alias = cells.iter().map(|cell| cell & alias_mask).max().ok_or(Error::Empty);
        last_alias
            .and_then(|alias| crate::error::check_index(alias as usize, cells.len()))
            .map_err(serde::de::Error::custom)?;
        Ok(Self { cells, alias_mask })
    }
}
