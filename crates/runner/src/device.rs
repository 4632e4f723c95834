//! Where a network learns.

use crate::learner::Learner;
use crate::queue::{Lagging, Worker};
use crate::{Error, Observer, Settings, Summary, Task};
use limpid_models::{Architecture, Network};

#[cfg(feature = "cuda")]
use crate::gpu;

/// Where a network learns. It is the same network on each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The current rayon pool.
    #[default]
    Cpu,
    /// The first NVIDIA GPU that `CUDA_VISIBLE_DEVICES` allows. It needs the `cuda` feature.
    ///
    /// Batches are sent ahead in rounds, so the pods and the detector hear of each 8 to 15 batches
    /// late. See [`Step::ahead`](crate::Step::ahead).
    Cuda,
    /// The CPU with a GPU's rounds, to measure what that lag costs.
    LaggingCpu,
}

/// How far the GPU's results for one batch are from the CPU's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Agreement {
    /// Whether the fused kernel made them.
    pub fused: bool,
    /// The length of the losses' error, over that of the losses.
    pub losses: f32,
    /// The same for the gradient of the worst layer.
    pub gradient: f32,
}

impl Device {
    /// What [`train`](crate::train) does, on this device.
    pub fn train(
        self,
        network: &mut Network,
        task: &Task,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Summary, Error> {
        // From inside the pool, handing work to a thread takes no system call.
        rayon::scope(|_| crate::train::run(self, network, task, settings, observer))
    }

    /// The name of the GPU that [`Cuda`](Self::Cuda) means, or why there is none.
    pub fn gpu_name() -> Result<&'static str, Error> {
        gpu::name()
    }

    /// Takes `batch` examples of `task` through a new network on the GPU and on the CPU, and
    /// compares the results.
    pub fn compare(
        architecture: &Architecture,
        task: &Task,
        batch: usize,
    ) -> Result<Agreement, Error> {
        gpu::compare(architecture, task, batch)
    }

    /// `None` for the plain CPU, which learns each batch as it is drawn.
    pub(crate) fn worker(self) -> Option<NewWorker> {
        match self {
            Self::Cpu => None,
            Self::Cuda => Some(gpu::worker),
            Self::LaggingCpu => {
                Some(|learner, job| Ok(Box::new(Lagging::new(learner, job.network))))
            }
        }
    }
}

/// What a worker is made for.
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(crate) struct Job<'a> {
    pub network: &'a Network,
    pub task: &'a Task<'a>,
    /// Examples in an update.
    pub batch: usize,
    /// Updates in a whole round.
    pub round: usize,
}

type NewWorker = fn(Learner, Job) -> Result<Box<dyn Worker>, Error>;

#[cfg(not(feature = "cuda"))]
mod gpu {
    use super::*;

    pub(super) fn name() -> Result<&'static str, Error> {
        Err(Error::NoCuda)
    }

    pub(super) fn compare(_: &Architecture, _: &Task, _: usize) -> Result<Agreement, Error> {
        Err(Error::NoCuda)
    }

    pub(super) fn worker(_: Learner, _: Job) -> Result<Box<dyn Worker>, Error> {
        Err(Error::NoCuda)
    }
}
