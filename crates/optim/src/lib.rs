#![doc = include_str!("../README.md")]

mod basis;
mod block;
#[cfg(feature = "candle")]
mod candle;
mod config;
#[cfg(feature = "cuda")]
mod cuda;
mod elementwise;
mod error;
mod optimizer;
pub mod saosa;
mod schedule;
mod soap;

pub use basis::Basis;
pub use block::Block;
#[cfg(feature = "candle")]
pub use candle::VarOptimizer;
pub use config::{Config, Rotation};
#[cfg(feature = "cuda")]
pub use cuda::GpuRule;
pub use elementwise::{Moments, Momentum, Scaling};
pub use error::Error;
pub use optimizer::{BlockState, Optimizer, State};
pub use schedule::{Decay, Schedule};
