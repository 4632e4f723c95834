//! Whole training steps on an NVIDIA GPU.
//!
//! The kernels are C++ templates, in the `.cu` file beside the Rust that launches them. NVRTC
//! compiles them for the model at hand. The driver and NVRTC are loaded when first needed.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `trainer` | Queues updates, and replays them as graphs |
//! | `batch` | Gathers examples, and puts noise on them |
//! | `engine` | Losses and gradients: fused for small chains, else a layer at a time |
//! | `rules` | The optimizers' steps |
//! | `driver` | Memory, compiling and launching |

mod batch;
mod driver;
mod engine;
mod model;
mod orders;
mod product;
mod rules;
mod trainer;

pub use batch::{Corruption, Slot, Stored, Supply};
pub use driver::{Error, Gpu};
pub use model::{Layer, Mapping, Model, Objective};
pub use orders::{Orders, Work};
pub use rules::{Bases, Descent, Divide, Published, Rule, Sampled, Saosa};
pub use trainer::{Gradient, Learnt, Setup, Trainer};
