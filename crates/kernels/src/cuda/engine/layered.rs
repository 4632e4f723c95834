//! The launches of layered.cu.

use super::Parts;
use super::loss::{Score, Seed};
use super::views::{Grid, Taps, Tensor, Typed};
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span, Stream};
use crate::cuda::product::Tile;
use crate::cuda::{Mapping, Model};

/// Any model, a layer at a time.
#[derive(Debug)]
pub(in crate::cuda) struct Layered {
    model: Model,
    batch: usize,
    parameters: Span,
    score: Score,
    outputs: Vec<Tensor>,
    /// The gradient of each layer's sums, in the shape of its output.
    gradients: Vec<Tensor>,
}

impl Layered {
    pub(in crate::cuda) fn new(
        stream: &Stream,
        model: &Model,
        parameters: &Span,
        batch: usize,
    ) -> Result<Self, Error> {
        let (mut outputs, mut gradients) = (Vec::new(), Vec::new());
        for (i, layer) in model.layers.iter().enumerate() {
            let len = batch.saturating_mul(layer.output.values());
            let output = Tensor {
                values: stream.scratch(len)?,
                winners: stream.scratch(if layer.writes == Mapping::Pooled {
                    len.div_ceil(4)
                } else {
                    0
                })?,
                shape: layer.output,
                planar: i + 1 == model.layers.len(),
            };
            gradients.push(Tensor { values: stream.scratch(len)?, ..output.clone() });
            outputs.push(output);
        }
        let (score, parameters) = (Score::new(stream, model)?, parameters.clone());
        let layered = Self { model: model.clone(), batch, parameters, score, outputs, gradients };
        // A grid's second side has at most 65,535 blocks, and its rows are counted by an `int`.
        let fits =
            |i: usize| model.layers[i].filters() < 1 << 21 && layered.grid(i).rows <= 1 << 29;
        if (0..model.layers.len()).all(fits) { Ok(layered) } else { Err(Error::NoRoom) }
    }

    /// Weights are few and positions many, so a gradient needs cutting to occupy the GPU.
    pub(super) fn worthwhile_parts(&self) -> usize {
        let positions = (0..self.outputs.len()).map(|i| self.grid(i).rows).max().unwrap_or(1);
        (positions / 256).min((1 << 23) / self.parameters.len()).clamp(1, 128)
    }

    pub(super) fn gradient(&self, batch: &Batch, parts: &Parts) -> Vec<Launch> {
        self.pass(batch, Seed::Gradient, |i| vec![self.weight_gradient(batch, i, parts)])
    }

    /// Blends each layer's curvature into its `moments` and `sensitivities`, from `samples` rows.
    pub(in crate::cuda) fn probe(
        &self,
        batch: &Batch,
        samples: usize,
        moments: &[Span],
        sensitivities: &[Span],
    ) -> Vec<Launch> {
        self.pass(batch, Seed::Curvature, |i| {
            let (inputs, gradients) = self.factors(batch, i);
            let (side, filters) = (self.model.layers[i].rows(), self.model.layers[i].filters());
            let tile = Tile::new(side, side, samples, 1);
            let blend = |read: Typed, into: &Span, count| {
                Arguments::new().nested(read.value).spans([&batch.orders, into]).ints([count])
            };
            vec![
                Launch::new(
                    &format!("InputMoment<{tile}, {}>", inputs.name),
                    tile.blocks(side, side),
                    Tile::THREADS,
                    blend(inputs, &moments[i], samples),
                ),
                Launch::new(
                    &format!("Sensitivity<{}>", gradients.name),
                    [filters.div_ceil(4), 1, 1],
                    256,
                    blend(gradients, &sensitivities[i], self.batch),
                ),
            ]
        })
    }

    /// Forward and back, with `visit`'s launches for each layer once its gradient is known.
    fn pass(&self, batch: &Batch, seed: Seed, visit: impl Fn(usize) -> Vec<Launch>) -> Vec<Launch> {
        let last = self.outputs.len() - 1;
        let mut launches: Vec<_> = (0..=last).map(|i| self.forward(batch, i)).collect();
        launches.push(self.score.launch(
            seed,
            batch,
            &self.outputs[last].values,
            &self.gradients[last].values,
        ));
        for i in (0..=last).rev() {
            launches.extend(visit(i));
            launches.extend((i > 0).then(|| self.backward(i)));
        }
        launches
    }

    fn forward(&self, batch: &Batch, i: usize) -> Launch {
        let layer = &self.model.layers[i];
        let grid = match layer.writes {
            Mapping::Pooled => Grid::new(self.batch, layer.output).windows(),
            _ => self.grid(i),
        };
        let inputs = self.input(batch, i).patches(layer.reads, grid, layer.side, Taps::Forward);
        let (output, sums) = (self.outputs[i].view(layer.writes), layer.sums());
        let skip = layer.skip.map(|from| self.input(batch, from).values).unwrap_or_default();
        let tile = Tile::new(grid.rows, sums.channels, layer.rows() - 1, 1);
        let kernel = format!(
            "Forward<{tile}, {}, {}, Activation::{:?}>",
            inputs.name, output.name, layer.activation
        );
        let arguments = Arguments::new().nested(inputs.value).nested(output.value);
        let arguments = arguments.spans([&self.matrix(i), &skip]).ints([sums.height, sums.width]);
        Launch::new(&kernel, tile.blocks(grid.rows, sums.channels), Tile::THREADS, arguments)
    }

    fn backward(&self, i: usize) -> Launch {
        let (layer, below) = (&self.model.layers[i], self.model.layers[i - 1].activation);
        let (grid, taps, mapping) = match layer.reads {
            Mapping::Upsampled => {
                (Grid::new(self.batch, layer.input), Taps::Gathering, Mapping::Plain)
            }
            mapping => (self.grid(i), Taps::Backward, mapping),
        };
        let gradients = self.gradients[i].patches(layer.writes, grid, layer.side, taps);
        let (input, channels) =
            (self.gradients[i - 1].view(mapping), mapping.channels(layer.input));
        let adder = self.model.layers.iter().position(|later| later.skip == Some(i));
        let skip = adder.map(|later| self.gradients[later].values.clone()).unwrap_or_default();
        let taps = layer.side.pow(2);
        let tile = Tile::new(grid.rows, channels, taps * layer.filters(), 1);
        let kernel = format!(
            "Backward<{tile}, {}, {}, {taps}, Activation::{below:?}>",
            gradients.name, input.name
        );
        let arguments = Arguments::new().nested(gradients.value).nested(input.value);
        let arguments = arguments.spans([&self.matrix(i), &self.outputs[i - 1].values, &skip]);
        Launch::new(&kernel, tile.blocks(grid.rows, channels), Tile::THREADS, arguments)
    }

    fn weight_gradient(&self, batch: &Batch, i: usize, parts: &Parts) -> Launch {
        let (layer, (inputs, gradients)) = (&self.model.layers[i], self.factors(batch, i));
        let each = self.grid(i).rows.div_ceil(parts.count);
        let tile = Tile::new(layer.rows(), layer.filters(), each, parts.count);
        let (offset, [down, across, _]) =
            (self.model.offset(i), tile.blocks(layer.rows(), layer.filters()));
        let kernel = format!("WeightGradient<{tile}, {}, {}>", inputs.name, gradients.name);
        let arguments = Arguments::new()
            .nested(inputs.value)
            .nested(gradients.value)
            .spans([&parts.values.part(offset, parts.values.len() - offset)])
            .ints([self.parameters.len(), each.next_multiple_of(tile.depth)]);
        Launch::new(&kernel, [down, across, parts.count], Tile::THREADS, arguments)
    }

    /// What a layer multiplied by its matrix, and the gradient of the result.
    fn factors(&self, batch: &Batch, i: usize) -> (Typed, Typed) {
        let (layer, grid) = (&self.model.layers[i], self.grid(i));
        (
            self.input(batch, i).patches(layer.reads, grid, layer.side, Taps::WithOne),
            self.gradients[i].patches(layer.writes, grid, 1, Taps::Forward),
        )
    }

    fn input(&self, batch: &Batch, i: usize) -> Tensor {
        let shape = self.model.layers[i].input;
        match i.checked_sub(1) {
            Some(below) => self.outputs[below].clone(),
            None => Tensor {
                values: batch.inputs.clone(),
                winners: Span::default(),
                shape,
                planar: true,
            },
        }
    }

    fn grid(&self, i: usize) -> Grid {
        Grid::new(self.batch, self.model.layers[i].sums())
    }

    fn matrix(&self, i: usize) -> Span {
        self.parameters.part(self.model.offset(i), self.model.layers[i].parameters())
    }
}
