//! Lays a model out in one block's shared memory, for fused.cu.

use super::Parts;
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Launch, Span};
use crate::cuda::{Gpu, Layer, Mapping, Model, Objective};
use crate::{Activation, Loss, Shape};
use std::fmt;

const THREADS: usize = 512;
/// A thread takes more channels, to load less for each product, while this many threads have work.
const BUSY_THREADS: usize = 160;
/// Weights pass through registers, of which a thread has 128.
const MOST_PARAMETERS: usize = 48 * THREADS;

/// A chain of 3x3 convolutions that fits a block.
#[derive(Debug)]
pub(super) struct Fused {
    kernel: String,
    definitions: String,
    bytes: usize,
    parameters: Span,
    batch: usize,
    pub blocks: usize,
}

impl Fused {
    pub(super) fn new(gpu: &Gpu, model: &Model, parameters: &Span, batch: usize) -> Option<Self> {
        let Objective::Plain(loss) = model.objective else { return None };
        let last = model.layers.len() - 1;
        let is_link = |(i, layer): (usize, &Layer)| {
            let activation = if i < last { Activation::Relu } else { Activation::Identity };
            (layer.side, layer.activation, layer.skip) == (3, activation, None)
                && ![layer.reads, layer.writes].contains(&Mapping::Folded)
        };
        if loss == Loss::Softmax
            || parameters.len() > MOST_PARAMETERS
            || !model.layers.iter().enumerate().all(is_link)
        {
            return None;
        }

        let mut memory = Memory::default();
        let losses = memory.take(THREADS / 32);
        let plans: Vec<_> = (0..=last).map(|i| Plan::new(model, i, &mut memory)).collect();
        // The rest serves in turn for the target, for each layer's boxes, and for pooled gradients.
        let cleared = memory.0;
        let (mut pooled, mut end) = (memory, cleared + model.widths().1);
        let mut definitions = String::new();
        for (i, plan) in plans.iter().enumerate() {
            let mut boxes = memory;
            definitions += &plan.define(i, plans.get(i + 1), &mut boxes, &mut pooled);
            end = end.max(boxes.0).max(pooled.0);
        }
        let names: Vec<_> = (0..=last).map(|i| format!("Layer{i}")).collect();
        let kernel = format!(
            "Fused<Pointwise::{loss:?}, {}, {cleared}, {cleared}, {losses}, {}>",
            parameters.len(),
            names.join(", ")
        );
        // Winners are offsets of 16 bits.
        (4 * end <= gpu.shared_memory.min(1 << 18)).then(|| Self {
            kernel,
            definitions,
            bytes: 4 * end,
            parameters: parameters.clone(),
            batch,
            blocks: batch.div_ceil(batch.div_ceil(gpu.multiprocessors)),
        })
    }

    pub(super) fn gradient(&self, batch: &Batch, parts: &Parts) -> Launch {
        let arguments = Arguments::new()
            .spans([
                &self.parameters,
                &batch.inputs,
                &batch.targets,
                &batch.weights,
                &batch.losses,
                &parts.values,
            ])
            .ints([self.batch]);
        Launch::new(&self.kernel, [self.blocks, 1, 1], THREADS, arguments)
            .with_layout(&self.definitions, self.bytes)
    }
}

/// The floats of shared memory that are taken.
#[derive(Clone, Copy, Default)]
struct Memory(usize);

impl Memory {
    fn take(&mut self, len: usize) -> usize {
        let start = self.0;
        self.0 += len.next_multiple_of(4);
        start
    }
}

/// It prints as fused.cu's `Planes`.
#[derive(Clone, Copy)]
struct Planes {
    start: usize,
    /// With the channels padded to whole packs.
    shape: Shape,
    pack: usize,
    row: usize,
}

impl Planes {
    /// Not yet placed in memory.
    fn new(shape: Shape, pack: usize) -> Self {
        let channels = shape.channels.next_multiple_of(pack);
        Self {
            start: 0,
            shape: Shape { channels, ..shape },
            pack,
            row: bordered(shape.width) * pack,
        }
    }

    fn plane(&self) -> usize {
        bordered(self.shape.height) * self.row
    }

    fn groups(&self) -> usize {
        self.shape.channels / self.pack
    }

    fn placed(self, memory: &mut Memory) -> Self {
        Self { start: memory.take(self.groups() * self.plane()), ..self }
    }

    /// The channels that a thread takes for each 2x2 cell, and the threads that then have work.
    fn split(&self) -> (usize, usize) {
        let items = cells(self.shape) * self.shape.channels;
        let each = [4, 2]
            .into_iter()
            .find(|each| *each <= self.pack && items / each >= BUSY_THREADS)
            .unwrap_or(1);
        (each, items / each)
    }
}

/// Whole cells, and a border.
fn bordered(side: usize) -> usize {
    side.next_multiple_of(2) + 2
}

fn cells(shape: Shape) -> usize {
    shape.height.div_ceil(2) * shape.width.div_ceil(2)
}

impl fmt::Display for Planes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { start, shape: Shape { height, width, .. }, pack, row } = self;
        write!(
            f,
            "Planes<{start}, {}, {pack}, {height}, {width}, {row}, {}>",
            self.groups(),
            self.plane()
        )
    }
}

/// Where one layer keeps what lasts through the pass, and how its threads share its work.
struct Plan<'a> {
    layer: &'a Layer,
    offset: usize,
    input: Planes,
    sums: Planes,
    weights: usize,
    turned: usize,
    winners: usize,
    /// The windows of one filter, with padding. Zero without pooling.
    cell_stride: usize,
    slices: usize,
}

impl<'a> Plan<'a> {
    fn new(model: &'a Model, i: usize, memory: &mut Memory) -> Self {
        let (layer, hidden) = (&model.layers[i], |is: bool| if is { 4 } else { 1 });
        let pooled = layer.writes == Mapping::Pooled;
        let mut input = Planes::new(layer.input, hidden(i > 0));
        // Lanes read at their windows' winners, so a window's four pixels want different banks.
        if pooled && input.row.is_multiple_of(32) {
            input.row += 2 * input.pack;
        }
        let sums = Planes::new(layer.sums(), hidden(i + 1 < model.layers.len()));
        let taps = 9 * input.shape.channels * sums.shape.channels;

        // The weights' gradient has the threads that the inputs' leaves, or else a share of them.
        let spare =
            if i > 0 { THREADS.saturating_sub(input.split().1).clamp(128, 256) } else { THREADS };
        let positions =
            if pooled { cells(layer.input) } else { layer.input.height * layer.input.width };
        let most = (spare / (layer.filters() * 3 * input.groups())).min(positions / 4).clamp(1, 32);
        let slices = 1 << most.ilog2();
        // An odd number of slices from one filter to the next keeps a warp's lanes in different banks.
        let cell_stride = if pooled { (positions.div_ceil(slices) | 1) * slices } else { 0 };
        Self {
            layer,
            offset: model.offset(i),
            input: input.placed(memory),
            // The first layer needs its gradient only at the winners.
            sums: if pooled && i == 0 { sums } else { sums.placed(memory) },
            weights: memory.take(taps + sums.shape.channels),
            turned: memory.take(if i > 0 { taps } else { 0 }),
            winners: memory.take(sums.shape.channels * cell_stride / 2),
            cell_stride,
            slices,
        }
    }

    /// The struct of constants that fused.cu's `Stage` reads.
    fn define(
        &self,
        i: usize,
        next: Option<&Self>,
        boxes: &mut Memory,
        pooled: &mut Memory,
    ) -> String {
        let Self { layer, offset, input, sums, weights, turned, winners, cell_stride, slices } =
            self;
        let (pools, upsamples) =
            (layer.writes == Mapping::Pooled, layer.reads == Mapping::Upsampled);
        let [height, width] =
            [layer.input.height, layer.input.width].map(|side| 2 * side.next_multiple_of(2));
        let spread = if upsamples {
            Planes::new(Shape { height, width, ..sums.shape }, sums.pack).placed(boxes)
        } else {
            *sums
        };
        let (output, won) =
            (next.map_or(sums, |next| &next.input), pooled.take(sums.shape.channels * cell_stride));
        let (channels, filters) = (layer.input.channels, layer.filters());
        let (forward, backward) = (sums.split().0, input.split().0);
        format!(
            "struct Layer{i} {{
    using In = {input};
    using Out = {output};
    using Sums = {sums};
    using Spread = {spread};
    static constexpr bool POOLED = {pools}, UPSAMPLED = {upsamples};
    static constexpr int OFFSET = {offset}, CHANNELS = {channels}, FILTERS = {filters};
    static constexpr int WEIGHTS = {weights}, TURNED = {turned}, WINNERS = {winners}, WON = {won}, CELL_STRIDE = {cell_stride};
    static constexpr int FORWARD_EACH = {forward}, BACKWARD_EACH = {backward}, SLICES = {slices};
}};
"
        )
    }
}
