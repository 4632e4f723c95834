//! What can go wrong with images.

use limpid_data::Shape;

/// Images or settings that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every image is constant, or shows no noise where noise is to be learnt from.
    #[error("there is nothing to learn from: the images are constant, or show no noise")]
    NothingToLearn,
    /// Two images that should match do not.
    #[error("the image is {image}, but its partner is {partner}")]
    OtherShape {
        /// The image's shape.
        image: Shape,
        /// That of its target or reference.
        partner: Shape,
    },
    /// Two stacks that should match do not.
    #[error("the image has {image} pages, but its partner has {partner}")]
    OtherPages {
        /// The image's pages.
        image: usize,
        /// Those of its target.
        partner: usize,
    },
    /// Targets were given to a lesson that takes none, or the reverse.
    #[error("targets go with the lesson of pairs, and with no other")]
    Targets,
    /// A model for colour met a single channel.
    #[error(
        "the model is for colour, and this image is grey or has a blank channel; train on images like it too"
    )]
    NoGreyNetwork,
    /// The loss needs values from 0 to 1, which only known noise or pairs give.
    #[error("learning from noisy images alone needs the squared loss")]
    NeedsSquaredLoss,
    /// A dense network met images that it cannot read.
    #[error(
        "a dense network needs small images of one size, with as many values as its first and last widths"
    )]
    NotForDense,
    /// A model file's parts do not fit together.
    #[error("the model is damaged: {0}")]
    Damaged(&'static str),
    /// The noise is out of range.
    #[error(transparent)]
    Data(#[from] limpid_data::Error),
    /// The network cannot be built, or does not fit an image.
    #[error(transparent)]
    Model(#[from] limpid_models::Error),
    /// Training failed.
    #[error(transparent)]
    Training(#[from] limpid_runner::Error),
    /// The model file is for another job, or damaged.
    #[error(transparent)]
    Store(#[from] limpid_store::Error),
}
