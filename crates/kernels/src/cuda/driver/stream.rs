//! Device memory, and the queue of work on it.

use super::{Error, Gpu, Launch};
use bytemuck::Pod;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    CudaGraph, CudaSlice, CudaStream, DevicePtr, LaunchConfig, PushKernelArg, result,
};
use std::sync::Arc;

/// Words of memory that kernels can reach. The default is empty.
#[derive(Clone, Debug, Default)]
pub(in crate::cuda) struct Span {
    /// `None` for a mailbox's, which outlives its graphs.
    _owner: Option<Arc<CudaSlice<u32>>>,
    pub(super) address: u64,
    len: usize,
}

impl Span {
    pub(super) fn unowned(address: u64, len: usize) -> Self {
        Self { _owner: None, address, len }
    }

    pub(in crate::cuda) fn len(&self) -> usize {
        self.len
    }

    pub(in crate::cuda) fn part(&self, start: usize, len: usize) -> Self {
        assert!(start + len <= self.len, "a span is too short");
        Self { address: self.address + 4 * start as u64, len, ..self.clone() }
    }

    /// Share `index` of `count` equal ones.
    pub(in crate::cuda) fn share(&self, index: usize, count: usize) -> Self {
        self.part(self.len / count * index, self.len / count)
    }

    /// Cuts `len` words off the front.
    pub(in crate::cuda) fn take(&mut self, len: usize) -> Self {
        let front = self.part(0, len);
        *self = self.part(len, self.len - len);
        front
    }
}

/// Work that the GPU does in order, while the host goes on.
#[derive(Debug)]
pub(in crate::cuda) struct Stream {
    pub gpu: &'static Gpu,
    pub(super) queue: Arc<CudaStream>,
}

impl Stream {
    pub(in crate::cuda) fn new(gpu: &'static Gpu) -> Result<Self, Error> {
        Ok(Self { gpu, queue: gpu.context.new_stream()? })
    }

    pub(in crate::cuda) fn free_bytes(&self) -> Result<usize, Error> {
        Ok(self.gpu.context.mem_get_info()?.0)
    }

    /// Memory for kernels to fill. They index it by an `int`, and step a little past its end.
    pub(in crate::cuda) fn scratch(&self, len: usize) -> Result<Span, Error> {
        if len > 1 << 30 { Err(Error::NoRoom) } else { self.allocate(len) }
    }

    pub(in crate::cuda) fn upload<T: Pod>(&self, values: &[T]) -> Result<Span, Error> {
        let span = self.allocate(size_of_val(values).div_ceil(4))?;
        self.write(&span, values).map(|()| span)
    }

    fn allocate(&self, len: usize) -> Result<Span, Error> {
        if len == 0 {
            return Ok(Span::default());
        }
        // SAFETY: any bits are a valid word.
        let memory = unsafe { self.queue.alloc::<u32>(len) }?;
        let address = memory.device_ptr(&self.queue).0;
        Ok(Span { _owner: Some(Arc::new(memory)), address, len })
    }

    /// Fills `span` once the queued work is done.
    pub(in crate::cuda) fn write<T: Pod>(&self, span: &Span, values: &[T]) -> Result<(), Error> {
        assert_eq!(size_of_val(values).div_ceil(4), span.len);
        self.gpu.context.bind_to_thread()?;
        if span.len > 0 {
            // SAFETY: the lengths agree, and `values` outlives the wait below.
            unsafe { result::memcpy_htod_async(span.address, values, self.queue.cu_stream()) }?;
        }
        Ok(self.queue.synchronize()?)
    }

    /// Reads `span` once the queued work is done.
    pub(in crate::cuda) fn read(&self, span: &Span) -> Result<Vec<f32>, Error> {
        let mut values = vec![0.0; span.len];
        self.gpu.context.bind_to_thread()?;
        if span.len > 0 {
            // SAFETY: the lengths agree, and `values` outlives the wait below.
            unsafe {
                result::memcpy_dtoh_async(&mut values, span.address, self.queue.cu_stream())
            }?;
        }
        self.queue.synchronize()?;
        Ok(values)
    }

    /// Makes a graph of `launches`, without running them.
    pub(super) fn record(&self, launches: &[Launch]) -> Result<CudaGraph, Error> {
        let kernels = self.gpu.kernels(launches)?;
        self.queue.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let recorded = launches.iter().zip(&kernels).try_for_each(|(launch, kernel)| {
            let mut arguments = [0_u64; 32];
            let words = launch.arguments.words();
            bytemuck::cast_slice_mut(&mut arguments)[..words.len()].copy_from_slice(words);
            let config = LaunchConfig {
                grid_dim: launch.blocks.map(|blocks| blocks as u32).into(),
                block_dim: (launch.threads as u32, 1, 1),
                shared_mem_bytes: launch.shared_bytes as u32,
            };
            // SAFETY: the entry asserts the size of its one argument, and `Launch` the rest.
            unsafe { self.queue.launch_builder(kernel).arg(&arguments).launch(config) }.map(drop)
        });
        let graph = self.queue.end_capture(CUgraphInstantiate_flags(0));
        recorded?;
        graph?.ok_or(Error::Driver("it made no graph".into()))
    }
}
