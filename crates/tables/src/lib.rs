#![doc = include_str!("../README.md")]

pub mod blueprint;
mod cholesky;
mod error;
mod grid;
mod jobs;
mod layout;
mod lesson;
mod levels;
mod mixture;
mod model;
mod plan;
mod predict;
mod scale;
mod schema;
mod surprise;
mod training;

pub use error::Error;
pub use jobs::{Check, Classes, Codes, Filled, Job, Scores};
pub use model::{Applied, Model};
pub use schema::Unseen;
pub use training::Training;
