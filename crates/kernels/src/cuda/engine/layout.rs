//! Lays a chain of convolutions out in one block's shared memory, and shares out its work.

use crate::Shape;
use crate::cuda::{Layer, Mapping, Model};
use std::fmt;

pub(super) const THREADS: usize = 512;
/// A thread takes more channels, to load less for each product, while this many threads have work.
const BUSY_THREADS: usize = 160;

/// Whether rows are padded so that a warp's loads fall in different banks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    Padded,
    Tight,
}

/// Offsets and lengths are in floats.
pub(super) struct Layout<'a> {
    plans: Vec<Plan<'a>>,
    /// A struct `Layer0`, `Layer1` and so on for each layer.
    pub definitions: String,
    /// Where each warp leaves its share of the loss.
    pub losses: usize,
    /// What lasts through the pass, and starts as zeros.
    pub cleared: usize,
    pub len: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn new(model: &'a Model, rows: Rows) -> Self {
        let mut memory = Memory::default();
        let losses = memory.take(THREADS / 32);
        let plans: Vec<_> =
            (0..model.layers.len()).map(|i| Plan::new(model, i, rows, &mut memory)).collect();
        // The rest serves in turn for the target, for each layer's boxes, and for pooled gradients.
        let (mut pooled, mut len, mut definitions) =
            (memory, memory.0 + model.widths().1, String::new());
        for (i, plan) in plans.iter().enumerate() {
            let mut boxes = memory;
            definitions += &plan.define(i, plans.get(i + 1), &mut boxes, &mut pooled);
            len = len.max(boxes.0).max(pooled.0);
        }
        Self { plans, definitions, losses, cleared: memory.0, len }
    }

    /// For each parameter, where the forward pass reads it and where the backward one does.
    pub(super) fn places(&self) -> Vec<[u16; 2]> {
        self.plans.iter().flat_map(Plan::places).collect()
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

    /// Makes the banks run on from one row of cells to the next, and differ within a cell.
    fn pad_for_cells(&mut self) {
        let wanted = (self.pack * self.shape.width.div_ceil(2)).next_multiple_of(2);
        let suits = |row: &usize| row % 16 == wanted % 16 && (row + self.pack) % 32 > 2 * self.pack;
        self.row = (self.row..).find(suits).expect("one row in 32 suits");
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
    fn new(model: &'a Model, i: usize, rows: Rows, memory: &mut Memory) -> Self {
        let (layer, hidden) = (&model.layers[i], |is: bool| if is { 4 } else { 1 });
        let pooled = layer.writes == Mapping::Pooled;
        let mut input = Planes::new(layer.input, hidden(i > 0));
        let mut sums = Planes::new(layer.sums(), hidden(i + 1 < model.layers.len()));
        match rows {
            Rows::Padded if pooled => {
                [&mut input, &mut sums].into_iter().for_each(Planes::pad_for_cells)
            }
            // Lanes read from several rows at once.
            Rows::Padded if input.row.is_multiple_of(32) => input.row += input.pack,
            _ => {}
        }
        let taps = 9 * input.shape.channels * sums.shape.channels;

        // The weights' gradient has the threads that the inputs' leaves, or else a share of them.
        let spare =
            if i > 0 { THREADS.saturating_sub(input.split().1).clamp(128, 256) } else { THREADS };
        let windows = cells(layer.input);
        let useful = if pooled { windows / 4 } else { layer.input.height.next_power_of_two() };
        let slices =
            1 << (spare / (layer.filters() * 3 * input.groups())).min(useful).clamp(1, 32).ilog2();
        // An odd number of slices from one filter to the next keeps a warp's lanes in different banks.
        let cell_stride = if pooled { (windows.div_ceil(slices) | 1) * slices } else { 0 };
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

    /// Both passes want the weights by tap, group of what they read, what they give, and place in the group.
    fn places(&self) -> impl Iterator<Item = [u16; 2]> {
        let (channels, filters) = (self.layer.input.channels, self.layer.filters());
        let place = |reads: Planes, gives: Planes, tap: usize, read: usize, given: usize| {
            ((tap * reads.groups() + read / reads.pack) * gives.shape.channels + given) * reads.pack
                + read % reads.pack
        };
        (0..self.layer.parameters()).map(move |at| {
            let (tap, channel, filter) =
                (at / filters / channels, at / filters % channels, at % filters);
            let forward = self.weights
                + match tap {
                    9 => place(self.input, self.sums, 9, 0, 0) + filter,
                    _ => place(self.input, self.sums, tap, channel, filter),
                };
            let passes_back = self.offset > 0 && tap < 9;
            let backward = if passes_back {
                self.turned + place(self.sums, self.input, 8 - tap, filter, channel)
            } else {
                forward
            };
            [forward as u16, backward as u16]
        })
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
