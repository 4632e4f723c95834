#![doc = include_str!("../README.md")]

mod graph;
mod images;
mod layers;
mod proto;

pub use images::image_model;
pub use layers::network;

/// A model that has no ONNX form.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The image model lacks the network that was asked for.
    #[error("the model has no network for {0} channels")]
    NoNetwork(usize),
    /// The network has a layer or an output that this crate does not know.
    #[error("this kind of network cannot be exported")]
    Unsupported,
}
