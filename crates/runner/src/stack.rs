//! Stacked auto-encoders: greedy training, one layer at a time.

use crate::{Device, Error, Observer, Settings, Task};
use limpid_data::{Examples, Noise};
use limpid_models::{Activation, Architecture, Engine, Loss, Network};

/// Examples taken at a time when a whole set goes through a network.
const CHUNK: usize = 1024;

/// The shape of a stack of dense denoising auto-encoders.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// The width of each hidden layer, from the input up.
    pub widths: Vec<usize>,
    /// The activation of the hidden layers.
    pub activation: Activation,
    /// The noise on each layer's input while that layer learns.
    pub noise: Noise,
}

impl Stack {
    /// Trains an auto-encoder for each width on the codes of the one below, each with `settings`.
    ///
    /// A decoder's outputs are sigmoid if its targets lie in `[0, 1]`, and linear otherwise; its
    /// loss is the squared error. `Network::classifier` puts a softmax head on the result, and
    /// [`train`](crate::train) fine-tunes that.
    pub fn pretrain(
        &self,
        examples: &Examples,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Network>, Error> {
        self.pretrain_on(Device::Cpu, examples, settings, observer)
    }

    /// [`pretrain`](Self::pretrain), on `device`.
    pub fn pretrain_on(
        &self,
        device: Device,
        examples: &Examples,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Network>, Error> {
        let mut stack: Vec<Network> = Vec::new();
        let mut codes: Option<Examples> = None;
        for (depth, &width) in (0..).zip(&self.widths) {
            if let Some(below) = stack.last() {
                codes = Some(encode(&below.encoder(1)?, codes.as_ref().unwrap_or(examples))?);
            }
            let inputs = codes.as_ref().unwrap_or(examples);
            let settings = Settings { seed: settings.seed.wrapping_add(depth << 32), ..*settings };
            let mut network = Network::new(self.layer(inputs, width)?, settings.seed);
            device.train(&mut network, &Task::denoise(inputs, self.noise), &settings, observer)?;
            stack.push(network);
        }
        Ok(stack)
    }

    fn layer(&self, inputs: &Examples, width: usize) -> Result<Architecture, Error> {
        let (len, (low, high)) = (inputs.shape().values(), inputs.range().into_inner());
        let loss = if low >= 0.0 && high <= 1.0 { Loss::SigmoidSquared } else { Loss::Squared };
        Ok(Architecture::dense(&[len, width, len], self.activation, loss)?)
    }
}

/// The network's output for every example.
pub fn encode(network: &Network, examples: &Examples) -> Result<Examples, Error> {
    network.architecture().check_input(examples.shape())?;
    let output = network.architecture().output();
    let mut engine = Engine::new(network.architecture());
    let mut outputs = Vec::with_capacity(examples.count() * output.values());
    for first in (0..examples.count()).step_by(CHUNK) {
        outputs.extend(
            engine
                .outputs(network, &examples.values(first..examples.count().min(first + CHUNK))?)?,
        );
    }
    Ok(Examples::from_floats(output, outputs)?)
}
