//! An [`Architecture`] as it is stored. Saved models depend on these names: add, never rename.

use crate::{Activation, Architecture, Error, Layer, Level, Loss, MixedLoss, Shape, Spec};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    #[serde(flatten)]
    layers: Layers,
    #[serde(with = "LossName")]
    loss: Loss,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mixed: Option<Mixed>,
}

#[derive(Serialize, Deserialize)]
struct Mixed {
    numbers: usize,
    categories: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Layers {
    Conv {
        #[serde(with = "ShapeFields")]
        image: Shape,
        widths: Vec<usize>,
    },
    Unet {
        #[serde(with = "ShapeFields")]
        image: Shape,
        levels: Vec<Level>,
    },
    Dense {
        inputs: usize,
        layers: Vec<DenseLayer>,
    },
}

#[derive(Serialize, Deserialize)]
struct DenseLayer {
    units: usize,
    #[serde(with = "ActivationName")]
    activation: Activation,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Shape")]
struct ShapeFields {
    channels: usize,
    height: usize,
    width: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Loss", rename_all = "snake_case")]
enum LossName {
    CrossEntropy,
    SigmoidSquared,
    Squared,
    Softmax,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Activation", rename_all = "snake_case")]
enum ActivationName {
    Identity,
    Relu,
    Sigmoid,
}

impl From<Architecture> for Description {
    fn from(architecture: Architecture) -> Self {
        let (image, all) = (architecture.input(), architecture.layers());
        let layers = match architecture.spec() {
            Spec::Conv(widths) => Layers::Conv { image, widths },
            Spec::UNet(levels) => Layers::Unet { image, levels },
            Spec::Dense(_) => {
                let dense = |layer: &Layer| match *layer {
                    Layer::Dense { units, activation, .. } => {
                        Some(DenseLayer { units, activation })
                    }
                    _ => None,
                };
                Layers::Dense {
                    inputs: image.channels,
                    layers: all.iter().filter_map(dense).collect(),
                }
            }
        };
        let mixed = architecture.mixed_loss().cloned();
        let mixed = mixed.map(|MixedLoss { numbers, categories }| Mixed { numbers, categories });
        Self { layers, loss: architecture.loss(), mixed }
    }
}

impl TryFrom<Description> for Architecture {
    type Error = Error;

    fn try_from(Description { layers, loss, mixed }: Description) -> Result<Self, Error> {
        match layers {
            Layers::Conv { image, widths } => Self::conv(image, &widths, loss),
            Layers::Unet { image, levels } => Self::unet(image, &levels, loss),
            Layers::Dense { inputs, mut layers }
                if let Some(Mixed { numbers, categories }) = mixed =>
            {
                // The loss says what the last layer is.
                layers.pop();
                let hidden: Vec<_> =
                    layers.iter().map(|layer| (layer.units, layer.activation)).collect();
                Self::mixed(inputs, &hidden, MixedLoss { numbers, categories })
            }
            Layers::Dense { inputs, layers } => {
                let widths: Vec<_> =
                    [inputs].into_iter().chain(layers.iter().map(|layer| layer.units)).collect();
                crate::architecture::check_sizes(layers.len(), widths.iter())?;
                let dense =
                    |(&inputs, &DenseLayer { units, activation }): (&usize, &DenseLayer)| {
                        Layer::Dense { inputs, units, activation }
                    };
                Self::checked(widths.iter().zip(&layers).map(dense).collect(), loss)
            }
        }
    }
}
