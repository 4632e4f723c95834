#![doc = include_str!("../README.md")]

mod device;
mod error;
#[cfg(feature = "cuda")]
mod gpu;
mod learner;
mod lessons;
mod observer;
mod queue;
mod settings;
mod snapshot;
mod source;
mod stack;
mod stream;
mod task;
mod teacher;
mod train;
mod watch;

pub use device::{Agreement, Device};
pub use error::Error;
pub use observer::{Observer, Rate, Step};
pub use settings::{Budget, Method, Recipe, Sampler, Settings, Updates};
pub use snapshot::Snapshot;
pub use source::{Generator, Source};
pub use stack::{Stack, encode};
pub use task::Task;
pub use train::{Summary, train};
pub use watch::{DriftDetector, Signal, Watch};
