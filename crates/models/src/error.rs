//! What can go wrong with a model.

/// A model that cannot be built, or data that does not fit it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a [`Spec`](crate::Spec).
    #[error(
        "`{0}` is not a model; write one like `unet:32,32,32`, `conv:16,8,8` or `dense:784,256,784`"
    )]
    Spec(String),
    /// A size is zero, or there are no layers.
    #[error("a model needs at least one layer, and no size may be zero")]
    Empty,
    /// The model is past [`Architecture::MOST_VALUES`](crate::Architecture::MOST_VALUES).
    #[error(
        "the model is too large: it may have 2^28 parameters, and as many values for one example"
    )]
    TooLarge,
    /// A U-Net has too many levels or blocks.
    #[error("a U-Net may have 8 levels of 32 blocks")]
    TooDeep,
    /// A slice has the wrong length.
    #[error("expected {expected} {what}, but got {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// The length that fits.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// The examples are not of the model's shape.
    #[error("the model reads {expected}, but the examples are {found}")]
    Shape {
        /// What the model reads.
        expected: crate::Shape,
        /// What it was given.
        found: crate::Shape,
    },
    /// The network has no such dense layer to end an encoder at.
    #[error("the network has no dense layer number {0}, counting from 1")]
    NoSuchLayer(usize),
    /// An engine was given a network that it was not made for.
    #[error("the engine was made for another architecture")]
    OtherArchitecture,
    /// The networks do not form a stack.
    #[error(
        "a stack needs dense auto-encoders with one hidden layer, each reading the codes of the one before"
    )]
    NotStackable,
    /// A tensor operation failed.
    #[cfg(feature = "candle")]
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

pub(crate) fn expect_len(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}
