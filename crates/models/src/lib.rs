//! Convolutional and dense auto-encoders, on candle and on a tuned CPU engine.
//!
//! An [`Architecture`] describes a model once, as data, and a [`Network`] adds its parameters. Two
//! interpreters run it: the fast [`Engine`], and [`CandleNetwork`], a candle `Module` made of plain
//! tensor operations, against which the engine is tested.
//!
//! ```
//! use limpid_models::{Architecture, Engine, Network};
//!
//! let network = Network::new(Architecture::paper(), 1);
//! assert_eq!(network.parameters().len(), 2561);
//! let denoised = Engine::new(network.architecture()).outputs(&network, &[0.5; 28 * 28])?;
//! assert_eq!(denoised.len(), 28 * 28);
//! # Ok::<(), limpid_models::Error>(())
//! ```

mod architecture;
mod description;
mod engine;
mod error;
mod network;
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
pub use reference::CandleNetwork;
pub use spec::Spec;
pub use unet::Level;
