//! Our extension of SAOSA to batches and to any layer.

use crate::basis::refresh_due;
use crate::block::split;
use crate::elementwise::{correction, flush};
use crate::error::{expect_len, not_negative};
use crate::{Basis, Block, Error, knob};
use limpid_kernels::Isa;
use limpid_kernels::matrix::{Matrix, blend_product, product};
use limpid_kernels::vector::dot;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// x
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// x
    pub inputs: &'a [f32],
    /// x
    pub sensitivity: &'a [f32],
}

/// x
#[derive(Clone, Debug)]
pub struct Saosa {
    blocks: Vec<Block>,
    state: SaosaState,
    scratch: Vec<[Vec<f32>; 2]>,
}

/// x
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SaosaState {
    /// x
    pub steps: u64,
    /// x
    pub observations: u64,
    /// x
    pub rate: f32,
    /// x
    pub loss: f32,
    /// x
    pub layers: Vec<LayerState>,
}

/// x
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerState {
    /// x
    pub inputs: Basis,
    /// x
    pub sensitivity: Vec<f32>,
    /// x
    pub damping: f32,
    /// x
    pub momentum: Vec<f32>,
}

impl Saosa {
    /// x
    pub fn new(blocks: &[Block]) -> Result<Self, Error> {
        blocks.iter().try_for_each(|block| block.check())?;
        let fresh = |block: &Block| LayerState {
            inputs: Basis::new(block.rows),
            sensitivity: vec![0.0; block.columns],
            damping: knob("C", 0.1),
            momentum: vec![0.0; block.values()],
        };
        let state = SaosaState {
            steps: 0,
            observations: 0,
            rate: 0.0,
            loss: 0.0,
            layers: blocks.iter().map(fresh).collect(),
        };
        let scratch =
            blocks.iter().map(|block| [0; 2].map(|_| vec![0.0; block.values()])).collect();
        Ok(Self { blocks: blocks.to_vec(), state, scratch })
    }

    /// x
    pub fn wants_samples(&self) -> bool {
        self.state.steps < 16 || self.state.steps.is_multiple_of(knob("EVERY", 4.0) as u64)
    }

    /// x
    pub fn observe(&mut self, samples: &[Sample]) -> Result<(), Error> {
        expect_len("layers' samples", self.blocks.len(), samples.len())?;
        self.state.observations += 1;
        let share = (1.0 / self.state.observations as f32).max(knob("SHARE", 0.05));
        let fast = (1.0 / self.state.observations as f32).max(knob("FAST", 0.2));
        for ((layer, block), sample) in self.state.layers.iter_mut().zip(&self.blocks).zip(samples)
        {
            let rows = sample.inputs.len() / block.rows;
            layer.inputs.absorb(
                1.0 - share,
                share / rows as f32,
                Matrix::new(sample.inputs, block.rows),
            );
            layer
                .sensitivity
                .iter_mut()
                .zip(sample.sensitivity)
                .for_each(|(mean, new)| *mean += fast * (new - *mean));
            if knob("TRACK", 1.0) > 0.0 {
                let mut rotated = vec![0.0; sample.inputs.len()];
                product(
                    &mut rotated,
                    layer.inputs.rotation(),
                    Matrix::new(sample.inputs, block.rows).t(),
                );
                for (value, row) in layer.inputs.values.iter_mut().zip(rotated.chunks(rows)) {
                    *value += fast * (dot(Isa::best(), row, row) / rows as f32 - *value);
                }
            }
        }
        Ok(())
    }

    /// x
    pub fn state(&self) -> &SaosaState {
        &self.state
    }

    /// x
    pub fn step(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        loss: f32,
        factor: f32,
    ) -> Result<(), Error> {
        not_negative("the rate's factor", factor)?;
        let parts = split(&self.blocks, parameters, gradient)?;
        self.state.steps += 1;
        let step = self.state.steps;
        let (beta, rho) = (knob("BETA", 0.9), knob("RHO", 0.0));
        let (nest, target, lo, hi) =
            (knob("NEST", 0.0), knob("TARGET", 0.0), knob("LO", 1e-3), knob("HI", 10.0));
        let due = refresh_due(step, knob("SHORT", 16.0) as u64, knob("LONG", 128.0) as u64);
        self.state.loss += (loss - self.state.loss) * (1.0 / step as f32).max(0.3);
        let claims: Vec<f32> = (&parts, &self.blocks, &mut self.state.layers, &mut self.scratch)
            .into_par_iter()
            .map(|((_, gradient), block, layer, [rotated, direction])| {
                if due && let Some(change) = layer.inputs.refresh() {
                    product(
                        rotated,
                        Matrix::new(&change, block.rows),
                        Matrix::new(&layer.momentum, block.columns),
                    );
                    std::mem::swap(rotated, &mut layer.momentum);
                }
                product(rotated, layer.inputs.rotation(), Matrix::new(gradient, block.columns));
                let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
                let c = (layer.damping * mean(&layer.inputs.values) * mean(&layer.sensitivity))
                    .max(1e-30);
                let unbias = correction(beta, step);
                let (mut claim, mut gm, mut gg, mut mm) = (0.0, 0.0, 0.0, 0.0);
                for (((g, m), direction), value) in rotated
                    .chunks(block.columns)
                    .zip(layer.momentum.chunks_mut(block.columns))
                    .zip(direction.chunks_mut(block.columns))
                    .zip(&layer.inputs.values)
                {
                    let value = value.max(0.0);
                    if rho > 0.0 {
                        let isa = Isa::best();
                        direction.iter_mut().zip(&layer.sensitivity).zip(&*m).for_each(
                            |((d, s), m)| {
                                let p = s * value + c;
                                *d = m * (c / p) / p
                            },
                        );
                        gm += dot(isa, direction, g);
                        mm += dot(isa, direction, m);
                        direction.iter_mut().zip(&layer.sensitivity).zip(g).for_each(
                            |((d, s), m)| {
                                let p = s * value + c;
                                *d = m * (c / p) / p
                            },
                        );
                        gg += dot(isa, direction, g);
                    }
                    for (((g, m), direction), s) in
                        g.iter().zip(m.iter_mut()).zip(direction.iter_mut()).zip(&layer.sensitivity)
                    {
                        *m = flush(beta * *m + (1.0 - beta) * g);
                        *direction = ((1.0 - nest) * unbias * *m + nest * g) / (s * value + c);
                    }
                    claim += dot(Isa::best(), direction, m) * unbias;
                }
                if rho > 0.0 && mm > 0.0 && gg > 0.0 {
                    layer.damping = (layer.damping
                        * (-rho * (gm / (gg.sqrt() * mm.sqrt()) - target)).exp())
                    .clamp(lo, hi);
                }
                claim
            })
            .collect();
        let claim: f32 = claims.iter().sum();
        let count = claims.len() as f32;
        let bound = |claim: f32| {
            knob("ETA", 1.0)
                .min((knob("KAPPA", 0.1) * self.state.loss / claim).powf(knob("POW", 1.0)))
        };
        self.state.rate = bound(claim) * factor;
        for (((((parameters, _), block), layer), [_, direction]), own) in parts
            .into_iter()
            .zip(&self.blocks)
            .zip(&self.state.layers)
            .zip(&self.scratch)
            .zip(claims)
        {
            let rate =
                if knob("OWN", 0.0) > 0.0 { bound(own * count) * factor } else { self.state.rate };
            blend_product(
                parameters,
                1.0,
                -rate,
                layer.inputs.rotation().t(),
                Matrix::new(direction, block.columns),
            );
        }
        Ok(())
    }
}
