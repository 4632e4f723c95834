//! The device, and the kernels that have been compiled for it.

use super::{Error, Launch, describe};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaContext, CudaFunction};
use cudarc::nvrtc::{self, Ptx};
use rayon::prelude::*;
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

macro_rules! sources {
    ($($file:literal),*) => {
        concat!($("#line 1 \"", $file, "\"\n", include_str!(concat!("../", $file))),*)
    };
}

const SOURCES: &str = sources!(
    "common.cu",
    "batch.cu",
    "product.cu",
    "engine/loss.cu",
    "engine/views.cu",
    "engine/layered.cu",
    "engine/fused.cu",
    "rules/total.cu",
    "rules/descent.cu",
    "rules/saosa.cu",
    "rules/published.cu"
);

/// Whoever needs it first compiles it, and the others wait.
type Kernel = OnceLock<Result<CudaFunction, Error>>;

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows.
#[derive(Debug)]
pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    name: String,
    architecture: String,
    /// NVRTC's version.
    compiler: String,
    pub(in crate::cuda) multiprocessors: usize,
    /// The most bytes of shared memory that a block can have.
    pub(in crate::cuda) shared_memory: usize,
    /// By [`Launch::entry`].
    kernels: Mutex<HashMap<String, Arc<Kernel>>>,
}

impl Gpu {
    /// Opens it, once for the process.
    pub fn get() -> Result<&'static Self, Error> {
        static GPU: OnceLock<Result<Gpu, Error>> = OnceLock::new();
        GPU.get_or_init(Self::open).as_ref().map_err(Error::clone)
    }

    /// Such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn open() -> Result<Self, Error> {
        // SAFETY: loading NVIDIA's libraries runs their initialisers, as linking to them would.
        if !unsafe { cudarc::driver::sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        let context = CudaContext::new(0).map_err(|error| Error::NoGpu(describe(error)))?;
        // SAFETY: as above.
        if !unsafe { nvrtc::sys::is_culib_present() } {
            return Err(Error::NoCompiler);
        }
        let (mut driver, mut compiler, mut release) = (0, 0, 0);
        // SAFETY: each call only writes the numbers that it is lent.
        unsafe {
            cudarc::driver::sys::cuDriverGetVersion(&mut driver).result()?;
            _ = nvrtc::sys::nvrtcVersion(&mut compiler, &mut release);
        }
        if compiler < 12 {
            return Err(Error::OldCompiler(compiler));
        } else if compiler > driver / 1000 {
            return Err(Error::OldDriver { driver: driver / 1000, compiler });
        }
        // SAFETY: each allocation is used on the one stream that made it.
        unsafe { context.disable_event_tracking() };
        let (major, minor) = context.compute_capability()?;
        if major < 7 {
            return Err(Error::NoGpu(format!(
                "its compute capability, {major}.{minor}, is under 7"
            )));
        }
        let attribute = |which| context.attribute(which).map(|value| value as usize);
        Ok(Self {
            name: context.name()?,
            architecture: format!("sm_{major}{minor}"),
            compiler: format!("{compiler}.{release}"),
            multiprocessors: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )?,
            shared_memory: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            kernels: Mutex::default(),
            context,
        })
    }

    /// Each launch's kernel. The new ones are compiled side by side.
    pub(in crate::cuda) fn kernels<'a>(
        &self,
        launches: &'a [Launch],
    ) -> Result<Vec<CudaFunction>, Error> {
        let (mut known, mut new) =
            (self.kernels.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        let find = |launch: &'a Launch| {
            let kernel = known.entry(launch.entry.clone()).or_insert_with(|| {
                let kernel = Arc::<Kernel>::default();
                new.push((launch, kernel.clone()));
                kernel
            });
            (launch, kernel.clone())
        };
        let all: Vec<_> = launches.iter().map(find).collect();
        drop(known);
        let get = |(launch, kernel): (&Launch, Arc<Kernel>)| {
            kernel.get_or_init(|| self.load(launch)).clone()
        };
        new.into_par_iter().try_for_each(|kernel| get(kernel).map(drop))?;
        all.into_iter().map(get).collect()
    }

    fn load(
        &self,
        &Launch { ref entry, shared_bytes, .. }: &Launch,
    ) -> Result<CudaFunction, Error> {
        let source = format!("{SOURCES}#line 1 \"entry\"\n{entry}");
        let module = self.context.load_module(Ptx::from_binary(self.compile(source)?))?;
        let kernel = module.load_function("entry")?;
        if shared_bytes > 0 {
            kernel.set_attribute(
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shared_bytes as i32,
            )?;
        }
        Ok(kernel)
    }

    /// Machine code, since a driver of an earlier minor version would refuse NVRTC's PTX.
    fn compile(&self, source: String) -> Result<Vec<u8>, Error> {
        let source = CString::new(source).expect("the sources are text");
        let target = format!("--gpu-architecture={}", self.architecture);
        let options = [&target, "--std=c++17", "--device-as-default-execution-space", "--ftz=true"];
        let failure = |log| Error::Compile { version: self.compiler.clone(), log };
        let program = nvrtc::result::create_program(&source, None)
            .map_err(|error| failure(error.to_string()))?;
        // SAFETY: the program lives until the last call, and `code` has the size that NVRTC gave.
        unsafe {
            let code = nvrtc::result::compile_program(program, &options).and_then(|()| {
                let mut len = 0;
                nvrtc::sys::nvrtcGetCUBINSize(program, &mut len).result()?;
                let mut code = vec![0_u8; len];
                nvrtc::sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result().map(|()| code)
            });
            let log = nvrtc::result::get_program_log(program).unwrap_or_default();
            _ = nvrtc::result::destroy_program(program);
            let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
            code.map_err(|error| failure(format!("{error} {}", log.trim_end_matches('\0'))))
        }
    }
}
