#![doc = include_str!("../README.md")]

mod apply;
mod error;
mod learn;
mod model;
mod noise;
mod picture;
mod quality;
mod range;
mod rank;
mod raster;
mod scaling;
mod taming;

pub use apply::{Denoiser, Treatment};
pub use error::Error;
pub use learn::{Corpus, Course, Lesson, Plan};
pub use model::ImageModel;
pub use quality::Quality;
pub use scaling::Scaling;
pub use taming::Taming;
