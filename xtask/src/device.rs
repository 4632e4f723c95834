//! The `--device` option.

use anyhow::Result;
use limpid_runner::Device;
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DeviceName {
    #[default]
    Cpu,
    /// An NVIDIA GPU; build with `--features cuda`
    Cuda,
}

impl DeviceName {
    pub(crate) fn device(self) -> Device {
        if self == Self::Cuda { Device::Cuda } else { Device::Cpu }
    }

    /// The GPU's name if it is meant, or why it cannot be used.
    pub(crate) fn gpu(self) -> Result<Option<&'static str>> {
        Ok((self == Self::Cuda).then(Device::gpu_name).transpose()?)
    }
}
