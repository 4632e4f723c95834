//! Convolutional networks: each thread takes an image, or a few, through the whole pass.

use super::{Batch, Interpreter, Probe, fill_signs};
use crate::{Architecture, Isa, Layer, Loss};
use limpid_kernels::conv::{Chain, Workspace};
use limpid_kernels::vector::add_scaled;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// A probe looks at this many images, and takes this many patches in all from each layer.
const PROBED_IMAGES: usize = 16;
const PROBED_PATCHES: usize = 512;
/// Parameters whose shards one thread adds up.
const SUMMED_AT_ONCE: usize = 4096;

#[derive(Debug)]
pub(super) struct ConvEngine {
    isa: Isa,
    loss: Loss,
    chain: Chain,
    /// One for each thread, made when first needed.
    workers: Vec<Mutex<Option<Worker>>>,
    /// A gradient for each shard of the batch.
    shard_gradients: Vec<f32>,
}

#[derive(Debug)]
struct Worker {
    space: Workspace,
    input: Vec<f32>,
    target: Vec<f32>,
    logits: Vec<f32>,
}

impl ConvEngine {
    pub(super) fn new(architecture: &Architecture, isa: Isa) -> Self {
        let conv = |layer: &Layer| if let Layer::Conv(conv) = layer { Some(*conv) } else { None };
        let layers: Vec<_> = architecture.layers().iter().filter_map(conv).collect();
        let chain = Chain::new(isa, &layers);
        Self {
            isa,
            loss: architecture.loss(),
            chain,
            workers: Vec::new(),
            shard_gradients: Vec::new(),
        }
    }

    /// The examples whose gradients one thread sums. Shards are added in order, and their size does
    /// not depend on the number of threads, so neither does the rounding.
    fn shard_len(&self, batch: usize) -> usize {
        // Each shard unfolds a gradient of its own, which wide layers want spread over whole passes.
        let whole_passes = self
            .chain
            .pass_len()
            .min(batch.div_ceil(2))
            .max((2 * self.chain.pass_len()).min(batch / 4));
        (batch / 8).clamp(1, 8).max(whole_passes).max(batch.div_ceil(64))
    }

    fn image_len(&self) -> usize {
        self.chain.layers()[0].input.values()
    }

    fn prepare(&mut self, parameters: &[f32]) {
        self.chain.load(parameters);
        self.workers.resize_with(rayon::current_num_threads(), Mutex::default);
    }

    /// Lends the calling thread its own worker, whose memory is still in that core's cache.
    fn with_worker<R>(&self, work: impl FnOnce(&mut Worker) -> R) -> R {
        let slot = &self.workers[rayon::current_thread_index().unwrap_or(0) % self.workers.len()];
        let image = || vec![0.0; self.chain.pass_len() * self.image_len()];
        let new = || Worker {
            space: self.chain.workspace(),
            input: image(),
            target: image(),
            logits: image(),
        };
        // It is taken out, not held under the lock: `Batch::write` may itself use rayon, or panic.
        let lock = || slot.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = lock().take();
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
        self.with_worker(|Worker { space, input, target, logits }| {
            let (len, pass_len) = (self.image_len(), self.chain.pass_len());
            for (first, losses) in (first..).step_by(pass_len).zip(losses.chunks_mut(pass_len)) {
                let [input, target, logits] =
                    [&mut *input, target, logits].map(|values| &mut values[..losses.len() * len]);
                for (position, (input, target)) in
                    (first..).zip(input.chunks_mut(len).zip(target.chunks_mut(len)))
                {
                    batch.write(position, input, target);
                }
                self.chain.forward(space, input, logits);
                for (loss, (logits, target)) in
                    losses.iter_mut().zip(logits.chunks_mut(len).zip(target.chunks(len)))
                {
                    *loss = self.loss.differentiate(
                        self.isa,
                        logits,
                        target,
                        1.0 / batch.count() as f32,
                    );
                }
                if gradient.is_some() {
                    self.chain.backward(space, logits);
                }
            }
            if let Some(gradient) = gradient {
                self.chain.take_gradient(space, gradient);
            }
        });
    }

    /// Adds the patches and squared gradients of the worker's latest image to `probes`.
    fn read_probe(
        &self,
        worker: &Worker,
        patches: usize,
        probes: &mut [Probe],
        rng: &mut Xoshiro256PlusPlus,
    ) {
        for (layer, (conv, probe)) in self.chain.layers().iter().zip(probes).enumerate() {
            let ((height, width), depth) = (conv.positions(), 9 * conv.input.channels);
            for _ in 0..patches {
                let start = probe.inputs.len();
                probe.inputs.resize(start + depth + 1, 1.0);
                let (y, x) = (rng.random_range(0..height), rng.random_range(0..width));
                self.chain.patch(&worker.space, layer, y, x, &mut probe.inputs[start..][..depth]);
            }
            probe.sensitivity.resize(conv.output.channels, 0.0);
            if layer + 1 < self.chain.layers().len() {
                self.chain.add_squared_gradients(&worker.space, layer, &mut probe.sensitivity);
            } else {
                for (sum, plane) in
                    probe.sensitivity.iter_mut().zip(worker.logits.chunks(height * width))
                {
                    *sum += limpid_kernels::vector::dot(self.isa, plane, plane);
                }
            }
        }
    }
}

impl Interpreter for ConvEngine {
    fn logits(&mut self, parameters: &[f32], inputs: &[f32], logits: &mut [f32]) {
        self.prepare(parameters);
        let len = self.chain.pass_len() * self.image_len();
        inputs.par_chunks(len).zip(logits.par_chunks_mut(len)).for_each(|(input, logits)| {
            self.with_worker(|worker| self.chain.forward(&mut worker.space, input, logits));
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
        let mut probes = vec![Probe::default(); self.chain.layers().len()];
        self.with_worker(|worker| {
            for position in 0..images {
                let Worker { space, input, target, logits } = worker;
                let [input, target, logits] =
                    [input, target, logits].map(|values| &mut values[..self.image_len()]);
                batch.write(position, input, target);
                self.chain.forward(space, input, logits);
                fill_signs(target, rng);
                self.loss.sample_curvature(self.isa, logits, target);
                self.chain.backward(space, logits);
                self.read_probe(worker, PROBED_PATCHES / images, &mut probes, rng);
            }
            // The signs' gradient must not reach the next training step.
            self.chain.take_gradient(&mut worker.space, &mut vec![0.0; parameters.len()]);
        });
        probes
            .iter_mut()
            .flat_map(|probe| &mut probe.sensitivity)
            .for_each(|sum| *sum /= images as f32);
        probes
    }
}
