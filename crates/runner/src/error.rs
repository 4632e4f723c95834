//! What can stop a run.

/// Why a run could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The loss stopped being a number.
    #[error(
        "training diverged: the loss or the weights stopped being finite at step {step}; scale the data down, or lower the learning rate if the method has one"
    )]
    Diverged {
        /// The step, counting from 1.
        step: u64,
    },
    /// The loss or the noise is only for values from 0 to 1.
    #[error("{user} needs examples from 0 to 1, but these run from {low} to {high}; scale them")]
    Range {
        /// What needs that range.
        user: &'static str,
        /// The least value.
        low: f32,
        /// The greatest value.
        high: f32,
    },
    /// A softmax network was asked to denoise.
    #[error("a softmax loss needs labelled examples")]
    NoLabels,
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
    /// A snapshot does not fit the run that was to go on from it.
    #[error("the snapshot is of a run with other data or settings")]
    OtherSnapshot,
    /// A source has nothing to draw.
    #[error("there are no examples to learn from")]
    NoExamples,
    /// A GPU was asked for, and the `cuda` feature is off.
    #[error("this build has no CUDA support; build it with `--features cuda`, or use the CPU")]
    NoCuda,
    /// The GPU's results for the first batch are not the CPU's.
    #[error(
        "the GPU's results for the first batch differ from the CPU's (losses by {:.0e}, gradients by {:.0e}), so nothing was trained; use the CPU, and please report the model and the GPU",
        .0.losses, .0.gradient
    )]
    Disagrees(crate::Agreement),
    /// The GPU is missing, or failed.
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Cuda(#[from] limpid_kernels::cuda::Error),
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

impl Error {
    /// Whether the GPU is at fault, and not the run: the same run may well go on elsewhere.
    pub fn is_of_gpu(&self) -> bool {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => true,
            Self::NoCuda | Self::Disagrees(_) => true,
            _ => false,
        }
    }
}
