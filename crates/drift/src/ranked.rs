//! A queue of values that can also say where a value ranks among them.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RankedQueue {
    arrivals: VecDeque<f64>,
    sorted: Vec<f64>,
}

impl RankedQueue {
    pub(crate) fn len(&self) -> usize {
        self.sorted.len()
    }

    /// Oldest first.
    #[cfg(feature = "serde")]
    pub(crate) fn iter(&self) -> impl Iterator<Item = f64> {
        self.arrivals.iter().copied()
    }

    pub(crate) fn clear(&mut self) {
        self.arrivals.clear();
        self.sorted.clear();
    }

    /// How many of the values lie below `value`, less how many lie above.
    pub(crate) fn balance(&self, value: f64) -> i64 {
        self.below(value) as i64 - (self.len() - self.up_to(value)) as i64
    }

    /// Adds a value. If there were `limit` already, the oldest leaves and is returned.
    pub(crate) fn push(&mut self, value: f64, limit: usize) -> Option<f64> {
        let oldest = if self.len() >= limit { self.arrivals.pop_front() } else { None };
        self.arrivals.push_back(value);
        // Only the values strictly between the two need to move.
        match oldest {
            None => self.sorted.insert(self.up_to(value), value),
            Some(oldest) if oldest < value => {
                let (gap, place) = (self.up_to(oldest) - 1, self.below(value) - 1);
                self.sorted.copy_within(gap + 1..=place, gap);
                self.sorted[place] = value;
            }
            Some(oldest) if oldest > value => {
                let (gap, place) = (self.below(oldest), self.up_to(value));
                self.sorted.copy_within(place..gap, place + 1);
                self.sorted[place] = value;
            }
            Some(_) => {}
        }
        oldest
    }

    fn below(&self, value: f64) -> usize {
        self.sorted.partition_point(|&other| other < value)
    }

    fn up_to(&self, value: f64) -> usize {
        self.sorted.partition_point(|&other| other <= value)
    }
}
