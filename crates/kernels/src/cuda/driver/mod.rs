//! The driver and NVRTC, through `cudarc`.

#![allow(unsafe_code)]

mod gpu;
mod launch;
mod mailbox;
mod stream;

pub use gpu::Gpu;
pub(super) use launch::{Arguments, Launch};
pub(super) use mailbox::Mailbox;
pub(super) use stream::{Span, Stream};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// `cudarc` looks for the name without a version first, in every folder.
const NEWER_COMPILER: &str =
    "put that of CUDA 13 first on LD_LIBRARY_PATH, by the name libnvrtc.so";

/// Why the GPU could not do its work.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library is missing.
    #[error("no NVIDIA driver was found; install one, or use the CPU")]
    NoDriver,
    /// The driver is there, but gives no GPU.
    #[error("no GPU can be used ({0}); check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU")]
    NoGpu(String),
    /// The compiler's library is missing.
    #[error(
        "CUDA's compiler library, NVRTC, was not found; install CUDA 13, and add the folder of that library to LD_LIBRARY_PATH (on Windows, to PATH)"
    )]
    NoCompiler,
    /// The first NVRTC that was found cannot compile the kernels. It holds the major version.
    #[error("the NVRTC that was found is of CUDA {0}; {NEWER_COMPILER}")]
    OldCompiler(i32),
    /// The driver cannot run what this NVRTC makes.
    #[error("the driver is for CUDA {driver}, but NVRTC is of CUDA {compiler}; update the driver")]
    OldDriver {
        /// Its major version.
        driver: i32,
        /// Likewise.
        compiler: i32,
    },
    /// NVRTC refused a kernel, as it does for a GPU that it does not know.
    #[error(
        "NVRTC {version} could not compile for this GPU. If it is older than the GPU, {NEWER_COMPILER}: {log}"
    )]
    Compile {
        /// Such as `12.4`.
        version: String,
        /// What it said.
        log: String,
    },
    /// The model and a batch do not fit.
    #[error("the GPU has no room for this model and batch; make the batch smaller")]
    NoRoom,
    /// Any other failure.
    #[error("the CUDA driver failed: {0}")]
    Driver(String),
}

fn describe(error: DriverError) -> String {
    error.error_string().map_or(format!("{:?}", error.0), |text| text.to_string_lossy().into())
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::NoRoom,
            _ => Self::Driver(describe(error)),
        }
    }
}
