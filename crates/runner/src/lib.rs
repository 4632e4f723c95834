#![doc = include_str!("../README.md")]

mod error;
mod learner;
mod observer;
mod settings;
mod stack;
mod stream;
mod task;
mod train;
mod watch;

pub use error::Error;
pub use observer::{Observer, Rate, Step};
pub use settings::{Budget, Method, Recipe, Sampler, Settings, Updates};
pub use stack::{Stack, encode};
pub use task::Task;
pub use train::{Summary, train};
pub use watch::{DriftDetector, Signal, Watch};
