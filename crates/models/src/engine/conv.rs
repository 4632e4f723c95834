//! Convolutional networks: each thread takes an image, or a few, through the whole pass.

use super::kernel::{Kernel, Probing};
use super::{Batch, Interpreter, Probe, fill_signs};
use crate::{Architecture, Isa};
use limpid_kernels::conv::unet::Purpose;
use limpid_kernels::vector::add_scaled;

use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// A probe looks at this many images, and takes this many patches in all from each layer.
pub(super) const PROBED_IMAGES: usize = 16;
pub(super) const PROBED_PATCHES: usize = 512;
/// Parameters whose shards one thread adds up.
const SUMMED_AT_ONCE: usize = 4096;

#[derive(Debug)]
pub(super) struct ConvEngine<K: Kernel> {
    isa: Isa,
    /// At the size of the latest images.
    architecture: Architecture,
    kernel: K,
    /// The parameters that the kernel holds, if they were loaded for outputs alone.
    loaded: Vec<f32>,
    /// One for each thread, made when first needed.
    workers: Vec<Mutex<Option<Worker<K>>>>,
    /// A gradient for each shard of the batch.
    shard_gradients: Vec<f32>,
}

#[derive(Debug)]
struct Worker<K: Kernel> {
    purpose: Purpose,
    space: K::Space,
    /// Empty until the worker meets a batch.
    input: Vec<f32>,
    target: Vec<f32>,
    logits: Vec<f32>,
}

impl<K: Kernel> ConvEngine<K> {
    pub(super) fn new(architecture: &Architecture, isa: Isa) -> Self {
        Self {
            isa,
            architecture: architecture.clone(),
            kernel: K::new(architecture, isa),
            loaded: Vec::new(),
            workers: Vec::new(),
            shard_gradients: Vec::new(),
        }
    }

    /// The examples whose gradients one thread sums. Shards are added in order, and their size does
    /// not depend on the number of threads, so neither does the rounding.
    fn shard_len(&self, batch: usize) -> usize {
        // Each shard unfolds a gradient of its own, which wide layers want spread over whole passes.
        let whole_passes = self
            .kernel
            .pass_len()
            .min(batch.div_ceil(2))
            .max((2 * self.kernel.pass_len()).min(batch / 4));
        (batch / 8).clamp(1, 8).max(whole_passes).max(batch.div_ceil(64))
    }

    fn image_len(&self) -> usize {
        self.architecture.input().values()
    }

    fn prepare(&mut self, parameters: &[f32]) {
        self.kernel.load(parameters);
        self.loaded.clear();
        self.workers.resize_with(rayon::current_num_threads(), Mutex::default);
    }

    /// Lends the calling thread its own worker, whose memory is still in that core's cache.
    fn with_worker<R>(&self, purpose: Purpose, work: impl FnOnce(&mut Worker<K>) -> R) -> R {
        let slot = &self.workers[rayon::current_thread_index().unwrap_or(0) % self.workers.len()];
        let new = || Worker {
            purpose,
            space: self.kernel.workspace(purpose),
            input: Vec::new(),
            target: Vec::new(),
            logits: Vec::new(),
        };
        // It is taken out, not held under the lock: `Batch::write` may itself use rayon, or panic.
        let lock = || slot.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = lock()
            .take()
            .filter(|idle| idle.purpose == Purpose::Train || purpose == Purpose::Apply);
        let mut worker = idle.unwrap_or_else(new);
        let result = work(&mut worker);
        *lock() = Some(worker);
        result
    }

    fn run_shard(
        &self,
        batch: &dyn Batch,
        first: usize,
        losses: &mut [f32],
        gradient: Option<&mut [f32]>,
    ) {
        let purpose = if gradient.is_some() { Purpose::Train } else { Purpose::Apply };
        self.with_worker(purpose, |worker| {
            let (len, pass_len) = (self.image_len(), self.kernel.pass_len());
            for (first, losses) in (first..).step_by(pass_len).zip(losses.chunks_mut(pass_len)) {
                let (space, [input, target, logits]) = worker.parts(losses.len() * len);
                for (position, (input, target)) in
                    (first..).zip(input.chunks_mut(len).zip(target.chunks_mut(len)))
                {
                    batch.write(position, input, target);
                }
                self.kernel.forward(space, input, logits);
                for ((loss, input), (logits, target)) in losses
                    .iter_mut()
                    .zip(input.chunks(len))
                    .zip(logits.chunks_mut(len).zip(target.chunks(len)))
                {
                    *loss = self.architecture.loss().differentiate(
                        self.isa,
                        logits,
                        target,
                        batch.weight(input) / batch.count() as f32,
                    );
                }
                if gradient.is_some() {
                    self.kernel.backward(space, logits);
                }
            }
            if let Some(gradient) = gradient {
                self.kernel.take_gradient(&mut worker.space, gradient);
            }
        });
    }
}

impl<K: Kernel> Worker<K> {
    /// Its workspace, and `len` values each for inputs, targets and logits.
    fn parts(&mut self, len: usize) -> (&mut K::Space, [&mut [f32]; 3]) {
        let buffers = [&mut self.input, &mut self.target, &mut self.logits].map(|values| {
            values.resize(len.max(values.len()), 0.0);
            &mut values[..len]
        });
        (&mut self.space, buffers)
    }
}

impl<K: Kernel> Interpreter for ConvEngine<K> {
    fn resize(&mut self, architecture: &Architecture) {
        if architecture.input() != self.architecture.input() {
            self.workers.iter_mut().for_each(|worker| *worker = Mutex::default());
            if !self.kernel.resize(architecture, self.isa) {
                self.loaded.clear();
            }
            self.architecture = architecture.clone();
        }
    }

    fn logits(&mut self, parameters: &[f32], inputs: &[f32], logits: &mut [f32]) {
        // Small images come many times with the same weights, and take less time than loading them.
        // A comparison with no early exit is vectorised.
        let same = self.loaded.iter().zip(parameters).fold(true, |same, (a, b)| same & (a == b));
        if self.loaded.is_empty() || !same {
            self.prepare(parameters);
            self.loaded.extend(parameters);
        }
        let len = self.kernel.pass_len() * self.image_len();
        inputs.par_chunks(len).zip(logits.par_chunks_mut(len)).for_each(|(input, logits)| {
            self.with_worker(Purpose::Apply, |worker| {
                self.kernel.forward(&mut worker.space, input, logits)
            });
        });
    }

    fn run(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        losses: &mut [f32],
        gradient: Option<&mut [f32]>,
    ) {
        self.prepare(parameters);
        let len = self.shard_len(losses.len());
        let shards = losses.par_chunks_mut(len).enumerate().with_max_len(1);
        let Some(gradient) = gradient else {
            return shards
                .for_each(|(shard, losses)| self.run_shard(batch, shard * len, losses, None));
        };
        let mut parts = std::mem::take(&mut self.shard_gradients);
        parts.resize(shards.len() * gradient.len(), 0.0);
        shards.zip(parts.par_chunks_mut(gradient.len())).for_each(|((shard, losses), part)| {
            self.run_shard(batch, shard * len, losses, Some(part));
        });
        let count = gradient.len();
        gradient.par_chunks_mut(SUMMED_AT_ONCE).enumerate().for_each(|(i, sum)| {
            sum.fill(0.0);
            for part in parts.chunks(count) {
                add_scaled(self.isa, sum, 1.0, &part[i * SUMMED_AT_ONCE..][..sum.len()]);
            }
        });
        self.shard_gradients = parts;
    }

    fn probe(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<Probe> {
        self.prepare(parameters);
        let images = batch.count().min(PROBED_IMAGES);
        let empty = |layer: &crate::Layer| Probe {
            inputs: Vec::new(),
            sensitivity: vec![0.0; layer.matrix().1],
        };
        let mut probes: Vec<_> = self.architecture.layers().iter().map(empty).collect();
        let (isa, loss, patches) = (self.isa, self.architecture.loss(), PROBED_PATCHES / images);
        self.with_worker(Purpose::Train, |worker| {
            for position in 0..images {
                let (space, [image, signs, logits]) = worker.parts(self.image_len());
                batch.write(position, image, signs);
                fill_signs(signs, rng);
                let seed = &|logits: &mut [f32]| loss.sample_curvature(isa, logits, signs);
                self.kernel.probe(
                    space,
                    Probing { image, logits, seed, patches, probes: &mut probes, rng },
                );
            }
            // The signs' gradient must not reach the next training step.
            self.kernel.take_gradient(&mut worker.space, &mut vec![0.0; parameters.len()]);
        });
        probes
            .iter_mut()
            .flat_map(|probe| &mut probe.sensitivity)
            .for_each(|sum| *sum /= images as f32);
        probes
    }
}
