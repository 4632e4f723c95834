//! Learning and applying, on small scenes that the tests draw.

mod applying;
mod learning;
mod quality;
mod scenes;
