//! A bounded pool of examples for endless streams.

use alloc::vec::Vec;
use core::mem;

use rand::Rng;

use crate::cache::BATCH;
use crate::error::{Error, check_lengths, make_room};
use crate::pods::Pods;
use crate::rule::{Rule, TanhOverDraws};

/// Names one example of a [`Pool`]. Once that example has left, it names nothing, so a late loss
/// cannot be credited to the example that took its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Ticket(u64);

impl Ticket {
    /// The example's place in the stream: how many were pushed before it.
    pub fn arrival(self) -> u64 {
        self.0
    }
}

/// Holds the latest examples of a stream and draws them by their pods.
///
/// An example enters with the highest score given since the last reset, at least 1, so that it is
/// soon drawn. When the pool is full, the oldest leaves. Scores are kept on
/// [one scale](crate::Reading::OneScale).
///
/// Pushing, drawing and updating cost O(log n) an example. A full pool takes 18.3 bytes for each
/// beside the example itself.
///
/// ```
/// # use rand::SeedableRng;
/// # let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// use limpid_sampling::{Pool, Ticket};
///
/// let mut pool = Pool::new(100)?;
/// let mut batch = [Ticket::default(); 8];
/// for reading in 0..1000_u16 {
///     pool.push(f32::from(reading))?;
///     pool.fill(&mut rng, &mut batch)?;
///     let losses = batch.map(|ticket| pool.get(ticket).map_or(0.0, |x| x.sin().abs()));
///     pool.update(&batch, &losses)?;
/// }
/// assert_eq!(pool.iter().next().map(|(_, &oldest)| oldest), Some(900.0));
/// # Ok::<(), limpid_sampling::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved<T, S>"))]
pub struct Pool<T, S = TanhOverDraws> {
    capacity: usize,
    /// A ring: an example's slot is its arrival modulo the capacity.
    examples: Vec<T>,
    arrivals: u64,
    entry_score: f64,
    pods: Pods<S>,
    /// The part of a batch that is still in the pool.
    #[cfg_attr(feature = "serde", serde(skip))]
    present: (Vec<usize>, Vec<f32>),
}

impl<T> Pool<T> {
    /// An empty pool for up to `capacity` examples, scored by [`TanhOverDraws`].
    ///
    /// # Errors
    /// [`Error::InvalidSetting`] if `capacity` is 0, or [`Error::OutOfMemory`].
    pub fn new(capacity: usize) -> Result<Self, Error> {
        Self::with_rule(capacity, TanhOverDraws)
    }
}

impl<T, S: Rule> Pool<T, S> {
    /// An empty pool for up to `capacity` examples, scored by `rule`.
    ///
    /// # Errors
    /// [`Error::InvalidSetting`] if `capacity` is 0, or [`Error::OutOfMemory`].
    pub fn with_rule(capacity: usize, rule: S) -> Result<Self, Error> {
        check_capacity(capacity)?;
        let mut examples = Vec::new();
        make_room(&mut examples, capacity)?;
        let pods = Pods::with_room(capacity, rule)?;
        let present = Default::default();
        Ok(Self { capacity, examples, arrivals: 0, entry_score: 1.0, pods, present })
    }

    /// Rescores examples as [`Pods::update`] does, passing over those that have left.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`], [`Error::InvalidLoss`] or [`Error::InvalidScore`].
    pub fn update(&mut self, tickets: &[Ticket], losses: &[f32]) -> Result<(), Error> {
        check_lengths(tickets.len(), losses.len())?;
        let mut present = mem::take(&mut self.present);
        present.0.clear();
        present.1.clear();
        let pairs = tickets.iter().zip(losses);
        present.extend(pairs.filter_map(|(&ticket, &loss)| Some((self.slot(ticket)?, loss))));
        self.present = present;

        let (slots, losses) = &self.present;
        if let Err(mut error) = self.pods.update(slots, losses) {
            if let Error::InvalidLoss { position } | Error::InvalidScore { position } = &mut error {
                let mut places = (0..tickets.len()).filter(|&at| self.slot(tickets[at]).is_some());
                *position = places.nth(*position).unwrap_or(*position);
            }
            return Err(error);
        }
        let scores = slots.iter().filter_map(|&slot| self.pods.weights().weight(slot));
        self.entry_score = scores.fold(self.entry_score, f64::max);
        Ok(())
    }
}

impl<T, S> Pool<T, S> {
    /// Adds an example. Returns the oldest one if it had to leave.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if a cloned or loaded pool cannot grow to its capacity, or
    /// [`Error::InvalidSetting`] after 2^64 examples.
    pub fn push(&mut self, example: T) -> Result<Option<T>, Error> {
        let too_many = Error::InvalidSetting { name: "arrivals", expected: "fewer than 2^64" };
        let arrivals = self.arrivals.checked_add(1).ok_or(too_many)?;
        let slot = self.ring_slot(self.arrivals);
        make_room(&mut self.examples, slot + 1)?;
        self.pods.admit(slot, self.entry_score)?;
        self.arrivals = arrivals;
        if let Some(oldest) = self.examples.get_mut(slot) {
            return Ok(Some(mem::replace(oldest, example)));
        }
        self.examples.push(example);
        Ok(None)
    }

    /// Fills `tickets` with independent draws, with replacement.
    ///
    /// # Errors
    /// [`Error::Empty`] before the first example.
    pub fn fill(&self, rng: &mut (impl Rng + ?Sized), tickets: &mut [Ticket]) -> Result<(), Error> {
        let oldest = self.oldest();
        let oldest_slot = self.ring_slot(oldest);
        let mut slots = [0; BATCH];
        for tickets in tickets.chunks_mut(BATCH) {
            self.pods.fill(rng, &mut slots[..tickets.len()])?;
            for (ticket, &slot) in tickets.iter_mut().zip(&slots) {
                let unwrapped = if slot < oldest_slot { slot + self.len() } else { slot };
                *ticket = Ticket(oldest + (unwrapped - oldest_slot) as u64);
            }
        }
        Ok(())
    }

    /// The example, unless it has left.
    pub fn get(&self, ticket: Ticket) -> Option<&T> {
        self.examples.get(self.slot(ticket)?)
    }

    /// The examples, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &T)> {
        let (newer, older) = self.examples.split_at(self.ring_slot(self.oldest()));
        (self.oldest()..self.arrivals).map(Ticket).zip(older.iter().chain(newer))
    }

    /// The chance that a draw gives this example. Zero once it has left.
    pub fn probability(&self, ticket: Ticket) -> f64 {
        self.slot(ticket).map_or(0.0, |slot| self.pods.probability(slot))
    }

    /// Writes importance weights as [`Pods::fill_importance`] does. An example that has left
    /// gets 0.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`] or [`Error::InvalidSetting`].
    pub fn fill_importance(
        &self,
        tickets: &[Ticket],
        beta: f64,
        importance: &mut [f32],
    ) -> Result<(), Error> {
        let pods = tickets.iter().map(|&ticket| self.probability(ticket));
        crate::importance::fill(pods, beta, importance)
    }

    /// Makes the pods equal again and forgets the draws, in O(n). The examples stay.
    pub fn reset(&mut self) {
        self.pods.reset();
        self.entry_score = 1.0;
    }

    /// The number of examples held.
    pub fn len(&self) -> usize {
        self.examples.len()
    }

    /// Whether no example has entered yet.
    pub fn is_empty(&self) -> bool {
        self.examples.is_empty()
    }

    /// The most examples that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    fn oldest(&self) -> u64 {
        self.arrivals - self.len() as u64
    }

    fn ring_slot(&self, arrival: u64) -> usize {
        (arrival % self.capacity as u64) as usize
    }

    fn slot(&self, Ticket(arrival): Ticket) -> Option<usize> {
        (self.oldest()..self.arrivals).contains(&arrival).then(|| self.ring_slot(arrival))
    }
}

fn check_capacity(capacity: usize) -> Result<(), Error> {
    let expected = "at least 1";
    if capacity > 0 { Ok(()) } else { Err(Error::InvalidSetting { name: "capacity", expected }) }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
#[serde(rename = "Pool")]
struct Saved<T, S> {
    capacity: usize,
    examples: Vec<T>,
    arrivals: u64,
    entry_score: f64,
    pods: crate::pods::Saved<S>,
}

#[cfg(feature = "serde")]
impl<T, S> TryFrom<Saved<T, S>> for Pool<T, S> {
    type Error = Error;

    fn try_from(saved: Saved<T, S>) -> Result<Self, Error> {
        let Saved { capacity, examples, arrivals, entry_score, pods } = saved;
        let pods = pods.check()?;
        check_capacity(capacity)?;
        check_lengths(arrivals.min(capacity as u64) as usize, examples.len())?;
        check_lengths(examples.len(), pods.len())?;
        crate::pods::check_saved_score(entry_score)?;
        if pods.reading() != crate::Reading::OneScale {
            return Err(Error::InvalidSetting { name: "a pool's reading", expected: "one-scale" });
        }
        Ok(Self { capacity, examples, arrivals, entry_score, pods, present: Default::default() })
    }
}
