#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod baseline;
mod encoder;
mod error;
mod event;
mod gauge;
mod group;
mod pairs;
mod series;
mod verdict;
mod watcher;

pub use error::Error;
pub use event::{Anomaly, Change, Drift, Event, Moved};
pub use watcher::Watcher;
