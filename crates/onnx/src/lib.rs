#![doc = include_str!("../README.md")]

mod graph;
mod images;
mod layers;
mod proto;
mod tables;

pub use images::image_model;
pub use layers::network;
pub use tables::table_model;

/// A model that has no ONNX form.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The image model lacks the network that was asked for.
    #[error("the model has no network for {0} channels")]
    NoNetwork(usize),
    /// The table model does nothing but impute.
    #[error("the model only imputes, which has no ONNX form; score, encode and classify have one")]
    OnlyImputes,
    /// The network has a layer or an output that this crate does not know.
    #[error("this kind of network cannot be exported")]
    Unsupported,
}
