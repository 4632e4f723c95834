#![doc = include_str!("../README.md")]

mod error;
mod learner;
mod observer;
mod settings;
mod snapshot;
mod source;
mod stack;
mod stream;
mod task;
mod teacher;
mod train;
mod watch;

pub use error::Error;
pub use observer::{Observer, Rate, Step};
pub use settings::{Budget, Method, Recipe, Sampler, Settings, Updates};
pub use snapshot::Snapshot;
pub use source::{Generator, Source};
pub use stack::{Stack, encode};
pub use task::Task;
pub use train::{Summary, train};
pub use watch::{DriftDetector, Signal, Watch};
