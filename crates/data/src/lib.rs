#![doc = include_str!("../README.md")]

mod array;
mod error;
mod examples;
mod gzip;
pub mod idx;
pub mod image;
mod noise;
pub mod npy;
mod scalar;
pub mod table;

pub use error::{Error, Problem};
pub use examples::{Examples, Labelled, Values};
pub use limpid_kernels::Shape;
pub use noise::Noise;
