//! A distribution whose weights can be changed, appended and removed.

use rand::Rng;

use crate::cache::BATCH;
use crate::error::{Error, check_index, check_lengths, check_setting, check_weight};
use crate::tree::SumTree;

/// Far enough below `f64::MAX` that no order of summation overflows.
const MAX_TOTAL: f64 = 1e308;

/// Draws indices in proportion to weights that may change between draws.
///
/// Sums are recomputed rather than adjusted, so the draws depend on the present weights only and
/// never on what they were before. An item of weight zero is never drawn.
///
/// | Operation | Cost for `n` items |
/// | --- | --- |
/// | [`new`](Self::new), [`scale`](Self::scale) | O(n) |
/// | [`sample`](Self::sample), [`set`](Self::set) | O(log n), in base 8; no allocation |
/// | [`fill`](Self::fill), [`update`](Self::update) | The same per item, and about three times faster |
/// | [`push`](Self::push), [`swap_remove`](Self::swap_remove) | O(log n), amortised |
/// | [`weight`](Self::weight), [`total`](Self::total) | O(1) |
/// | Memory | 10.3 bytes an item; up to 26 with the spare room that pushing and removing leave |
///
/// ```
/// # use rand::SeedableRng;
/// # let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// let mut weights = limpid_sampling::DynamicWeights::new([1.0, 3.0])?;
/// weights.set(0, 0.0)?;
/// assert_eq!(weights.sample(&mut rng)?, 1);
/// let new = weights.push(9.0)?;
/// assert_eq!(weights.probability(new), Some(0.75));
/// # Ok::<(), limpid_sampling::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DynamicWeights {
    tree: SumTree,
}

impl DynamicWeights {
    /// Starts from these weights. [`Default`] starts from none.
    ///
    /// # Errors
    /// [`Error::Empty`], [`Error::AllZero`], [`Error::InvalidWeight`], [`Error::Overflow`] or
    /// [`Error::OutOfMemory`].
    pub fn new(weights: impl IntoIterator<Item: Into<f64>>) -> Result<Self, Error> {
        let this = Self::collect(weights.into_iter().map(Into::into))?;
        this.check_drawable()?;
        check_headroom(0.0, this.total())?;
        Ok(this)
    }

    /// No items yet, with memory set aside so that pushing `capacity` of them allocates nothing.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn with_capacity(capacity: usize) -> Result<Self, Error> {
        let mut tree = SumTree::default();
        tree.reserve(capacity)?;
        Ok(Self { tree })
    }

    /// Takes any weights that the methods could have left, even if none can be drawn.
    fn collect(weights: impl Iterator<Item = f64>) -> Result<Self, Error> {
        let mut tree = SumTree::default();
        tree.grow(weights.size_hint().0)?;
        let mut len = 0;
        for weight in weights {
            if len == tree.len() {
                tree.grow(len + 1)?;
            }
            tree.write(len, check_weight(len, weight)?);
            len += 1;
        }
        // A size hint may promise too much.
        while tree.len() > len {
            tree.pop();
        }
        tree.refresh_all();
        // Rounding may have left a saved total a little over the limit.
        if tree.total() <= 1.01 * MAX_TOTAL { Ok(Self { tree }) } else { Err(Error::Overflow) }
    }

    /// The number of items, those of weight zero included.
    #[inline]
    pub fn len(&self) -> usize {
        self.tree.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the weights.
    #[inline]
    pub fn total(&self) -> f64 {
        self.tree.total()
    }

    /// An item's weight, or `None` if there is no such item.
    #[inline]
    pub fn weight(&self, index: usize) -> Option<f64> {
        (index < self.len()).then(|| self.tree.weight(index))
    }

    /// The weights, in order.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.len()).map(|index| self.tree.weight(index))
    }

    /// The chance that a draw gives this item, or `None` if there is no such item.
    pub fn probability(&self, index: usize) -> Option<f64> {
        self.weight(index).map(|weight| if weight > 0.0 { weight / self.total() } else { 0.0 })
    }

    /// Draws one index.
    ///
    /// # Errors
    /// [`Error::Empty`] or [`Error::AllZero`].
    #[inline]
    pub fn sample(&self, rng: &mut (impl Rng + ?Sized)) -> Result<usize, Error> {
        self.check_drawable()?;
        let mut found = [0];
        self.tree.find(&mut [point_below(self.total(), rng.next_u64())], &mut found);
        Ok(found[0])
    }

    /// Fills `indices` with independent draws: the same as repeated [`sample`](Self::sample)s give.
    ///
    /// # Errors
    /// [`Error::Empty`] or [`Error::AllZero`].
    pub fn fill(&self, rng: &mut (impl Rng + ?Sized), indices: &mut [usize]) -> Result<(), Error> {
        self.check_drawable()?;
        let total = self.total();
        let mut points = [0.0; BATCH];
        for indices in indices.chunks_mut(BATCH) {
            let points = &mut points[..indices.len()];
            points.fill_with(|| point_below(total, rng.next_u64()));
            self.tree.find(points, indices);
        }
        Ok(())
    }

    /// Sets one weight.
    ///
    /// # Errors
    /// As for [`update`](Self::update).
    #[inline]
    pub fn set(&mut self, index: usize, weight: f64) -> Result<(), Error> {
        self.update(&[index], &[weight])
    }

    /// Sets many weights, or on an error none. Of an index given twice, the later weight stays.
    ///
    /// All weights may be zero for a while; drawing is then an error.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`], [`Error::OutOfRange`] or [`Error::InvalidWeight`];
    /// [`Error::Overflow`] if the present total and the new weights together pass 1e308.
    #[inline]
    pub fn update(&mut self, indices: &[usize], weights: &[f64]) -> Result<(), Error> {
        check_lengths(indices.len(), weights.len())?;
        let mut added = 0.0;
        for (&index, &weight) in indices.iter().zip(weights) {
            check_index(index, self.len())?;
            added += check_weight(index, weight)?;
        }
        check_headroom(self.total(), added)?;
        self.store(indices, weights);
        Ok(())
    }

    /// Appends an item and returns its index.
    ///
    /// # Errors
    /// [`Error::InvalidWeight`], [`Error::Overflow`] or [`Error::OutOfMemory`].
    pub fn push(&mut self, weight: f64) -> Result<usize, Error> {
        let index = self.len();
        check_headroom(self.total(), check_weight(index, weight)?)?;
        self.tree.grow(index + 1)?;
        self.store(&[index], &[weight]);
        Ok(index)
    }

    /// Removes an item and returns its weight. The last item takes its index, as in
    /// [`Vec::swap_remove`](alloc::vec::Vec::swap_remove). To keep indices, set a weight of zero.
    ///
    /// # Errors
    /// [`Error::OutOfRange`].
    pub fn swap_remove(&mut self, index: usize) -> Result<f64, Error> {
        check_index(index, self.len())?;
        let (removed, last) = (self.tree.weight(index), self.len() - 1);
        self.store(&[index, last], &[self.tree.weight(last), 0.0]);
        self.tree.pop();
        Ok(removed)
    }

    /// Multiplies every weight by `factor`. Runs of zero weights cost nothing.
    ///
    /// # Errors
    /// [`Error::InvalidSetting`] or [`Error::Overflow`].
    pub fn scale(&mut self, factor: f64) -> Result<(), Error> {
        check_setting("factor", factor)?;
        check_headroom(0.0, self.total() * factor)?;
        self.tree.scale(factor.abs());
        Ok(())
    }

    pub(crate) fn set_all_to_one(&mut self) {
        (0..self.len()).for_each(|index| self.tree.write(index, 1.0));
        self.tree.refresh_all();
    }

    #[inline]
    fn store(&mut self, indices: &[usize], weights: &[f64]) {
        for (&index, weight) in indices.iter().zip(weights) {
            self.tree.write(index, weight.abs());
        }
        self.tree.refresh(indices);
    }

    #[inline]
    fn check_drawable(&self) -> Result<(), Error> {
        if self.total() > 0.0 {
            Ok(())
        } else {
            Err(if self.is_empty() { Error::Empty } else { Error::AllZero })
        }
    }
}

/// Looks ahead so that nothing has to be undone. A total that rounding has left just over the
/// limit can still be lowered.
#[inline]
fn check_headroom(total: f64, added: f64) -> Result<(), Error> {
    if total + added <= MAX_TOTAL.max(total) { Ok(()) } else { Err(Error::Overflow) }
}

/// Turns random bits into a uniform point of `[0, total)`.
#[inline]
fn point_below(total: f64, bits: u64) -> f64 {
    if total >= f64::MIN_POSITIVE {
        (bits >> 11) as f64 * (f64::EPSILON / 2.0) * total
    } else {
        // A product would round coarsely here, but a subnormal's bits are a plain count.
        f64::from_bits(((u128::from(bits) * u128::from(total.to_bits())) >> 64) as u64)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for DynamicWeights {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.weights())
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for DynamicWeights {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let weights = alloc::vec::Vec::<f64>::deserialize(deserializer)?;
        Self::collect(weights.into_iter()).map_err(serde::de::Error::custom)
    }
}
