//! Holds the GPU's kernels to the CPU's results. They are compiled for each model and GPU, so a
//! run checks its first batch before it trusts them.

use super::{GpuWorker, supply};
use crate::task::Drawn;
use crate::{Agreement, Error, Generator};
use limpid_models::{Architecture, Batch, Network, Rows};
use rand::{RngExt, SeedableRng};

/// Far above rounding, and above a few ReLUs that rounding tips the other way.
const MOST_LOSS_ERROR: f32 = 0.01;
const MOST_GRADIENT_ERROR: f32 = 0.2;

pub(super) fn trust(agreement: Agreement) -> Result<(), Error> {
    let agrees = agreement.losses <= MOST_LOSS_ERROR && agreement.gradient <= MOST_GRADIENT_ERROR;
    if agrees { Ok(()) } else { Err(Error::Disagrees(agreement)) }
}

impl GpuWorker {
    /// `None` for a rule that has no gradient.
    pub(super) fn agreement(
        &mut self,
        architecture: &Architecture,
        batch: &Drawn,
    ) -> Result<Option<Agreement>, Error> {
        // A trained network's errors can be all rounding, and the kernels are the same for any weights.
        let (mut network, mut rng) =
            (Network::new(architecture.clone(), 0), Generator::seed_from_u64(0));
        // Zero biases leave a blank image's sums on the corner of a ReLU, where rounding picks the slope.
        network
            .parameters_mut()
            .iter_mut()
            .for_each(|weight| *weight += rng.random_range(-0.01..0.01));
        let write = |slot: limpid_kernels::cuda::Slot| supply::write(batch, slot);
        let Some(found) = self.trainer.rehearse(network.parameters(), batch.seed, write)? else {
            return Ok(None);
        };
        let seen =
            Seen { rows: Rows::new(batch.count(), &found.inputs, &found.targets)?, drawn: batch };
        let (mut losses, mut gradient) =
            (vec![0.0; batch.count()], vec![0.0; found.gradient.len()]);
        self.learner.engine.gradient(&network, &seen, &mut losses, &mut gradient)?;

        // Results that are next to nothing are judged beside the inputs, whose rounding they carry.
        let input = length(found.inputs.iter().copied()) / (batch.count() as f64).sqrt();
        let least = 1e-5 * (1.0 + input) + 1e-4 * length(gradient.iter().copied());
        let mut rest = (&found.gradient[..], &gradient[..]);
        let layers = architecture.layers().iter().filter_map(|layer| {
            let own = ..layer.parameter_count();
            Some(error(rest.0.split_off(own)?, rest.1.split_off(own)?, least))
        });
        Ok(Some(Agreement {
            fused: self.trainer.is_fused(),
            gradient: layers.fold(0.0, f32::max),
            losses: error(&found.losses, &losses, 1e-3 * (1.0 + input)),
        }))
    }
}

fn length(values: impl Iterator<Item = f32>) -> f64 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// Zero where the CPU's own results are not finite: the run will say that it diverged.
fn error(found: &[f32], expected: &[f32], least: f64) -> f32 {
    let scale = length(expected.iter().copied()) + least;
    let error =
        length(found.iter().zip(expected).map(|(found, expected)| found - expected)) / scale;
    // `min` turns NaN into infinity.
    if scale.is_finite() { (error as f32).min(f32::INFINITY) } else { 0.0 }
}

/// The examples with the GPU's noise, weighted as their source says.
struct Seen<'a> {
    rows: Rows<'a>,
    drawn: &'a Drawn<'a>,
}

impl Batch for Seen<'_> {
    fn count(&self) -> usize {
        self.rows.count()
    }

    fn widths(&self) -> (usize, usize) {
        self.rows.widths()
    }

    fn write(&self, position: usize, input: &mut [f32], target: &mut [f32]) {
        self.rows.write(position, input, target);
    }

    fn weight(&self, input: &[f32]) -> f32 {
        self.drawn.weight(input)
    }
}
