#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod adwin;
mod auto;
mod baseline;
mod check;
mod cusum;
mod ddm;
mod detector;
mod error;
mod histogram;
mod moments;
mod normal;
mod page_hinkley;
mod paper_cusum;
mod ranked;
mod repeats;
mod run_length;
mod sums;
mod wstd;

pub use adwin::Adwin;
pub use auto::{AutoCusum, AutoPageHinkley};
pub use cusum::Cusum;
pub use ddm::Ddm;
pub use detector::{Alarm, Change, Detector, Direction};
pub use error::Error;
pub use page_hinkley::PageHinkley;
pub use paper_cusum::PaperCusum;
pub use wstd::Wstd;
