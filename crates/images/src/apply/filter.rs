//! One network, ready for any thread to run on a raster of any size.

use crate::Taming;
use crate::model::channels_of;
use crate::raster::{Raster, Turn};
use limpid_data::Shape;
use limpid_models::{Engine, Error, Isa, Network};
use std::sync::{Mutex, PoisonError};

#[derive(Debug)]
pub(crate) struct Filter<'a> {
    pub network: &'a Network,
    taming: Taming,
    idle: Mutex<Vec<Worker>>,
}

/// One thread's memory. Were it freed after each large tile, the system would have to clear it anew.
#[derive(Debug)]
struct Worker {
    engine: Engine,
    tame: Vec<f32>,
    slopes: Vec<f32>,
}

impl<'a> Filter<'a> {
    pub(crate) fn new(network: &'a Network, taming: Taming) -> Self {
        Self { network, taming, idle: Mutex::default() }
    }

    /// The mean of the network's outputs for up to four mirror images of `raster`. A colour network
    /// takes one channel as all three.
    pub(crate) fn run(&self, mut raster: Raster, passes: u8) -> Result<Raster, Error> {
        let Shape { channels, height, width } = raster.shape;
        if channels < channels_of(self.network) {
            return Ok(self.run(raster.in_colour(), passes)?.in_grey());
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let worker = idle().pop();
        let Worker { mut engine, mut tame, mut slopes } = worker.unwrap_or_else(|| Worker {
            engine: Engine::new(self.network.architecture()),
            tame: Vec::new(),
            slopes: Vec::new(),
        });
        tame.clone_from(&raster.values);
        self.taming.mend(&mut tame, raster.shape);
        slopes.resize(tame.len(), 0.0);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (value, slope) in tame.iter_mut().zip(&mut slopes) {
                    (*value, *slope) = self.taming.fold(*value);
                }
            },
        );
        for turn in (0..passes).map(Turn) {
            turn.apply(&mut tame, height, width);
            let mut output = match self.network.architecture().reach() {
                Some(_) => engine.outputs_at(self.network, height, width, &tame)?,
                None => engine.outputs(self.network, &tame)?,
            };
            turn.apply(&mut tame, height, width);
            turn.apply(&mut output, height, width);
            let share = 1.0 / f32::from(passes);
            for ((sum, slope), (output, input)) in
                raster.values.iter_mut().zip(&slopes).zip(output.iter().zip(&tame))
            {
                *sum += share * slope * (output - input);
            }
        }
        idle().push(Worker { engine, tame, slopes });
        Ok(raster)
    }
}
