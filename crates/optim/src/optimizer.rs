//! A [`Config`] at work on slices.

use crate::block::split;
use crate::elementwise::Update;
use crate::error::not_negative;
use crate::{Basis, Block, Config, Error, Moments, Momentum, Scaling, soap};
use limpid_kernels::{Isa, vector::dot};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Updates parameters that lie in one slice, block after block.
#[derive(Clone, Debug)]
pub struct Optimizer {
    pub(crate) config: Config,
    blocks: Vec<Block>,
    pub(crate) state: State,
    scratch: Vec<soap::Scratch>,
}

/// All that an [`Optimizer`] remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The parts that kept these values.
    pub rule: (Momentum, Scaling),
    /// Steps taken.
    pub steps: u64,
    /// An entry for each block.
    pub blocks: Vec<BlockState>,
}

/// What an [`Optimizer`] remembers of one block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockState {
    /// Its running values, in the bases below.
    pub moments: Moments,
    /// The basis of its columns, if they are rotated.
    pub left: Option<Basis>,
    /// The basis of its rows, if they are rotated.
    pub right: Option<Basis>,
}

impl Optimizer {
    /// An optimizer that has taken no step.
    pub fn new(config: Config, blocks: &[Block]) -> Result<Self, Error> {
        config.check()?;
        blocks.iter().try_for_each(|block| block.check())?;
        let longest =
            config.rotation.map_or(0, |rotation| rotation.longest_side.min(Block::LONGEST_SQUARED));
        let basis = |side| (2..=longest).contains(&side).then(|| Basis::new(side));
        let fresh = |block: &Block| BlockState {
            moments: Moments::new(&config, block.values()),
            left: basis(block.rows),
            right: basis(block.columns),
        };
        let state = State {
            rule: (config.momentum, config.scaling),
            steps: 0,
            blocks: blocks.iter().map(fresh).collect(),
        };
        Ok(Self {
            config,
            blocks: blocks.to_vec(),
            state,
            scratch: vec![soap::Scratch::default(); blocks.len()],
        })
    }

    /// Takes a step at `factor` times the configured rate: 1, or a [`Schedule`](crate::Schedule)'s.
    ///
    /// A gradient that is not finite makes the parameters so, as in other libraries.
    pub fn step(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        factor: f32,
    ) -> Result<(), Error> {
        not_negative("the rate's factor", factor)?;
        let parts = split(&self.blocks, parameters, gradient)?;
        self.state.steps = self.state.steps.saturating_add(1);
        let config = &self.config;
        let gain = config.clip.map_or(1.0, |most| clipping_gain(most, [gradient]));
        let update = Update::new(config, self.state.steps, factor, gain);
        match config.rotation {
            None => {
                for ((parameters, gradient), state) in parts.into_iter().zip(&mut self.state.blocks)
                {
                    update.apply(parameters, gradient, &mut state.moments);
                }
            }
            Some(rotation) => (parts, &self.blocks, &mut self.state.blocks, &mut self.scratch)
                .into_par_iter()
                .for_each(|(part, &block, state, scratch)| {
                    soap::step(rotation, update, block, state, scratch, part)
                }),
        }
        Ok(())
    }

    /// What to save in order to go on later.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Goes on from the state of an optimizer with the same rule and blocks.
    pub fn restore(&mut self, state: State) -> Result<(), Error> {
        let lens = |block: &BlockState| {
            (
                block.moments.lens(),
                [&block.left, &block.right].map(|side| side.as_ref().map(Basis::lens)),
            )
        };
        if state.rule != self.state.rule
            || !state.blocks.iter().map(lens).eq(self.state.blocks.iter().map(lens))
        {
            return Err(Error::OtherState);
        }
        self.state = state;
        Ok(())
    }
}

/// What to multiply `gradients` by, so that their joint norm is at most `most`.
pub(crate) fn clipping_gain<'a>(most: f32, gradients: impl IntoIterator<Item = &'a [f32]>) -> f32 {
    let square = |gradient: &[f32]| match dot(Isa::best(), gradient, gradient) {
        // Clipping matters most just where the sum overflows.
        f32::INFINITY => gradient.iter().map(|&g| f64::from(g).powi(2)).sum(),
        square => f64::from(square),
    };
    (f64::from(most) / gradients.into_iter().map(square).sum::<f64>().sqrt()).min(1.0) as f32
}
