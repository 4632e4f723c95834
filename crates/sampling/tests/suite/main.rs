//! Tests of the public interface, in one binary so that they link once.

mod alias;
mod dynamic;
mod pods;
mod pool;
#[cfg(feature = "serde")]
mod saving;
mod support;
