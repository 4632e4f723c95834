//! Probabilities of drawing ("pods") that follow each example's loss.

use alloc::vec::Vec;
use core::{iter::repeat_n, ops::RangeInclusive};

use rand::Rng;

use crate::dynamic::DynamicWeights;
use crate::error::{Error, check_index, check_lengths, is_magnitude, make_room};
use crate::rule::{Rule, TanhOverDraws};

/// Scores lie in this range, and so does the shared factor of [`Reading::Printed`]. Their product
/// can then neither underflow nor overflow.
const RANGE: RangeInclusive<f64> = 1e-100..=1e100;

/// How fresh scores join the others: two readings of eqs. 8 and 9 of Duda and Wang (ICAISC 2020).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Reading {
    /// Every example keeps its latest score, at first 1, and is drawn in proportion to it.
    #[default]
    OneScale,
    /// Eq. 8 to the letter. Pods start at `1 / n`; a batch's scores replace their examples' pods,
    /// and all are then divided by their sum. A fresh score dwarfs the other pods, so the draws
    /// soon collapse onto a few examples.
    Printed,
}

/// Draws training examples by their pods (probabilities of drawing), which follow their losses.
///
/// Draw a batch with [`fill`](Self::fill), train on it, and hand its losses to
/// [`update`](Self::update). Both cost O(log n) for each example of the batch, amortised, and
/// allocate nothing after the first batch. Memory is 18.3 bytes an example.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved<S>"))]
pub struct Pods<S = TanhOverDraws> {
    rule: S,
    reading: Reading,
    /// The pods times one shared factor, which is their total.
    weights: DynamicWeights,
    draws: Vec<u64>,
    /// A batch's new weights, held back until all are known to be valid.
    #[cfg_attr(feature = "serde", serde(skip))]
    pending: Vec<f64>,
}

impl Pods {
    /// Equal pods for `len` examples, scored by [`TanhOverDraws`].
    ///
    /// # Errors
    /// [`Error::Empty`] or [`Error::OutOfMemory`].
    pub fn new(len: usize, reading: Reading) -> Result<Self, Error> {
        Self::with_rule(len, reading, TanhOverDraws)
    }
}

impl<S: Rule> Pods<S> {
    /// Equal pods for `len` examples, scored by `rule`.
    ///
    /// # Errors
    /// [`Error::Empty`] or [`Error::OutOfMemory`].
    pub fn with_rule(len: usize, reading: Reading, rule: S) -> Result<Self, Error> {
        let weights = DynamicWeights::new(repeat_n(1.0, len))?;
        let mut draws = Vec::new();
        make_room(&mut draws, len)?;
        draws.resize(len, 0);
        Ok(Self { rule, reading, weights, draws, pending: Vec::new() })
    }

    /// Counts a draw of each example and rescores it, or on an error changes nothing.
    ///
    /// An example named twice counts twice and keeps its later loss. A score below 1e-100 is
    /// raised to that, so that there is always something to draw.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`], [`Error::OutOfRange`], [`Error::InvalidLoss`] or
    /// [`Error::InvalidScore`].
    pub fn update(&mut self, indices: &[usize], losses: &[f32]) -> Result<(), Error> {
        check_lengths(indices.len(), losses.len())?;
        self.pending.clear();
        let result = self.score(indices, losses);
        if let Err(error) = result.and_then(|()| self.weights.update(indices, &self.pending)) {
            indices[..self.pending.len()].iter().for_each(|&index| self.draws[index] -= 1);
            return Err(error);
        }
        let total = self.weights.total();
        if self.reading == Reading::Printed && !RANGE.contains(&total) {
            self.weights.scale(1.0 / total)?;
        }
        Ok(())
    }

    /// Counts one draw for each weight that it leaves in `pending`.
    fn score(&mut self, indices: &[usize], losses: &[f32]) -> Result<(), Error> {
        let factor = match self.reading {
            Reading::OneScale => 1.0,
            Reading::Printed => self.weights.total(),
        };
        for (position, (&index, &loss)) in indices.iter().zip(losses).enumerate() {
            check_index(index, self.draws.len())?;
            if !is_magnitude(loss.into()) {
                return Err(Error::InvalidLoss { position });
            }
            let draws = self.draws[index].saturating_add(1);
            let score = self.rule.score(loss, draws);
            if !(0.0..=*RANGE.end()).contains(&score) {
                return Err(Error::InvalidScore { position });
            }
            self.draws[index] = draws;
            self.pending.push(score.max(*RANGE.start()) * factor);
        }
        Ok(())
    }
}

impl<S> Pods<S> {
    /// Fills `indices` with independent draws, with replacement.
    ///
    /// # Errors
    /// None at present: pods always have something to draw.
    pub fn fill(&self, rng: &mut (impl Rng + ?Sized), indices: &mut [usize]) -> Result<(), Error> {
        self.weights.fill(rng, indices)
    }

    /// Makes the pods equal again and forgets the draws, in O(n).
    pub fn reset(&mut self) {
        self.weights.set_all_to_one();
        self.draws.fill(0);
    }

    /// The number of examples.
    #[expect(clippy::len_without_is_empty, reason = "the constructors refuse zero examples")]
    pub fn len(&self) -> usize {
        self.draws.len()
    }

    /// How fresh scores join the others.
    pub fn reading(&self) -> Reading {
        self.reading
    }

    /// An example's pod: the chance that a draw gives it. Zero if there is no such example.
    pub fn probability(&self, index: usize) -> f64 {
        self.weights.probability(index).unwrap_or(0.0)
    }

    /// How many losses each example has had since the last reset.
    pub fn draws(&self) -> &[u64] {
        &self.draws
    }

    /// Writes the importance weight `(n * pod)^-beta` of each example of a batch, divided by the
    /// batch's largest as in prioritised replay. Call it before [`update`](Self::update).
    ///
    /// A `beta` of 0 corrects nothing; 1 undoes the bias of the draws, up to the batch's common
    /// factor. The weight with no such factor is `1 / (len * probability)`.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`], [`Error::OutOfRange`] or [`Error::InvalidSetting`].
    pub fn fill_importance(
        &self,
        indices: &[usize],
        beta: f64,
        importance: &mut [f32],
    ) -> Result<(), Error> {
        indices.iter().try_for_each(|&index| check_index(index, self.len()))?;
        let pods = indices.iter().map(|&index| self.probability(index));
        crate::importance::fill(pods, beta, importance)
    }

    /// No examples yet, on one scale, with memory set aside for `capacity`.
    pub(crate) fn with_room(capacity: usize, rule: S) -> Result<Self, Error> {
        let weights = DynamicWeights::with_capacity(capacity)?;
        let mut draws = Vec::new();
        make_room(&mut draws, capacity)?;
        Ok(Self { rule, reading: Reading::OneScale, weights, draws, pending: Vec::new() })
    }

    /// Puts a new example at `index`, which may be one past the end.
    pub(crate) fn admit(&mut self, index: usize, score: f64) -> Result<(), Error> {
        if index < self.len() {
            self.weights.set(index, score)?;
            self.draws[index] = 0;
        } else {
            make_room(&mut self.draws, index + 1)?;
            self.weights.push(score)?;
            self.draws.push(0);
        }
        Ok(())
    }

    pub(crate) fn weights(&self) -> &DynamicWeights {
        &self.weights
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(rename = "Pods")]
pub(crate) struct Saved<S> {
    rule: S,
    reading: Reading,
    weights: DynamicWeights,
    draws: Vec<u64>,
}

#[cfg(feature = "serde")]
impl<S> Saved<S> {
    /// Allows zero examples, which a pool may have.
    pub(crate) fn check(self) -> Result<Pods<S>, Error> {
        let Self { rule, reading, weights, draws } = self;
        check_lengths(weights.len(), draws.len())?;
        match reading {
            Reading::OneScale => weights.weights().try_for_each(check_saved_score)?,
            Reading::Printed => check_saved_score(weights.total())?,
        }
        Ok(Pods { rule, reading, weights, draws, pending: Vec::new() })
    }
}

#[cfg(feature = "serde")]
impl<S> TryFrom<Saved<S>> for Pods<S> {
    type Error = Error;

    fn try_from(saved: Saved<S>) -> Result<Self, Error> {
        if saved.weights.is_empty() { Err(Error::Empty) } else { saved.check() }
    }
}

#[cfg(feature = "serde")]
pub(crate) fn check_saved_score(score: f64) -> Result<(), Error> {
    let (name, expected) = ("a saved score", "between 1e-100 and 1e100");
    if RANGE.contains(&score) { Ok(()) } else { Err(Error::InvalidSetting { name, expected }) }
}
