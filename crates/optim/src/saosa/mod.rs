//! SAOSA: learning rates that come from the network's own inputs and slopes.
//!
//! [`Published`] is the rule of Moradi Vartouni, Teshnehlab and Sedighian Kashi (2020), for one
//! auto-encoder and one example at a time. [`Saosa`] is our extension to batches and to any layer.

mod batched;
#[cfg(feature = "cuda")]
mod cuda;
mod published;

pub use batched::{LayerState, Sample, Saosa, SaosaState};
pub use limpid_kernels::Activation;
pub use published::{AutoEncoder, Published, PublishedConfig, PublishedState, Reading};
