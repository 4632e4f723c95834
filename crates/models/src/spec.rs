//! Models as people type them.

use crate::{Activation, Architecture, Error, Loss, Shape};
use std::fmt;
use std::str::FromStr;

/// A model's kind and widths, such as `conv:16,8,8` or `dense:784,256,784`.
///
/// Plain `conv` is `conv:16,8,8`, the paper's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    /// The widths of [`Architecture::conv`].
    Conv(Vec<usize>),
    /// The widths of [`Architecture::dense`], with sigmoid hidden layers.
    Dense(Vec<usize>),
}

impl Spec {
    /// The model for images of this shape. A dense model takes its input from its first width.
    pub fn architecture(&self, image: Shape, loss: Loss) -> Result<Architecture, Error> {
        match self {
            Self::Conv(widths) => Architecture::conv(image, widths, loss),
            Self::Dense(widths) => Architecture::dense(widths, Activation::Sigmoid, loss),
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (kind, widths) =
            text.split_once(':').unwrap_or((text, if text == "conv" { "16,8,8" } else { "" }));
        match (kind, widths.split(',').map(|width| width.trim().parse()).collect()) {
            ("conv", Ok(widths)) => Ok(Self::Conv(widths)),
            ("dense", Ok(widths)) => Ok(Self::Dense(widths)),
            _ => Err(Error::Spec(text.to_owned())),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, widths) = match self {
            Self::Conv(widths) => ("conv", widths),
            Self::Dense(widths) => ("dense", widths),
        };
        write!(f, "{kind}:{}", widths.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
    }
}
