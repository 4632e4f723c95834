//! SIMD loops for training small neural networks.
//!
//! Each loop is written once over portable vectors, and an [`Isa`] picks its compiled form at run
//! time. No result depends on the number of threads.
//!
//! This crate is the workspace's inner layer, and holds all of its `unsafe`. Like slice indexing,
//! its functions panic on lengths that do not fit each other; `limpid-models` and `limpid-optim`
//! check users' input before it gets here.

mod activation;
pub mod conv;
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
