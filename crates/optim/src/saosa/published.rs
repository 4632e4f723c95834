//! The paper's rule, eqs. 48 to 59.
//!
//! With `h = f(Wʰ x)`, `r = g(Wᵒ h)`, `e = target - r` and `d_j = e_j g'_j`, a star marks the
//! previous example's values. A bias is a weight on a constant input of 1.

use super::Activation;
use crate::error::{expect_len, not_negative, positive};
use crate::{Block, Error};
use limpid_kernels::Isa;
use limpid_kernels::vector::{add_scaled, dot};
use serde::{Deserialize, Serialize};

/// The network that [`Published`] trains.
///
/// Its parameters are two row-major matrices, with a column for each neuron and the bias last:
/// `inputs + 1` by `hidden`, then `hidden + 1` by `outputs`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AutoEncoder {
    /// The length of `x`.
    pub inputs: usize,
    /// The length of `h`.
    pub hidden: usize,
    /// The length of `r`.
    pub outputs: usize,
    /// `f`.
    pub hidden_activation: Activation,
    /// `g`.
    pub output_activation: Activation,
}

/// How the paper's updates of `c` are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reading {
    /// `c` descends the error, along its true derivative.
    #[default]
    Corrected,
    /// To the letter: eqs. 49 and 55 add the derivative, and eq. 59 keeps one term of its sum.
    Printed,
}

/// The settings of [`Published`]. The paper's own are not public, so the defaults are ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PublishedConfig {
    /// Where every `c` starts.
    pub start: f32,
    /// The rate at which `c` adapts.
    pub rho: f32,
    /// The least `c`. Without one, a rate's denominator could reach zero.
    pub floor: f32,
    /// Which formulas adapt `c`.
    pub reading: Reading,
}

impl Default for PublishedConfig {
    fn default() -> Self {
        Self { start: 3.0, rho: 1.0, floor: 0.001, reading: Reading::Corrected }
    }
}

/// All that [`Published`] remembers: each output's `c` and rates, and the previous example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishedState {
    /// `c_o`.
    pub output_c: Vec<f32>,
    /// `c_h`.
    pub hidden_c: Vec<f32>,
    /// The latest `eta_o`, eq. 48.
    pub output_rates: Vec<f32>,
    /// The latest `eta_h`, eq. 54.
    pub hidden_rates: Vec<f32>,
    pub(super) previous: Pass,
}

/// One example's values. `x` and `h` end in the bias's 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pass {
    pub x: Vec<f32>,
    pub h: Vec<f32>,
    /// `f'`.
    pub slopes: Vec<f32>,
    pub d: Vec<f32>,
}

/// SAOSA as published: trains an auto-encoder on one example at a time.
#[derive(Clone, Debug)]
pub struct Published {
    isa: Isa,
    pub(super) config: PublishedConfig,
    pub(super) network: AutoEncoder,
    pub(super) state: PublishedState,
    pass: Pass,
    /// `g'`, `|w_o[j]|²`, and two spare values for each output.
    per_output: [Vec<f32>; 4],
    per_hidden: Vec<f32>,
}

impl Published {
    /// A rule that has seen no example.
    pub fn new(config: PublishedConfig, network: AutoEncoder) -> Result<Self, Error> {
        positive("the starting c", config.start)?;
        positive("the floor of c", config.floor)?;
        not_negative("rho", config.rho)?;
        let AutoEncoder { inputs, hidden, outputs, .. } = network;
        Block { rows: inputs, columns: hidden }.check()?;
        Block { rows: hidden, columns: outputs }.check()?;
        let zeros = |len| vec![0.0; len];
        let pass = Pass {
            x: zeros(inputs + 1),
            h: zeros(hidden + 1),
            slopes: zeros(hidden),
            d: zeros(outputs),
        };
        let state = PublishedState {
            output_c: vec![config.start; outputs],
            hidden_c: vec![config.start; outputs],
            output_rates: zeros(outputs),
            hidden_rates: zeros(outputs),
            previous: pass.clone(),
        };
        Ok(Self {
            isa: Isa::best(),
            config,
            network,
            state,
            pass,
            per_output: [outputs; 4].map(zeros),
            per_hidden: zeros(hidden),
        })
    }

    /// Learns from one example, and returns its mean squared error from before the step.
    pub fn step(
        &mut self,
        parameters: &mut [f32],
        input: &[f32],
        target: &[f32],
    ) -> Result<f32, Error> {
        let AutoEncoder { inputs, hidden, outputs, .. } = self.network;
        expect_len("parameters", (inputs + 1) * hidden + (hidden + 1) * outputs, parameters.len())?;
        expect_len("input values", inputs, input.len())?;
        expect_len("target values", outputs, target.len())?;
        let (encoder, decoder) = parameters.split_at_mut((inputs + 1) * hidden);
        self.encode(encoder, input);
        let error = self.decode(decoder, target);
        self.adapt_c(decoder);
        self.set_rates();
        self.descend(encoder, decoder);
        std::mem::swap(&mut self.pass, &mut self.state.previous);
        Ok(error / outputs as f32)
    }

    /// What to save in order to go on later.
    pub fn state(&self) -> &PublishedState {
        &self.state
    }

    /// Goes on from the state of a rule for the same network.
    pub fn restore(&mut self, state: PublishedState) -> Result<(), Error> {
        let lens = |PublishedState { output_c, hidden_c, output_rates, hidden_rates, previous }: &PublishedState| {
            [output_c, hidden_c, output_rates, hidden_rates, &previous.x, &previous.h, &previous.slopes, &previous.d].map(Vec::len)
        };
        if lens(&state) != lens(&self.state) {
            return Err(Error::OtherState);
        }
        self.state = state;
        Ok(())
    }

    fn encode(&mut self, encoder: &[f32], input: &[f32]) {
        let (Pass { x, h, slopes, .. }, AutoEncoder { inputs, hidden, .. }) =
            (&mut self.pass, self.network);
        x[..inputs].copy_from_slice(input);
        (x[inputs], h[hidden]) = (1.0, 1.0);
        layer(
            self.isa,
            self.network.hidden_activation,
            encoder,
            input,
            &mut h[..hidden],
            slopes,
            |_| {},
        );
    }

    /// Sets `d`, `g'` and the squared norms of the output weights, and returns `|e|²`.
    fn decode(&mut self, decoder: &[f32], target: &[f32]) -> f32 {
        let (isa, Pass { h, d, .. }, [slopes, norms, ..]) =
            (self.isa, &mut self.pass, &mut self.per_output);
        norms.fill(0.0);
        layer(
            isa,
            self.network.output_activation,
            decoder,
            &h[..self.network.hidden],
            d,
            slopes,
            |row| {
                isa.vectorize(
                    #[inline(always)]
                    || norms.iter_mut().zip(row).for_each(|(norm, w)| *norm += w * w),
                );
            },
        );
        d.iter_mut().zip(target).for_each(|(r, target)| *r = target - *r);
        let error = dot(isa, d, d);
        d.iter_mut().zip(slopes).for_each(|(e, slope)| *e *= *slope);
        error
    }

    /// Eqs. 49, 53, 55 and 59.
    fn adapt_c(&mut self, decoder: &[f32]) {
        let (isa, now, [.., last_step, overlap]) = (self.isa, &self.pass, &mut self.per_output);
        let PublishedState { output_c, hidden_c, output_rates, hidden_rates, previous } =
            &mut self.state;
        // Row k of the previous Wᵒ is the present one less `h*_k` times `last_step`.
        for ((step, rate), d) in last_step.iter_mut().zip(&*output_rates).zip(&previous.d) {
            *step = rate * d;
        }
        // `overlap[j]` becomes `u*_j · (sum over l of d_l u_l)`, with `u_j = w_o[j] ⊙ f'`.
        overlap.fill(0.0);
        let mut undone = 0.0;
        for (k, row) in decoder.chunks(self.network.outputs).take(self.network.hidden).enumerate() {
            let slopes = previous.slopes[k] * now.slopes[k];
            match self.config.reading {
                Reading::Corrected => {
                    let back = slopes * dot(isa, row, &now.d);
                    add_scaled(isa, overlap, back, row);
                    undone += back * previous.h[k];
                }
                Reading::Printed => {
                    for (((overlap, w), step), d) in
                        overlap.iter_mut().zip(row).zip(&*last_step).zip(&now.d)
                    {
                        *overlap += slopes * (w - previous.h[k] * step) * w * d;
                    }
                }
            }
        }
        add_scaled(isa, overlap, -undone, last_step);

        let PublishedConfig { rho, floor, reading, .. } = self.config;
        let rho = if reading == Reading::Printed { -rho } else { rho };
        let (codes, inputs) = (dot(isa, &previous.h, &now.h), dot(isa, &previous.x, &now.x));
        for (c, ((rate, step), d)) in
            output_c.iter_mut().zip(output_rates.iter().zip(last_step).zip(&now.d))
        {
            *c = floor.max(*c - rho * rate * *step * d * codes);
        }
        for (c, ((rate, d), overlap)) in
            hidden_c.iter_mut().zip(hidden_rates.iter().zip(&previous.d).zip(overlap))
        {
            *c = floor.max(*c - rho * rate * rate * d * inputs * *overlap);
        }
    }

    /// Eqs. 48 and 54.
    fn set_rates(&mut self) {
        let [x, h, f] = [&self.pass.x, &self.pass.h, &self.pass.slopes]
            .map(|values| dot(self.isa, values, values));
        let ([slopes, norms, ..], state) = (&self.per_output, &mut self.state);
        for ((rate, c), g) in state.output_rates.iter_mut().zip(&state.output_c).zip(slopes) {
            *rate = 1.0 / (g * g * h + c);
        }
        for (((rate, c), g), norm) in
            state.hidden_rates.iter_mut().zip(&state.hidden_c).zip(slopes).zip(norms)
        {
            *rate = 1.0 / (g * g * f * norm * x + c);
        }
    }

    fn descend(&mut self, encoder: &mut [f32], decoder: &mut [f32]) {
        let (isa, Pass { x, h, slopes, d }, [.., output_step, hidden_step]) =
            (self.isa, &self.pass, &mut self.per_output);
        for (steps, rates) in [
            (&mut *output_step, &self.state.output_rates),
            (&mut *hidden_step, &self.state.hidden_rates),
        ] {
            steps.iter_mut().zip(rates).zip(d).for_each(|((step, rate), d)| *step = rate * d);
        }
        for (k, row) in decoder.chunks_mut(self.network.outputs).enumerate() {
            if let Some(back) = self.per_hidden.get_mut(k) {
                *back = slopes[k] * dot(isa, row, hidden_step);
            }
            add_scaled(isa, row, h[k], output_step);
        }
        for (row, &x) in encoder.chunks_mut(self.network.hidden).zip(x).filter(|&(_, &x)| x != 0.0)
        {
            add_scaled(isa, row, x, &self.per_hidden);
        }
    }
}

/// One layer's outputs and slopes. `visit` sees each row of weights while it is in cache.
fn layer(
    isa: Isa,
    activation: Activation,
    matrix: &[f32],
    inputs: &[f32],
    outputs: &mut [f32],
    slopes: &mut [f32],
    mut visit: impl FnMut(&[f32]),
) {
    let (weights, bias) = matrix.split_at(inputs.len() * outputs.len());
    outputs.fill(0.0);
    for (row, &input) in weights.chunks(bias.len()).zip(inputs) {
        if input != 0.0 {
            add_scaled(isa, outputs, input, row);
        }
        visit(row);
    }
    activation.apply(isa, outputs, bias);
    slopes.fill(1.0);
    activation.backpropagate(isa, slopes, outputs);
}
