//! The launch of fused.cu.

use super::Parts;
use super::layout::{Layout, Rows, THREADS};
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span, Stream};
use crate::cuda::{Layer, Mapping, Model, Objective};
use crate::{Activation, Loss};

/// The weights, their places, an image and its target wait in registers, of which a thread has 128.
const MOST_HELD: usize = 96 * THREADS;

/// A chain of 3x3 convolutions that fits a block.
#[derive(Debug)]
pub(super) struct Fused {
    kernel: String,
    definitions: String,
    bytes: usize,
    parameters: Span,
    places: Span,
    batch: usize,
    pub blocks: usize,
}

impl Fused {
    /// `None` for a model of another kind, or one that does not fit.
    pub(super) fn new(
        stream: &Stream,
        model: &Model,
        parameters: &Span,
        batch: usize,
    ) -> Result<Option<Self>, Error> {
        let (Objective::Plain(loss), last) = (&model.objective, model.layers.len() - 1) else {
            return Ok(None);
        };
        let is_link = |(i, layer): (usize, &Layer)| {
            let activation = if i < last { Activation::Relu } else { Activation::Identity };
            (layer.side, layer.activation, layer.skip) == (3, activation, None)
                && ![layer.reads, layer.writes].contains(&Mapping::Folded)
        };
        let held = 2 * (parameters.len() + model.widths().0);
        // Boxes and pooled gradients share memory, so a plain layer must lie between them.
        let parted =
            |pair: &[Layer]| pair[0].writes == Mapping::Plain || pair[1].reads == Mapping::Plain;
        let (first, end) = (&model.layers[0], model.last());
        let is_chain = model.layers.iter().enumerate().all(is_link)
            && model.layers.windows(2).all(parted)
            && first.input == end.output
            && end.writes == Mapping::Plain;
        if *loss == Loss::Softmax || held > MOST_HELD || !is_chain {
            return Ok(None);
        }

        // Places and winners are offsets of 16 bits.
        let fits = |layout: &Layout| layout.len <= (stream.gpu.shared_memory / 4).min(1 << 16);
        let Some(layout) =
            [Rows::Padded, Rows::Tight].into_iter().map(|rows| Layout::new(model, rows)).find(fits)
        else {
            return Ok(None);
        };
        let (places, Layout { definitions, losses, cleared, len, .. }) =
            (stream.upload(&layout.places())?, layout);
        let blocks = batch.div_ceil(batch.div_ceil(stream.gpu.multiprocessors));
        let layers: String = (0..=last).map(|i| format!(", Layer{i}")).collect();
        let (count, one_each) = (parameters.len(), blocks == batch);
        Ok(Some(Self {
            kernel: format!(
                "Fused<Pointwise::{loss:?}, {count}, {cleared}, {losses}, {one_each}{layers}>"
            ),
            definitions,
            bytes: 4 * len,
            parameters: parameters.clone(),
            places,
            batch,
            blocks,
        }))
    }

    pub(super) fn gradient(&self, batch: &Batch, parts: &Parts) -> Launch {
        let arguments = Arguments::new()
            .spans([
                &self.parameters,
                &self.places,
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
