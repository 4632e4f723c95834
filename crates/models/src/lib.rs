#![doc = include_str!("../README.md")]

mod architecture;
mod description;
mod engine;
mod error;
mod network;
#[cfg(feature = "candle")]
mod reference;
mod spec;
mod unet;

pub use architecture::{Architecture, Layer, Reach};
pub use engine::{Batch, Engine, Probe, Rows};
pub use error::Error;
pub use limpid_kernels::conv::unet::{Role, Stage};
pub use limpid_kernels::conv::{Conv, Scale};
pub use limpid_kernels::{Activation, Isa, Loss, MixedLoss, Shape};
pub use network::Network;
#[cfg(feature = "candle")]
pub use reference::CandleNetwork;
pub use spec::Spec;
pub use unet::Level;
