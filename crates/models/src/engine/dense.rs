//! Dense networks: one matrix product for each layer and direction, shared between the threads.

use super::{Batch, Interpreter, Probe, fill_signs};
use crate::{Activation, Architecture, Isa, Layer, Loss, MixedLoss};
use limpid_kernels::matrix::{Matrix, product};
use limpid_kernels::vector::add_scaled;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// Rows that go through together when no gradient is wanted. It bounds the memory.
const MOST_ROWS: usize = 512;

#[derive(Debug)]
pub(super) struct DenseEngine {
    isa: Isa,
    loss: Loss,
    /// Takes the place of `loss`.
    mixed: Option<Arc<MixedLoss>>,
    layers: Vec<DenseLayer>,
    inputs: Vec<f32>,
    targets: Vec<f32>,
}

#[derive(Debug)]
struct DenseLayer {
    inputs: usize,
    units: usize,
    activation: Activation,
    weights: Range<usize>,
    bias: Range<usize>,
    /// A row for each example.
    outputs: Vec<f32>,
    /// The gradient of its sums.
    deltas: Vec<f32>,
}

/// The fewest rows of `width` values that are worth sending to another thread.
fn worthwhile(width: usize) -> usize {
    16_384_usize.div_ceil(width)
}

impl DenseEngine {
    pub(super) fn new(architecture: &Architecture, isa: Isa) -> Self {
        let dense = |(layer, place): (Layer, Range<usize>)| {
            let Layer::Dense { inputs, units, activation } = layer else { return None };
            let (weights, bias) = (place.start..place.end - units, place.end - units..place.end);
            Some(DenseLayer {
                inputs,
                units,
                activation,
                weights,
                bias,
                outputs: Vec::new(),
                deltas: Vec::new(),
            })
        };
        let layers = architecture.placed_layers().filter_map(dense).collect();
        let (loss, mixed) = (architecture.loss(), architecture.mixed_loss().cloned().map(Arc::new));
        Self { isa, loss, mixed, layers, inputs: Vec::new(), targets: Vec::new() }
    }

    fn gather(&mut self, batch: &dyn Batch, positions: Range<usize>) {
        let (inputs, targets) = batch.widths();
        self.inputs.resize(positions.len() * inputs, 0.0);
        self.targets.resize(positions.len() * targets, 0.0);
        let rows = self
            .inputs
            .par_chunks_mut(inputs)
            .zip(self.targets.par_chunks_mut(targets))
            .zip(positions);
        rows.with_min_len(worthwhile(inputs))
            .for_each(|((input, target), position)| batch.write(position, input, target));
    }

    /// Takes `self.inputs` through every layer, and returns the last.
    fn forward<'a>(
        isa: Isa,
        layers: &'a mut [DenseLayer],
        parameters: &[f32],
        inputs: &[f32],
    ) -> &'a mut DenseLayer {
        let mut inputs = inputs;
        for layer in layers.iter_mut() {
            layer.outputs.resize(inputs.len() / layer.inputs * layer.units, 0.0);
            let (weights, bias) =
                (&parameters[layer.weights.clone()], &parameters[layer.bias.clone()]);
            product(
                &mut layer.outputs,
                Matrix::new(inputs, layer.inputs),
                Matrix::new(weights, layer.units),
            );
            let blocks = layer.outputs.par_chunks_mut(worthwhile(layer.units) * layer.units);
            blocks.for_each(|sums| layer.activation.apply(isa, sums, bias));
            inputs = &layer.outputs;
        }
        let last = layers.len() - 1;
        &mut layers[last]
    }

    /// Fills in every layer's deltas, from the gradient of the last layer's outputs in its own.
    fn backward(&mut self, parameters: &[f32]) {
        for i in (0..self.layers.len()).rev() {
            let (below, rest) = self.layers.split_at_mut(i);
            let layer = &mut rest[0];
            if layer.activation != Activation::Identity {
                layer.activation.backpropagate(self.isa, &mut layer.deltas, &layer.outputs);
            }
            if let Some(below) = below.last_mut() {
                below.deltas.resize(below.outputs.len(), 0.0);
                let weights = Matrix::new(&parameters[layer.weights.clone()], layer.units);
                product(&mut below.deltas, Matrix::new(&layer.deltas, layer.units), weights.t());
            }
        }
    }

    /// Each layer with the rows that it read.
    fn layer_inputs(&self) -> impl Iterator<Item = (&DenseLayer, &Vec<f32>)> {
        self.layers
            .iter()
            .zip([&self.inputs].into_iter().chain(self.layers.iter().map(|layer| &layer.outputs)))
    }

    /// Runs forward, and calls `finish` on each row's input, logits and targets. It is to leave
    /// their gradient in place of the logits.
    fn seed_deltas(
        &mut self,
        parameters: &[f32],
        results: &mut [f32],
        finish: impl Fn(&[f32], &mut [f32], &[f32]) -> f32 + Sync,
    ) {
        let inputs = self.inputs.par_chunks(self.layers[0].inputs);
        let last = Self::forward(self.isa, &mut self.layers, parameters, &self.inputs);
        last.deltas.resize(last.outputs.len(), 0.0);
        let rows = last.deltas.par_chunks_mut(last.units).zip(last.outputs.par_chunks(last.units));
        let rows = rows
            .zip(self.targets.par_chunks(last.units))
            .zip(inputs.zip(results))
            .with_min_len(worthwhile(last.units));
        rows.for_each(|(((deltas, logits), targets), (input, result))| {
            deltas.copy_from_slice(logits);
            *result = finish(input, deltas, targets);
        });
    }
}

impl Interpreter for DenseEngine {
    fn logits(&mut self, parameters: &[f32], inputs: &[f32], logits: &mut [f32]) {
        let (reads, gives) = (self.layers[0].inputs, self.layers[self.layers.len() - 1].units);
        for (inputs, logits) in
            inputs.chunks(MOST_ROWS * reads).zip(logits.chunks_mut(MOST_ROWS * gives))
        {
            logits.copy_from_slice(
                &Self::forward(self.isa, &mut self.layers, parameters, inputs).outputs,
            );
        }
    }

    fn run(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        losses: &mut [f32],
        gradient: Option<&mut [f32]>,
    ) {
        let (isa, loss, share) = (self.isa, self.loss, 1.0 / losses.len() as f32);
        let mixed = self.mixed.clone();
        let rows = if gradient.is_some() { losses.len() } else { MOST_ROWS };
        for (first, losses) in (0..).step_by(rows).zip(losses.chunks_mut(rows)) {
            self.gather(batch, first..first + losses.len());
            self.seed_deltas(parameters, losses, |input, logits, targets| {
                let weight = share * batch.weight(input);
                match &mixed {
                    Some(mixed) => mixed.differentiate(isa, logits, targets, weight),
                    None => loss.differentiate(isa, logits, targets, weight),
                }
            });
        }
        let Some(gradient) = gradient else { return };
        self.backward(parameters);
        for (layer, inputs) in self.layer_inputs() {
            let (weights, bias) =
                gradient[layer.weights.start..layer.bias.end].split_at_mut(layer.weights.len());
            product(
                weights,
                Matrix::new(inputs, layer.inputs).t(),
                Matrix::new(&layer.deltas, layer.units),
            );
            bias.fill(0.0);
            layer.deltas.chunks(layer.units).for_each(|deltas| add_scaled(isa, bias, 1.0, deltas));
        }
    }

    fn probe(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<Probe> {
        let (isa, loss, rows) = (self.isa, self.loss, batch.count());
        self.gather(batch, 0..rows);
        let (mixed, mut signs) = (self.mixed.clone(), vec![0.0; self.targets.len()]);
        fill_signs(&mut signs, rng);
        for (target, sign) in self.targets.iter_mut().zip(signs).filter(|(t, _)| !t.is_nan()) {
            *target = sign;
        }
        self.seed_deltas(parameters, &mut vec![0.0; rows], |_, logits, signs| {
            match &mixed {
                Some(mixed) => mixed.sample_curvature(isa, logits, signs),
                None => loss.sample_curvature(isa, logits, signs),
            }
            0.0
        });
        self.backward(parameters);
        let probe = |(layer, inputs): (&DenseLayer, &Vec<f32>)| {
            let mut probe = Probe {
                inputs: Vec::with_capacity(inputs.len() + rows),
                sensitivity: vec![0.0; layer.units],
            };
            for (input, deltas) in inputs.chunks(layer.inputs).zip(layer.deltas.chunks(layer.units))
            {
                probe.inputs.extend(input.iter().chain(&[1.0]));
                probe
                    .sensitivity
                    .iter_mut()
                    .zip(deltas)
                    .for_each(|(mean, delta)| *mean += delta * delta / rows as f32);
            }
            probe
        };
        self.layer_inputs().map(probe).collect()
    }
}
