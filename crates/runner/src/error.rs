//! What can stop a run.

/// Why a run could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The loss stopped being a number.
    #[error(
        "training diverged: the loss or the weights stopped being finite at step {step}; try a lower learning rate"
    )]
    Diverged {
        /// The step, counting from 1.
        step: u64,
    },
    /// Cross-entropy was asked of targets outside its domain.
    #[error(
        "cross-entropy needs targets from 0 to 1, but these run from {low} to {high}; scale them, or use a squared loss"
    )]
    TargetRange {
        /// The least target.
        low: f32,
        /// The greatest target.
        high: f32,
    },
    /// A class has no output in the network.
    #[error("the labels name {classes} classes, but the network has {outputs} outputs")]
    TooManyClasses {
        /// One more than the highest label.
        classes: usize,
        /// The network's outputs.
        outputs: usize,
    },
    /// The batch size is out of range.
    #[error("a batch holds from 1 to 2^20 examples, not {0}")]
    BatchSize(usize),
    /// The detector watches a validation loss, and the task has no validation set.
    #[error("watching a validation loss needs a task with validation examples")]
    NoValidation,
    /// The paper's rule was asked to train something other than what it is written for.
    #[error(
        "SAOSA as published trains only dense networks with one hidden layer and a squared loss"
    )]
    NotForPublishedSaosa,
    /// The data is unusable.
    #[error(transparent)]
    Data(#[from] limpid_data::Error),
    /// The data does not fit the model.
    #[error(transparent)]
    Model(#[from] limpid_models::Error),
    /// The optimizer's settings are wrong.
    #[error(transparent)]
    Optimizer(#[from] limpid_optim::Error),
    /// The pods refused an update.
    #[error(transparent)]
    Sampler(#[from] limpid_sampling::Error),
    /// The detector's settings are wrong.
    #[error(transparent)]
    Detector(#[from] limpid_drift::Error),
}
