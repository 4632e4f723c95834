//! Models as people type them.

use crate::{Activation, Architecture, Error, Level, Loss, Shape};
use std::fmt;
use std::str::FromStr;

/// A model's kind and widths, such as `conv:16,8,8` or `dense:784,256,784`.
///
/// Plain `conv` is `conv:16,8,8`, the paper's. `unet:32,48x3` has two levels; the second has
/// three blocks instead of two. Plain `unet` is `unet:32,32,32`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spec {
    /// The widths of [`Architecture::conv`].
    Conv(Vec<usize>),
    /// The levels of [`Architecture::unet`].
    UNet(Vec<Level>),
    /// The widths of [`Architecture::dense`], with sigmoid hidden layers.
    Dense(Vec<usize>),
}

impl Spec {
    /// The model for images of this shape. A dense model takes its input from its first width.
    pub fn architecture(&self, image: Shape, loss: Loss) -> Result<Architecture, Error> {
        match self {
            Self::Conv(widths) => Architecture::conv(image, widths, loss),
            Self::UNet(levels) => Architecture::unet(image, levels, loss),
            Self::Dense(widths) => Architecture::dense(widths, Activation::Sigmoid, loss),
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (kind, list) = match text {
            "conv" => (text, "16,8,8"),
            "unet" => (text, "32,32,32"),
            _ => text.split_once(':').unwrap_or_default(),
        };
        let number = |text: &str| text.trim().parse().ok();
        let level = |text: &str| match text.split_once('x') {
            Some((width, blocks)) => Some(Level { width: number(width)?, blocks: number(blocks)? }),
            None => Some(Level { width: number(text)?, blocks: Level::USUAL_BLOCKS }),
        };
        let spec = match kind {
            "conv" => list.split(',').map(number).collect::<Option<_>>().map(Self::Conv),
            "dense" => list.split(',').map(number).collect::<Option<_>>().map(Self::Dense),
            "unet" => list.split(',').map(level).collect::<Option<_>>().map(Self::UNet),
            _ => None,
        };
        spec.ok_or_else(|| Error::Spec(text.to_owned()))
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = |&Level { width, blocks }: &Level| match blocks {
            Level::USUAL_BLOCKS => width.to_string(),
            _ => format!("{width}x{blocks}"),
        };
        let (kind, list): (_, Vec<_>) = match self {
            Self::Conv(widths) => ("conv", widths.iter().map(usize::to_string).collect()),
            Self::Dense(widths) => ("dense", widths.iter().map(usize::to_string).collect()),
            Self::UNet(levels) => ("unet", levels.iter().map(level).collect()),
        };
        write!(f, "{kind}:{}", list.join(","))
    }
}
