//! An architecture with its parameters.

use crate::error::expect_len;
use crate::{Activation, Architecture, Error, Layer, Loss, unet};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// An architecture and its parameters: each [`Layer`]'s matrix in turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    architecture: Architecture,
    parameters: Vec<f32>,
}

impl Network {
    /// Uniform weights drawn from `seed`, and zero biases. Their scale is Glorot's, but a U-Net's
    /// start it near the identity.
    pub fn new(architecture: Architecture, seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut parameters = Vec::with_capacity(architecture.parameter_count());
        for layer in architecture.layers() {
            let (rows, columns) = layer.matrix();
            let limit = match layer {
                Layer::UNet(stage) => {
                    unet::initial_gain(stage.role) * (3.0 / (rows - 1) as f32).sqrt()
                }
                _ => (6.0 / (rows - 1 + layer.taps() * columns) as f32).sqrt(),
            };
            parameters.extend((0..(rows - 1) * columns).map(|_| rng.random_range(-limit..limit)));
            parameters.extend(std::iter::repeat_n(0.0, columns));
        }
        Self { architecture, parameters }
    }

    /// A network with these parameters.
    pub fn with_parameters(
        architecture: Architecture,
        parameters: Vec<f32>,
    ) -> Result<Self, Error> {
        expect_len("parameters", architecture.parameter_count(), parameters.len())?;
        Ok(Self { architecture, parameters })
    }

    /// A classifier made of the encoders of `stack`, under a fresh softmax layer.
    ///
    /// Each of `stack` is a dense auto-encoder with one hidden layer, trained on the codes of the
    /// one before it.
    pub fn classifier(stack: &[Self], classes: usize, seed: u64) -> Result<Self, Error> {
        let (mut layers, mut parameters) = (Vec::<Layer>::new(), Vec::new());
        for network in stack {
            let &[encoder @ Layer::Dense { .. }, _] = network.architecture.layers() else {
                return Err(Error::NotStackable);
            };
            if layers.last().is_some_and(|below| below.output() != encoder.input()) {
                return Err(Error::NotStackable);
            }
            layers.push(encoder);
            parameters.extend(&network.parameters[..encoder.parameter_count()]);
        }
        let codes = layers.last().ok_or(Error::NotStackable)?.output().values();
        let head = Self::new(
            Architecture::dense(&[codes, classes], Activation::Identity, Loss::Softmax)?,
            seed,
        );
        layers.extend(head.architecture.layers());
        parameters.extend(head.parameters);
        Self::with_parameters(Architecture::checked(layers, Loss::Softmax)?, parameters)
    }

    /// The first `depth` layers of a dense network, as a network whose outputs are their codes.
    pub fn encoder(&self, depth: usize) -> Result<Self, Error> {
        let layers = self.architecture.layers().get(..depth).unwrap_or_default();
        let Some(Layer::Dense { .. }) = layers.last() else {
            return Err(Error::NoSuchLayer(depth));
        };
        let architecture = Architecture::checked(layers.to_vec(), Loss::Squared)?;
        let parameters = self.parameters[..architecture.parameter_count()].to_vec();
        Ok(Self { architecture, parameters })
    }

    /// Its description.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// All its parameters.
    pub fn parameters(&self) -> &[f32] {
        &self.parameters
    }

    /// All its parameters, for an optimizer.
    pub fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.parameters
    }
}
