//! The real program, run on files that each test makes.

mod general;
mod support;
