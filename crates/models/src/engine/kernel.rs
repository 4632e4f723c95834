//! The two convolutional kernels, behind one interface.

use super::Probe;
use crate::{Architecture, Isa, Layer, Shape};
use limpid_kernels::conv::unet::{self, Purpose, UNet};
use limpid_kernels::conv::{self, Chain};
use limpid_kernels::vector::dot;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;
use std::fmt::Debug;

pub(super) trait Kernel: Send + Sync + Debug {
    type Space: Send + Debug;

    fn new(architecture: &Architecture, isa: Isa) -> Self;
    /// Turns to another size of image, and says whether the weights are still loaded.
    fn resize(&mut self, architecture: &Architecture, isa: Isa) -> bool;
    fn pass_len(&self) -> usize;
    fn workspace(&self, purpose: Purpose) -> Self::Space;
    fn load(&mut self, parameters: &[f32]);
    fn forward(&self, space: &mut Self::Space, images: &[f32], logits: &mut [f32]);
    fn backward(&self, space: &mut Self::Space, gradients: &[f32]);
    fn take_gradient(&self, space: &mut Self::Space, gradient: &mut [f32]);
    /// Takes one image forward and back, and adds what the layers saw to the probes.
    fn probe(&self, space: &mut Self::Space, pass: Probing);
}

pub(super) struct Probing<'a> {
    pub image: &'a [f32],
    pub logits: &'a mut [f32],
    /// Turns the logits into the gradient to pass back.
    pub seed: &'a dyn Fn(&mut [f32]),
    /// Patches to take from each layer.
    pub patches: usize,
    pub probes: &'a mut [Probe],
    pub rng: &'a mut Xoshiro256PlusPlus,
}

impl Kernel for Chain {
    type Space = conv::Workspace;

    fn new(architecture: &Architecture, isa: Isa) -> Self {
        let conv = |layer: &Layer| if let Layer::Conv(conv) = layer { Some(*conv) } else { None };
        Chain::new(isa, &architecture.layers().iter().filter_map(conv).collect::<Vec<_>>())
    }

    fn resize(&mut self, architecture: &Architecture, isa: Isa) -> bool {
        *self = Kernel::new(architecture, isa);
        false
    }

    fn pass_len(&self) -> usize {
        self.pass_len()
    }

    fn workspace(&self, purpose: Purpose) -> Self::Space {
        self.workspace_for(purpose)
    }

    fn load(&mut self, parameters: &[f32]) {
        self.load(parameters);
    }

    fn forward(&self, space: &mut Self::Space, images: &[f32], logits: &mut [f32]) {
        self.forward(space, images, logits);
    }

    fn backward(&self, space: &mut Self::Space, gradients: &[f32]) {
        self.backward(space, gradients);
    }

    fn take_gradient(&self, space: &mut Self::Space, gradient: &mut [f32]) {
        self.take_gradient(space, gradient);
    }

    fn probe(&self, space: &mut Self::Space, pass: Probing) {
        let Probing { image, logits, seed, patches, probes, rng } = pass;
        self.forward(space, image, logits);
        seed(logits);
        self.backward(space, logits);
        for (layer, (conv, probe)) in self.layers().iter().zip(probes).enumerate() {
            let ((height, width), depth) = (conv.positions(), 9 * conv.input.channels);
            for _ in 0..patches {
                let start = probe.inputs.len();
                probe.inputs.resize(start + depth + 1, 1.0);
                let (y, x) = (rng.random_range(0..height), rng.random_range(0..width));
                self.patch(space, layer, y, x, &mut probe.inputs[start..][..depth]);
            }
            if layer + 1 < self.layers().len() {
                self.add_squared_gradients(space, layer, &mut probe.sensitivity);
            } else {
                for (sum, plane) in probe.sensitivity.iter_mut().zip(logits.chunks(height * width))
                {
                    *sum += dot(Isa::best(), plane, plane);
                }
            }
        }
    }
}

/// A U-Net, and the size of image that it now serves.
#[derive(Debug)]
pub(super) struct SizedUNet {
    net: UNet,
    image: Shape,
}

impl Kernel for SizedUNet {
    type Space = unet::Workspace;

    fn new(architecture: &Architecture, isa: Isa) -> Self {
        let stage =
            |layer: &Layer| if let Layer::UNet(stage) = layer { Some(*stage) } else { None };
        let stages: Vec<_> = architecture.layers().iter().filter_map(stage).collect();
        Self { net: UNet::new(isa, &stages), image: architecture.input() }
    }

    fn resize(&mut self, architecture: &Architecture, _: Isa) -> bool {
        self.image = architecture.input();
        true
    }

    fn pass_len(&self) -> usize {
        UNet::pass_len(self.image)
    }

    fn workspace(&self, purpose: Purpose) -> Self::Space {
        self.net.workspace(self.image, purpose)
    }

    fn load(&mut self, parameters: &[f32]) {
        self.net.load(parameters);
    }

    fn forward(&self, space: &mut Self::Space, images: &[f32], logits: &mut [f32]) {
        self.net.forward(space, images, logits);
    }

    fn backward(&self, space: &mut Self::Space, gradients: &[f32]) {
        self.net.backward(space, gradients);
    }

    fn take_gradient(&self, space: &mut Self::Space, gradient: &mut [f32]) {
        self.net.take_gradient(space, gradient);
    }

    fn probe(&self, space: &mut Self::Space, pass: Probing) {
        let Probing { image, logits, seed, patches, probes, rng } = pass;
        self.net.forward_showing(space, image, logits, |layer, read| {
            for _ in 0..patches {
                read(rng.random::<u32>() as usize, &mut probes[layer].inputs);
                probes[layer].inputs.push(1.0);
            }
        });
        seed(logits);
        self.net.backward_showing(space, logits, |layer, gradients| {
            for (sum, gradient) in probes[layer].sensitivity.iter_mut().zip(gradients) {
                *sum += gradient * gradient;
            }
        });
    }
}
