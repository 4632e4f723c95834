//! One network, ready for any thread to run on a raster of any size.

use crate::Scaling;
use crate::raster::{Raster, Turn};
use limpid_models::{Engine, Error, Network};
use std::sync::{Mutex, PoisonError};

#[derive(Debug)]
pub(crate) struct Filter<'a> {
    pub network: &'a Network,
    scaling: Scaling,
    idle: Mutex<Vec<Engine>>,
}

impl<'a> Filter<'a> {
    pub(crate) fn new(network: &'a Network, scaling: Scaling) -> Self {
        Self { network, scaling, idle: Mutex::default() }
    }

    /// The mean of the network's outputs for up to four mirror images of `raster`.
    pub(crate) fn run(&self, raster: &Raster, passes: u8) -> Result<Raster, Error> {
        let (height, width) = (raster.shape.height, raster.shape.width);
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let engine = idle().pop();
        let mut engine = engine.unwrap_or_else(|| Engine::new(self.network.architecture()));
        let (mut result, tame) = (raster.clone(), self.scaling.tame(raster));
        result.values.iter_mut().zip(&tame).for_each(|(value, tame)| *value -= tame);
        for turn in (0..passes).map(Turn) {
            let mut input = tame.clone();
            turn.apply(&mut input, height, width);
            let mut output = match self.network.architecture().reach() {
                Some(_) => engine.outputs_at(self.network, height, width, &input)?,
                None => engine.outputs(self.network, &input)?,
            };
            turn.apply(&mut output, height, width);
            let share = 1.0 / f32::from(passes);
            result.values.iter_mut().zip(output).for_each(|(sum, value)| *sum += share * value);
        }
        idle().push(engine);
        Ok(result)
    }
}
