#![doc = include_str!("../README.md")]

mod activation;
pub mod conv;
#[cfg(feature = "cuda")]
pub mod cuda;
mod isa;
mod lanes;
mod loss;
pub mod matrix;
mod mixed;
mod noise;
mod shape;
mod tiled;
pub mod vector;

pub use activation::Activation;
pub use isa::Isa;
pub use loss::Loss;
pub use mixed::MixedLoss;
pub use noise::add_gaussian;
pub use shape::Shape;
