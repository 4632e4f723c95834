//! The tuned interpreter.

mod batch;
mod conv;
#[cfg(feature = "cuda")]
mod cuda;
mod dense;
mod kernel;

pub use batch::{Batch, Rows};

use crate::error::expect_len;
use crate::{Architecture, Error, Isa, Layer, Network, Shape};
use kernel::SizedUNet;
use limpid_kernels::conv::Chain;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Runs networks of one architecture on the CPU, with SIMD and rayon's threads.
///
/// It keeps its working memory between calls. Its results do not depend on the number of threads.
#[derive(Debug)]
pub struct Engine {
    architecture: Architecture,
    isa: Isa,
    kind: Box<dyn Interpreter>,
}

/// What a batch shows of one layer's curvature.
///
/// The Gauss-Newton block of neuron `j` is about `sensitivity[j]` times the mean outer product of
/// the rows of `inputs`.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    /// Rows that the layer multiplied by its matrix. Each ends in the bias's 1.
    pub inputs: Vec<f32>,
    /// For each neuron, the loss's curvature along its sum, by one backward pass of random signs.
    pub sensitivity: Vec<f32>,
}

/// The work that differs between dense and convolutional networks. All lengths have been checked.
trait Interpreter: Send + std::fmt::Debug {
    /// Turns to the size of `architecture`, which has the same parameters.
    fn resize(&mut self, _architecture: &Architecture) {}
    /// Writes the last layer's values for each row of `inputs`.
    fn logits(&mut self, parameters: &[f32], inputs: &[f32], logits: &mut [f32]);
    /// Writes each example's loss and, if asked, the gradient of their mean.
    fn run(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        losses: &mut [f32],
        gradient: Option<&mut [f32]>,
    );
    fn probe(
        &mut self,
        parameters: &[f32],
        batch: &dyn Batch,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<Probe>;
}

impl Engine {
    /// An engine on the machine's fastest instruction set.
    pub fn new(architecture: &Architecture) -> Self {
        Self::with_isa(architecture, Isa::best())
    }

    /// An engine whose own kernels use `isa`.
    pub fn with_isa(architecture: &Architecture, isa: Isa) -> Self {
        let kind: Box<dyn Interpreter> = match architecture.layers()[0] {
            Layer::Conv(_) => Box::new(conv::ConvEngine::<Chain>::new(architecture, isa)),
            Layer::UNet(_) => Box::new(conv::ConvEngine::<SizedUNet>::new(architecture, isa)),
            Layer::Dense { .. } => Box::new(dense::DenseEngine::new(architecture, isa)),
        };
        Self { architecture: architecture.clone(), isa, kind }
    }

    /// The network's output for each example in `inputs`.
    pub fn outputs(&mut self, network: &Network, inputs: &[f32]) -> Result<Vec<f32>, Error> {
        let Shape { height, width, .. } = self.architecture.input();
        self.outputs_at(network, height, width, inputs)
    }

    /// [`outputs`](Self::outputs) for images of another size, which a convolutional network
    /// serves with the same parameters.
    pub fn outputs_at(
        &mut self,
        network: &Network,
        height: usize,
        width: usize,
        inputs: &[f32],
    ) -> Result<Vec<f32>, Error> {
        let (parameters, sized) =
            (self.parameters(network)?, self.architecture.resized(height, width)?);
        let (reads, gives) = (sized.input().values(), sized.output().values());
        expect_len("input values", inputs.len().next_multiple_of(reads), inputs.len())?;
        let mut outputs = vec![0.0; inputs.len() / reads * gives];
        self.kind.resize(&sized);
        self.kind.logits(parameters, inputs, &mut outputs);
        sized.loss().activate(self.isa, &mut outputs, gives);
        Ok(outputs)
    }

    /// Writes each example's loss.
    pub fn losses(
        &mut self,
        network: &Network,
        batch: &dyn Batch,
        losses: &mut [f32],
    ) -> Result<(), Error> {
        self.admit(batch)?;
        expect_len("losses", batch.count(), losses.len())?;
        self.kind.run(self.parameters(network)?, batch, losses, None);
        Ok(())
    }

    /// Writes each example's loss, and the gradient of their mean.
    pub fn gradient(
        &mut self,
        network: &Network,
        batch: &dyn Batch,
        losses: &mut [f32],
        gradient: &mut [f32],
    ) -> Result<(), Error> {
        self.admit(batch)?;
        expect_len("losses", batch.count(), losses.len())?;
        expect_len("gradients", self.architecture.parameter_count(), gradient.len())?;
        self.kind.run(self.parameters(network)?, batch, losses, Some(gradient));
        Ok(())
    }

    /// Samples each layer's curvature.
    pub fn probe(
        &mut self,
        network: &Network,
        batch: &dyn Batch,
        seed: u64,
    ) -> Result<Vec<Probe>, Error> {
        self.admit(batch)?;
        Ok(self.kind.probe(
            self.parameters(network)?,
            batch,
            &mut Xoshiro256PlusPlus::seed_from_u64(seed),
        ))
    }

    fn parameters<'a>(&self, network: &'a Network) -> Result<&'a [f32], Error> {
        if *network.architecture() == self.architecture {
            Ok(network.parameters())
        } else {
            Err(Error::OtherArchitecture)
        }
    }

    /// Checks `batch`, and turns back to the size that it must have.
    fn admit(&mut self, batch: &dyn Batch) -> Result<(), Error> {
        self.kind.resize(&self.architecture);
        let (inputs, targets) = batch.widths();
        expect_len("or more examples", batch.count().max(1), batch.count())?;
        expect_len("input values for each example", self.architecture.input().values(), inputs)?;
        expect_len("target values for each example", self.architecture.output().values(), targets)
    }
}

fn fill_signs(signs: &mut [f32], rng: &mut Xoshiro256PlusPlus) {
    for signs in signs.chunks_mut(32) {
        let bits: u32 = rng.random();
        for (i, sign) in signs.iter_mut().enumerate() {
            *sign = (bits >> i & 1) as f32 * 2.0 - 1.0;
        }
    }
}
