//! Drift detectors for streams of numbers.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod check;
mod cusum;
mod detector;
mod error;
mod moments;
mod page_hinkley;
mod paper_cusum;
mod sums;

pub use cusum::Cusum;
pub use detector::{Alarm, Change, Detector, Direction};
pub use error::Error;
pub use page_hinkley::PageHinkley;
pub use paper_cusum::PaperCusum;
