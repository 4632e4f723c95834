//! A kernel and its arguments.

use super::Span;

/// The bytes of a C++ struct. Its members are given in order.
#[derive(Clone, Debug, Default)]
pub(in crate::cuda) struct Arguments {
    words: Vec<u32>,
    /// Keeps alive what the words point at.
    spans: Vec<Span>,
}

impl Arguments {
    pub(in crate::cuda) fn new() -> Self {
        Self::default()
    }

    /// Adds pointers. An empty span is a null one.
    pub(in crate::cuda) fn spans<const N: usize>(mut self, spans: [&Span; N]) -> Self {
        self = self.aligned();
        for span in spans {
            let address = if span.len() == 0 { 0 } else { span.address };
            self.words.extend([address as u32, (address >> 32) as u32]);
            self.spans.push(span.clone());
        }
        self
    }

    pub(in crate::cuda) fn ints<const N: usize>(mut self, values: [usize; N]) -> Self {
        self.words.extend(values.map(|value| u32::try_from(value).expect("sizes were checked")));
        self
    }

    pub(in crate::cuda) fn floats<const N: usize>(mut self, values: [f32; N]) -> Self {
        self.words.extend(values.map(f32::to_bits));
        self
    }

    /// Adds a struct that is aligned to 8 bytes.
    pub(in crate::cuda) fn nested(mut self, inner: Self) -> Self {
        self = self.aligned();
        self.words.extend(inner.words);
        self.spans.extend(inner.spans);
        self.aligned()
    }

    pub(in crate::cuda) fn words(&self) -> &[u32] {
        &self.words
    }

    fn aligned(mut self) -> Self {
        self.words.resize(self.words.len().next_multiple_of(2), 0);
        self
    }
}

/// One call of a kernel. Whoever makes one sees to it that the kernel stays within its spans.
#[derive(Clone, Debug)]
pub(in crate::cuda) struct Launch {
    /// The source that makes a kernel of the templates.
    pub(super) entry: String,
    pub(super) blocks: [usize; 3],
    pub(super) threads: usize,
    pub(super) shared_bytes: usize,
    pub(super) arguments: Arguments,
}

impl Launch {
    /// `kernel` names a struct whose members are `arguments`.
    pub(in crate::cuda) fn new(
        kernel: &str,
        blocks: [usize; 3],
        threads: usize,
        arguments: Arguments,
    ) -> Self {
        let arguments = arguments.aligned();
        // Two small blocks should fit a multiprocessor, to hide each other's waits.
        let (bytes, resident) = (4 * arguments.words.len(), 512_usize.div_ceil(threads));
        let entry = format!(
            "using Kernel = {kernel};
static_assert(sizeof(Kernel) == {bytes} && Kernel::THREADS == {threads});
extern \"C\" __global__ void __launch_bounds__({threads}, {resident}) entry(const __grid_constant__ Kernel kernel) {{ kernel.run(); }}
"
        );
        Self { entry, blocks, threads, shared_bytes: 0, arguments }
    }

    /// For a kernel that is laid out in `bytes` of shared memory by `definitions`.
    pub(in crate::cuda) fn with_layout(self, definitions: &str, bytes: usize) -> Self {
        Self { entry: format!("{definitions}{}", self.entry), shared_bytes: bytes, ..self }
    }
}
