//! What the work runs on.

use anyhow::Result;
use clap::{Args, ValueEnum};
use limpid_models::Isa;
use limpid_runner::Device;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The name of the GPU that was asked for, and whether it has been given work.
static GPU: OnceLock<&str> = OnceLock::new();
static GPU_USED: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
pub(crate) struct Machine {
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where networks learn; the CPU does the rest
    #[arg(long, global = true, default_value = "cpu")]
    device: DeviceName,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DeviceName {
    Cpu,
    Cuda,
}

impl Machine {
    pub(crate) fn start(&self) -> Result<()> {
        if self.device == DeviceName::Cuda {
            _ = GPU.set(Device::gpu_name()?);
        }
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }
}

/// Where a network that is about to learn should do so.
pub(crate) fn trainer() -> Device {
    GPU_USED.store(true, Ordering::Relaxed);
    if GPU.get().is_some() { Device::Cuda } else { Device::Cpu }
}

/// Whether a GPU was asked for, and has had nothing to do.
pub(crate) fn gpu_is_idle() -> bool {
    GPU.get().is_some() && !GPU_USED.load(Ordering::Relaxed)
}

pub(crate) fn gpu_failed(error: &anyhow::Error) -> bool {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(limpid_images::Error::Training(error)), _)
        | (_, Some(limpid_tables::Error::Training(error))) => error.is_of_gpu(),
        _ => false,
    }
}

/// The devices as every run names them, such as `cpu (avx2, 2 threads)`.
pub(crate) fn device() -> String {
    let threads = crate::console::count(rayon::current_num_threads(), "thread");
    let gpu = GPU.get().filter(|_| !gpu_is_idle()).map(|name| format!("cuda ({name}) and "));
    format!("{}cpu ({}, {threads})", gpu.unwrap_or_default(), Isa::best().name())
}
