//! The real program, run on files that each test makes.

mod denoise;
mod faults;
mod formats;
mod general;
mod pictures;
mod support;
mod tables;
mod watch;
