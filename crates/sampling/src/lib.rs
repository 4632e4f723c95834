#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod dynamic;
mod error;
mod node;
mod pods;
mod rule;
mod tree;

pub use dynamic::DynamicWeights;
pub use error::Error;
pub use pods::{Pods, Reading};
pub use rule::{Loss, PowerOfLoss, Rule, TanhOverDraws};
