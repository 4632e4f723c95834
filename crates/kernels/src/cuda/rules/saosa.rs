//! The launches of saosa.cu.

use super::Subject;
use super::total::{Blend, Matrix, Product, Products, total};
use crate::cuda::Layer;
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span};
use crate::cuda::engine::{Layered, Parts};

/// The constants of SAOSA for batches.
///
/// Its state is the recent loss, and then for all layers in turn their rates, momenta, directions,
/// sensitivities, moments of inputs and inverses.
#[derive(Clone, Copy, Debug)]
pub struct Saosa {
    /// The most of the loss that a step may promise to remove.
    pub most_promise: f32,
    /// The most that a step may move a hidden layer's sums.
    pub most_shift: f32,
    /// The share of a layer's mean sensitivity that each neuron is given on top.
    pub sensitivity_floor: f32,
    /// What a probe looks at.
    pub sampled: Sampled,
}

/// The part of a batch that shows SAOSA the curvature.
#[derive(Clone, Copy, Debug)]
pub struct Sampled {
    /// So many of its first examples.
    pub examples: usize,
    /// The rows of inputs that are taken from each layer.
    pub rows: usize,
}

#[derive(Debug)]
pub(in crate::cuda) struct Step {
    rule: Saosa,
    prober: Layered,
    moments: Vec<Span>,
    sensitivities: Vec<Span>,
    smooth: [Span; 2],
    precondition: Products,
    forecast: Launch,
    /// The members of `Pace` that are the same for every batch, before and after its losses.
    pace: [Arguments; 2],
    advance: Launch,
}

impl Step {
    pub(super) fn new(rule: Saosa, subject: &Subject) -> Result<Self, Error> {
        let Subject { stream, model, parameters, gradient: smoothed, batch, .. } = *subject;
        assert!(rule.sampled.examples <= batch);
        let (layers, mut state) = (&model.layers, subject.state.clone());
        let neurons = layers.iter().map(Layer::filters).sum();
        let [recent_loss, rates, momentum, direction, sensitivity] =
            [1, layers.len(), parameters.len(), parameters.len(), neurons]
                .map(|len| state.take(len));
        let [moments, inverses] = [(); 2].map(|()| {
            layers.iter().map(|layer| state.take(layer.rows().pow(2))).collect::<Vec<_>>()
        });

        let (mut table, mut products, mut sensitivities, mut first) =
            (Arguments::new(), Vec::new(), Vec::new(), 0);
        for (i, layer) in layers.iter().enumerate() {
            let (rows, columns, offset) = (layer.rows(), layer.filters(), model.offset(i));
            table = table.ints([rows, columns, offset, first]);
            sensitivities.push(sensitivity.part(first, columns));
            first += columns;
            products.push(Product {
                out: direction.part(offset, rows * columns),
                blend: Blend::Replace,
                left: Matrix::new(&inverses[i], rows, rows),
                right: Matrix::new(&smoothed.part(offset, rows * columns), rows, columns),
            });
        }
        let (table, promises, shifts) =
            (stream.upload(table.words())?, stream.scratch(neurons)?, stream.scratch(neurons)?);
        let blocks = |size: fn(&Layer) -> usize, each: usize| {
            [layers.iter().map(size).max().unwrap_or(1).div_ceil(each), layers.len(), 1]
        };
        let forecast = Arguments::new().spans([
            &table,
            &sensitivity,
            smoothed,
            &direction,
            &promises,
            &shifts,
        ]);
        let advance = Arguments::new().spans([&table, &rates, &direction, parameters]);
        let paced =
            Arguments::new().spans([&rates, &recent_loss]).ints([layers.len(), neurons, batch]);
        Ok(Self {
            rule,
            prober: Layered::new(stream, model, parameters, rule.sampled.examples)?,
            moments,
            sensitivities,
            smooth: [momentum, smoothed.clone()],
            precondition: Products::new(stream, products)?,
            forecast: Launch::new(
                "Forecast",
                blocks(Layer::filters, 32),
                1024,
                forecast.floats([rule.sensitivity_floor]),
            ),
            pace: [
                Arguments::new().spans([&table, &promises, &shifts]),
                paced.floats([rule.most_promise, rule.most_shift]),
            ],
            advance: Launch::new("Advance", blocks(Layer::parameters, 256), 256, advance),
        })
    }

    pub(super) fn probe(&self, batch: &Batch) -> Vec<Launch> {
        self.prober.probe(batch, self.rule.sampled.rows, &self.moments, &self.sensitivities)
    }

    pub(super) fn launches(&self, batch: &Batch, parts: &Parts) -> Vec<Launch> {
        let (orders, [before, after]) =
            (Arguments::new().spans([&batch.orders]), self.pace.clone());
        vec![
            total(parts, "Smooth", orders.clone().spans(self.smooth.each_ref())),
            self.precondition.launch(&batch.orders, &Span::default(), 0.0),
            self.forecast.clone(),
            Launch::new(
                "Pace",
                [1; 3],
                256,
                orders.nested(before).spans([&batch.losses]).nested(after),
            ),
            self.advance.clone(),
        ]
    }
}
