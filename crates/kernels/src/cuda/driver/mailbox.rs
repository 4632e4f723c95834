//! Host memory that a graph reads as it starts, and writes as it ends.

use super::{Arguments, Error, Launch, Span, Stream};
use cudarc::driver::{CudaEvent, CudaGraph, PinnedHostSlice, sys};
use std::collections::hash_map::{Entry, HashMap};
use std::hash::Hash;

/// A host copy of IN spans for the device to fetch, and of OUT spans for it to deliver.
///
/// It keeps a graph for each `Key`. The host cannot open it while one of them runs.
pub(in crate::cuda) struct Mailbox<Key, const IN: usize, const OUT: usize> {
    graphs: HashMap<(Key, usize), (CudaGraph, Vec<Launch>)>,
    _memory: PinnedHostSlice<f32>,
    host: *mut [f32],
    lens: ([usize; IN], [usize; OUT]),
    fetch: Launch,
    /// For the first span, for the first two, and so on.
    deliver: [Launch; OUT],
    done: CudaEvent,
    away: bool,
}

impl<Key: Eq + Hash, const IN: usize, const OUT: usize> Mailbox<Key, IN, OUT> {
    pub(in crate::cuda) fn new(
        stream: &Stream,
        inbound: [&Span; IN],
        outbound: [&Span; OUT],
    ) -> Result<Self, Error> {
        let (context, lens) =
            (&stream.gpu.context, (inbound.map(Span::len), outbound.map(Span::len)));
        let (len, mut address) = (lens.0.iter().chain(&lens.1).sum(), 0);
        // SAFETY: the memory is zeroed before any reference to it is made.
        let (memory, host) = unsafe {
            let mut memory =
                context.alloc_pinned_with_flags::<f32>(len, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            let start = memory.as_mut_ptr()?;
            start.write_bytes(0, len);
            sys::cuMemHostGetDevicePointer_v2(&mut address, start.cast(), 0).result()?;
            (memory, std::ptr::slice_from_raw_parts_mut(start, len))
        };
        let mut mapped = Span::unowned(address, len);
        let fetch = copy(&inbound.map(|span| [mapped.take(span.len()), span.clone()]));
        let outbound = outbound.map(|span| [span.clone(), mapped.take(span.len())]);
        Ok(Self {
            fetch,
            deliver: std::array::from_fn(|last| copy(&outbound[..=last])),
            graphs: HashMap::new(),
            done: context.new_event(None)?,
            away: false,
            _memory: memory,
            host,
            lens,
        })
    }

    /// The launches that graphs start and end with.
    pub(in crate::cuda) fn copies(&self) -> Vec<Launch> {
        self.deliver.iter().chain([&self.fetch]).cloned().collect()
    }

    /// Waits for the latest graph, and gives the host's copies of the spans.
    #[allow(clippy::type_complexity, reason = "it is the pair that `new` took")]
    pub(in crate::cuda) fn open(&mut self) -> Result<([&mut [f32]; IN], [&mut [f32]; OUT]), Error> {
        if self.away {
            self.done.synchronize()?;
            self.away = false;
        }
        // SAFETY: the memory is ours and initialised, and no graph that knows of it is running.
        let mut rest = unsafe { &mut *self.host };
        let mut take = |len| rest.split_off_mut(..len).expect("the lengths add up");
        Ok((self.lens.0.map(&mut take), self.lens.1.map(take)))
    }

    /// Queues the graph for `key`. If there is none yet, it is made of `launches`. It ends by
    /// delivering the first `deliveries` of the spans.
    pub(in crate::cuda) fn send(
        &mut self,
        stream: &Stream,
        key: Key,
        deliveries: usize,
        launches: impl FnOnce(&Key) -> Vec<Launch>,
    ) -> Result<(), Error> {
        let (graph, _) = match self.graphs.entry((key, deliveries)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let (fetch, deliver) =
                    (vec![self.fetch.clone()], vec![self.deliver[deliveries - 1].clone()]);
                let launches = [fetch, launches(&entry.key().0), deliver].concat();
                entry.insert((stream.record(&launches)?, launches))
            }
        };
        self.away = true;
        graph.launch()?;
        Ok(self.done.record(&stream.queue)?)
    }

    pub(in crate::cuda) fn is_busy(&self) -> bool {
        self.away && !self.done.is_complete()
    }
}

impl<Key, const IN: usize, const OUT: usize> Drop for Mailbox<Key, IN, OUT> {
    fn drop(&mut self) {
        // If this fails, the device has stopped.
        _ = self.done.synchronize();
    }
}

fn copy(ranges: &[[Span; 2]]) -> Launch {
    let ranges: Vec<_> = ranges.iter().filter(|[from, _]| from.len() > 0).collect();
    let longest = ranges.iter().map(|[from, _]| from.len()).max().unwrap_or(1);
    let arguments = ranges.iter().fold(Arguments::new(), |all, [from, to]| {
        all.nested(Arguments::new().spans([from, to]).ints([from.len()]))
    });
    let blocks = [longest.div_ceil(256), ranges.len(), 1];
    Launch::new(&format!("Copy<{}>", ranges.len()), blocks, 256, arguments)
}
