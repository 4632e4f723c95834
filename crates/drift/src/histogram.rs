//! ADWIN's exponential histogram: a long window in a few buckets, finer toward the present.

use alloc::vec::Vec;

use crate::Error;
use crate::check::require;

/// A row with more buckets than this merges its oldest two into one of the next row.
const ROW_LENGTH: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Histogram {
    /// Each bucket's sum, oldest first. Those past the rows are single values, not yet merged.
    sums: Vec<f64>,
    /// `rows[r]` buckets hold 2^r values each.
    rows: Vec<usize>,
}

impl Histogram {
    #[inline]
    pub(crate) fn push(&mut self, value: f64) {
        self.sums.push(value);
    }

    pub(crate) fn clear(&mut self) {
        self.sums.clear();
        self.rows.clear();
    }

    /// Merging many values at once ends in the same buckets as merging after each, and costs less.
    pub(crate) fn merge(&mut self) {
        let mut arrivals = self.sums.len() - self.rows.iter().sum::<usize>();
        let mut end = self.sums.len();
        let mut row = 0;
        while arrivals > 0 {
            if row == self.rows.len() {
                self.rows.push(0);
            }
            let length = self.rows[row] + arrivals;
            let start = end - length;
            let pairs = length.saturating_sub(ROW_LENGTH).div_ceil(2);
            let buckets = &mut self.sums[start..end];
            for pair in 0..pairs {
                buckets[pair] = buckets[2 * pair] + buckets[2 * pair + 1];
            }
            end = start + pairs;
            self.sums.drain(end..end + pairs);
            self.rows[row] = length - 2 * pairs;
            arrivals = pairs;
            row += 1;
        }
    }

    /// Visits each boundary of the merged buckets with the count and sum of the values after it.
    pub(crate) fn for_each_cut(&self, mut visit: impl FnMut(f64, f64)) {
        let mut sums = self.sums.iter().rev();
        let (mut size, mut count, mut total) = (1.0, 0.0, 0.0);
        for &length in &self.rows {
            for sum in sums.by_ref().take(length) {
                count += size;
                total += sum;
                visit(count, total);
            }
            size *= 2.0;
        }
    }

    /// Checks that this is a histogram of `count` values.
    pub(crate) fn check(&self, count: f64) -> Result<(), Error> {
        require(self.rows.iter().all(|length| (1..=ROW_LENGTH).contains(length)), Error::State)?;
        let unmerged = self.sums.len().checked_sub(self.rows.iter().sum()).ok_or(Error::State)?;
        let merged = self.rows.iter().rfold(0.0, |above, &length| 2.0 * above + length as f64);
        let finite = self.sums.iter().all(|sum| sum.is_finite());
        require(finite && merged + unmerged as f64 == count, Error::State)
    }
}
