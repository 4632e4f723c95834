#![doc = include_str!("../README.md")]

mod atomic;
mod error;
mod model;
mod state;

pub use atomic::{Durability, remove_drafts, write_atomically};
pub use error::Error;
pub use model::ModelFile;
pub use state::StateFormat;
