#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod alias;
mod cache;
mod dynamic;
mod error;
mod importance;
mod node;
mod pods;
mod pool;
mod rule;
mod tree;

pub use alias::AliasTable;
pub use dynamic::DynamicWeights;
pub use error::Error;
pub use pods::{Pods, Reading};
pub use pool::{Pool, Ticket};
pub use rule::{Loss, PowerOfLoss, Rule, TanhOverDraws};
