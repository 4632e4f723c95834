#![doc = include_str!("../README.md")]

mod error;
mod learner;
mod observer;
mod settings;
mod stack;
mod stream;
mod task;
mod train;

pub use error::Error;
pub use observer::{Observer, Rate, Step};
pub use settings::{
    Budget, DriftDetector, Method, Recipe, Sampler, Settings, Signal, Updates, Watch,
};
pub use stack::{Stack, encode};
pub use task::Task;
pub use train::{Summary, train};
