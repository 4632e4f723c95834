//! What the work runs on.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use limpid_models::Isa;

#[derive(Args)]
pub(crate) struct Machine {
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where to compute
    #[arg(long, global = true, default_value = "cpu")]
    device: Device,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Device {
    Cpu,
    Cuda,
}

impl Machine {
    pub(crate) fn start(&self) -> Result<()> {
        if self.device == Device::Cuda {
            bail!("this release of limpid has no CUDA support; use --device cpu");
        }
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }
}

/// The device as every run names it, such as `cpu (avx2, 2 threads)`.
pub(crate) fn device() -> String {
    let threads = crate::console::count(rayon::current_num_threads(), "thread");
    format!("cpu ({}, {threads})", Isa::best().name())
}
