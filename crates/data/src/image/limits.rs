//! What a header may promise, checked before anything is allocated.

use super::page::Layout;
use crate::Problem;

const MOST_PIXELS: u64 = 1 << 32;
const MOST_BYTES: u64 = 1 << 36;
const MOST_PAGES: u64 = 1 << 22;

/// The most bytes that one byte of a deflate stream can stand for.
pub(super) const DEFLATE_RATIO: u64 = 1032;

/// What one file may still claim.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    file_len: u64,
    /// The fewest bytes of the file that could hold the pages so far.
    stored: u64,
    memory: u64,
    pages: u64,
}

impl Allowance {
    pub(super) fn new(file_len: u64) -> Self {
        Self { file_len, stored: 0, memory: 0, pages: 0 }
    }

    pub(super) fn file_len(&self) -> u64 {
        self.file_len
    }

    /// Claims `count` pages, whose compression shrinks them by `ratio` at the very most.
    pub(super) fn claim(&mut self, layout: Layout, count: u64, ratio: u64) -> Result<(), Problem> {
        let refuse = |cause: String| Err(Problem::Format(cause));
        let (height, width) = (layout.shape.height as u64, layout.shape.width as u64);
        if layout.shape.values() == 0 || count == 0 {
            return refuse("it holds no pixels".into());
        }
        if height.saturating_mul(width) > MOST_PIXELS {
            return refuse(format!(
                "its header gives {width} x {height} pixels; we read up to {MOST_PIXELS} in a page"
            ));
        }
        self.pages = self.pages.saturating_add(count);
        if self.pages > MOST_PAGES {
            return refuse(format!("it has more than the {MOST_PAGES} pages that we read"));
        }
        let samples = (layout.samples() as u64).saturating_mul(count);
        self.memory = self.memory.saturating_add(samples.saturating_mul(layout.kind.size() as u64));
        if self.memory > MOST_BYTES {
            return refuse(format!("it has more than the {} GiB that we read", MOST_BYTES >> 30));
        }
        self.stored += samples * u64::from(layout.bits) / 8 / ratio;
        if self.stored > self.file_len { Err(Problem::Cut) } else { Ok(()) }
    }
}
