//! Hands a task's examples to the GPU.

use crate::Task;
use crate::task::{Drawn, Origin};
use limpid_data::{Noise, Values};
use limpid_kernels::cuda::{Corruption, Slot, Stored, Supply};
use limpid_models::Batch;
use rayon::prelude::*;

/// The fewest values that are worth sending to another thread.
const WORTHWHILE: usize = 4096;

pub(super) fn of<'a>(task: &Task<'a>) -> Supply<'a> {
    let Origin::Stored(stored) = task.origin else { return Supply::Made };
    let (noise, level) = match stored.noise {
        Noise::None => (Corruption::None, 0.0),
        Noise::Gaussian(sigma) => (Corruption::Gaussian, sigma),
        Noise::Clipped(sigma) => (Corruption::Clipped, sigma),
        Noise::Mask(share) => (Corruption::Mask, share),
        Noise::Poisson(peak) => (Corruption::Poisson, peak),
        Noise::SaltPepper(share) => (Corruption::SaltPepper, share),
        _ => return Supply::Made,
    };
    let examples = match stored.examples.stored() {
        Values::Bytes(bytes) => Stored::Bytes(bytes),
        Values::Floats(floats) => Stored::Floats(floats),
    };
    Supply::Noisy { examples, noise, level, labelled: stored.labels.is_some() }
}

/// Fills the parts of `slot` that the device asks for.
pub(super) fn write(
    batch: &Drawn,
    Slot { indices, labels, clean, inputs, targets, weights }: Slot,
) {
    let (width, target_width) = batch.widths();
    let together = WORTHWHILE.div_ceil(width);
    if let Origin::Stored(stored) = batch.origin {
        indices.iter_mut().zip(batch.indices).for_each(|(slot, &index)| *slot = index as u32);
        let classes = stored.labels.unwrap_or_default();
        labels
            .iter_mut()
            .zip(batch.indices)
            .for_each(|(slot, &index)| *slot = classes[index] as u32);
        let rows = clean.par_chunks_mut(width).zip(batch.indices);
        rows.with_min_len(together).for_each(|(clean, &index)| stored.write_clean(index, clean));
    }
    let rows = (inputs.par_chunks_mut(width), targets.par_chunks_mut(target_width), weights);
    rows.into_par_iter().enumerate().with_min_len(together).for_each(
        |(position, (input, target, weight))| {
            batch.write(position, input, target);
            *weight = batch.weight(input);
        },
    );
}
