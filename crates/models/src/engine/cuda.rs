//! The description of a model, as the GPU's kernels read it.

use super::conv::{PROBED_IMAGES, PROBED_PATCHES};
use crate::{Activation, Architecture, Layer, Role, Scale};
use limpid_kernels::cuda::{self, Mapping, Model, Objective, Sampled};

impl Architecture {
    /// The same layers and loss, for `limpid_kernels::cuda`.
    pub fn for_cuda(&self) -> Model {
        use Mapping::{Folded, Plain, Pooled, Upsampled};
        // The layers whose inputs wait for a later one to add to them.
        let mut waiting = Vec::new();
        let layer = |(i, layer): (usize, &Layer)| {
            let (reads, writes) = match *layer {
                Layer::Conv(conv) if conv.scale == Scale::Down => (Plain, Pooled),
                Layer::Conv(conv) if conv.scale == Scale::Up => (Upsampled, Plain),
                Layer::UNet(stage) if matches!(stage.role, Role::Enter | Role::Down) => {
                    (Folded, Plain)
                }
                Layer::UNet(stage) if matches!(stage.role, Role::Up | Role::Leave) => {
                    (Plain, Folded)
                }
                _ => (Plain, Plain),
            };
            let activation = match *layer {
                Layer::Dense { activation, .. } => activation,
                Layer::Conv(_) if i + 1 < self.layers().len() => Activation::Relu,
                Layer::UNet(stage) if stage.role == Role::Filter => Activation::Relu,
                _ => Activation::Identity,
            };
            let skip = match *layer {
                Layer::UNet(stage) if matches!(stage.role, Role::Mix | Role::Up | Role::Leave) => {
                    waiting.pop()
                }
                Layer::UNet(_) => {
                    waiting.push(i);
                    None
                }
                _ => None,
            };
            let (input, output, side) = (layer.input(), layer.output(), layer.taps().isqrt());
            cuda::Layer { input, reads, side, activation, output, writes, skip }
        };
        Model {
            layers: self.layers().iter().enumerate().map(layer).collect(),
            objective: self
                .mixed_loss()
                .cloned()
                .map_or(Objective::Plain(self.loss()), Objective::Mixed),
        }
    }

    /// How much of a batch [`Engine::probe`](crate::Engine::probe) looks at.
    pub fn probed(&self, batch: usize) -> Sampled {
        let examples = batch.min(PROBED_IMAGES);
        match self.layers()[0] {
            Layer::Dense { .. } => Sampled { examples: batch, rows: batch },
            _ => Sampled { examples, rows: PROBED_PATCHES / examples * examples },
        }
    }
}
