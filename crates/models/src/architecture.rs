//! The description of a model, which every interpreter reads.

use crate::description::Description;
use crate::{
    Activation, Conv, Error, Level, Loss, MixedLoss, Role, Scale, Shape, Spec, Stage, unet,
};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One matrix of parameters, and what is done with it.
///
/// The matrix is row-major, with a column for each filter or unit. Its last row is the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layer {
    /// A 3x3 convolution, followed by ReLU unless it is the last layer.
    Conv(Conv),
    /// A convolution of a residual U-Net.
    UNet(Stage),
    /// A fully connected layer.
    Dense {
        /// Values that it reads.
        inputs: usize,
        /// Values that it gives.
        units: usize,
        /// What follows the product. The [`Loss`] adds its output function to the last layer's.
        activation: Activation,
    },
}

impl Layer {
    /// What it reads.
    pub fn input(&self) -> Shape {
        match *self {
            Self::Conv(conv) => conv.input,
            Self::UNet(stage) => stage.input,
            Self::Dense { inputs, .. } => Shape::flat(inputs),
        }
    }

    /// What it gives.
    pub fn output(&self) -> Shape {
        match *self {
            Self::Conv(conv) => conv.output,
            Self::UNet(stage) => stage.output,
            Self::Dense { units, .. } => Shape::flat(units),
        }
    }

    /// The rows and columns of its matrix.
    pub fn matrix(&self) -> (usize, usize) {
        match self {
            Self::UNet(stage) => (self.taps() * stage.channels() + 1, stage.filters()),
            _ => (self.taps() * self.input().channels + 1, self.output().channels),
        }
    }

    /// The size of its matrix.
    pub fn parameter_count(&self) -> usize {
        self.matrix().0 * self.matrix().1
    }

    pub(crate) fn taps(&self) -> usize {
        match self {
            Self::Conv(_) => 9,
            Self::UNet(stage) => stage.side().pow(2),
            Self::Dense { .. } => 1,
        }
    }
}

/// A list of layers, all of one kind, and a loss.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Description", into = "Description")]
pub struct Architecture {
    layers: Vec<Layer>,
    loss: Loss,
    mixed: Option<MixedLoss>,
}

/// How a convolutional model's output depends on its input.
///
/// Cut a tile out of an image at multiples of `period`. Further than `margin` from the cuts, its
/// output is the image's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// A whole number of periods.
    pub margin: usize,
    /// The side of the model's coarsest pixel.
    pub period: usize,
}

impl Architecture {
    /// The limit on a model's parameters, and on the values of all its layers for one example.
    pub const MOST_VALUES: usize = 1 << 28;

    /// Duda and Wang's network for MNIST, `conv:16,8,8`, with 2,561 parameters.
    pub fn paper() -> Self {
        let digit = Shape { channels: 1, height: 28, width: 28 };
        Self { layers: conv_layers(digit, &[16, 8, 8]), loss: Loss::CrossEntropy, mixed: None }
    }

    /// A convolutional auto-encoder for images of any size.
    ///
    /// The encoder has a convolution for each of `widths`, with pooling between them. The decoder
    /// undoes each pooling by upsampling and a convolution, with the widths in reverse and the
    /// image's channels last. So `[a, b, c]` gives filters `a, b, c, c, channels`.
    pub fn conv(image: Shape, widths: &[usize], loss: Loss) -> Result<Self, Error> {
        check_sizes(
            widths.len(),
            [image.channels, image.height, image.width].iter().chain(widths),
        )?;
        Self::checked(conv_layers(image, widths), loss)
    }

    /// A residual U-Net for images of any size. It gives its input plus a correction.
    ///
    /// It has up to 8 `levels` of up to 32 blocks each. [`Role`] says what the layers do.
    pub fn unet(image: Shape, levels: &[Level], loss: Loss) -> Result<Self, Error> {
        let sizes = [&image.channels, &image.height, &image.width];
        check_sizes(
            levels.len(),
            sizes.into_iter().chain(levels.iter().map(|level| &level.width)),
        )?;
        if levels.len() > Level::MOST
            || levels.iter().any(|level| level.blocks > Level::MOST_BLOCKS)
        {
            return Err(Error::TooDeep);
        }
        Self::checked(unet::layers(image, levels), loss)
    }

    /// A dense network. `widths` run from the input to the output.
    pub fn dense(widths: &[usize], hidden: Activation, loss: Loss) -> Result<Self, Error> {
        let depth = widths.len().saturating_sub(1);
        check_sizes(depth, widths.iter())?;
        let layer = |i: usize| Layer::Dense {
            inputs: widths[i],
            units: widths[i + 1],
            activation: if i + 1 < depth { hidden } else { Activation::Identity },
        };
        Self::checked((0..depth).map(layer).collect(), loss)
    }

    pub(crate) fn checked(layers: Vec<Layer>, loss: Loss) -> Result<Self, Error> {
        let values =
            |shape: Shape| shape.channels as f64 * shape.height as f64 * shape.width as f64;
        let activations: f64 =
            layers.iter().map(|layer| values(layer.input()).max(values(layer.output()))).sum();
        let parameters: f64 =
            layers.iter().map(|layer| layer.matrix().0 as f64 * layer.matrix().1 as f64).sum();
        if activations.max(parameters) > Self::MOST_VALUES as f64 {
            return Err(Error::TooLarge);
        }
        Ok(Self { layers, loss, mixed: None })
    }

    /// A dense network for the rows of a table, with linear outputs that `loss` reads.
    pub fn mixed(
        inputs: usize,
        hidden: &[(usize, Activation)],
        loss: MixedLoss,
    ) -> Result<Self, Error> {
        let last = (loss.outputs().ok_or(Error::Empty)?, Activation::Identity);
        check_sizes(1, hidden.iter().map(|(units, _)| units).chain([&inputs, &last.0]))?;
        let layers = hidden.iter().chain([&last]).scan(inputs, |width, &(units, activation)| {
            Some(Layer::Dense { inputs: std::mem::replace(width, units), units, activation })
        });
        Ok(Self { mixed: Some(loss), ..Self::checked(layers.collect(), Loss::Squared)? })
    }

    /// What takes the place of [`loss`](Self::loss) in a [`mixed`](Self::mixed) network.
    pub fn mixed_loss(&self) -> Option<&MixedLoss> {
        self.mixed.as_ref()
    }

    /// The layers, from the input on. There is at least one.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The output function and loss.
    pub fn loss(&self) -> Loss {
        self.loss
    }

    /// What the model reads. Images are planar: channel, row, column.
    pub fn input(&self) -> Shape {
        self.layers[0].input()
    }

    /// What the model gives.
    pub fn output(&self) -> Shape {
        self.layers[self.layers.len() - 1].output()
    }

    /// Refuses examples that the model cannot read. A dense model reads any shape of its length.
    pub fn check_input(&self, found: Shape) -> Result<(), Error> {
        let expected = self.input();
        let fits = match self.layers[0] {
            Layer::Dense { .. } => found.values() == expected.values(),
            _ => found == expected,
        };
        if fits { Ok(()) } else { Err(Error::Shape { expected, found }) }
    }

    /// Its kind and widths.
    pub fn spec(&self) -> Spec {
        let widths = self.layers.iter().map(|layer| layer.output().channels);
        match self.layers[0] {
            Layer::Conv(_) => {
                let pools = |layer: &&Layer| matches!(layer, Layer::Conv(conv) if conv.scale == Scale::Down);
                Spec::Conv(widths.take(self.layers.iter().filter(pools).count() + 1).collect())
            }
            Layer::UNet(_) => Spec::UNet(unet::levels(&self.layers)),
            Layer::Dense { inputs, .. } => {
                Spec::Dense([inputs].into_iter().chain(widths).collect())
            }
        }
    }

    /// The same model for images of another size. A dense model has only its own.
    pub fn resized(&self, height: usize, width: usize) -> Result<Self, Error> {
        let (expected, found) = (self.input(), Shape { height, width, ..self.input() });
        match self.layers[0] {
            _ if found == expected => Ok(self.clone()),
            Layer::Dense { .. } => Err(Error::Shape { expected, found }),
            _ => self.spec().architecture(found, self.loss),
        }
    }

    /// How an output pixel depends on the image. `None` for a dense model.
    pub fn reach(&self) -> Option<Reach> {
        // From the output back, in pixels of the image. No image is as large as the cap.
        let (mut halvings, mut margin, mut period) = (0, 0_usize, 1);
        for layer in self.layers.iter().rev() {
            let (to_kernel, to_input) = match *layer {
                Layer::Conv(Conv { scale: Scale::Down, .. }) => (-1, 0),
                Layer::Conv(Conv { scale: Scale::Up, .. }) => (0, 1),
                Layer::UNet(Stage { role: Role::Enter | Role::Down, .. }) => (0, -1),
                Layer::UNet(Stage { role: Role::Up | Role::Leave, .. }) => (1, 0),
                Layer::Dense { .. } => return None,
                _ => (0, 0),
            };
            let pixel = 1 << i32::min(halvings + to_kernel, 20);
            margin = margin.next_multiple_of(pixel) + if layer.taps() > 1 { pixel } else { 0 };
            (halvings, period) = (halvings + to_kernel + to_input, period.max(pixel));
        }
        Some(Reach { margin: margin.next_multiple_of(period), period })
    }

    /// The size of all the matrices together.
    pub fn parameter_count(&self) -> usize {
        self.layers.iter().map(Layer::parameter_count).sum()
    }

    /// Each layer, with the place of its matrix among the parameters.
    pub(crate) fn placed_layers(&self) -> impl Iterator<Item = (Layer, Range<usize>)> {
        self.layers.iter().scan(0, |end, &layer| {
            let start = *end;
            *end += layer.parameter_count();
            Some((layer, start..*end))
        })
    }
}

pub(crate) fn check_sizes<'a>(
    depth: usize,
    mut sizes: impl Iterator<Item = &'a usize> + Clone,
) -> Result<(), Error> {
    if depth == 0 || sizes.clone().any(|&size| size == 0) {
        Err(Error::Empty)
    } else if sizes.any(|&size| size > Architecture::MOST_VALUES) {
        Err(Error::TooLarge)
    } else {
        Ok(())
    }
}

fn conv_layers(image: Shape, widths: &[usize]) -> Vec<Layer> {
    let mut layers = Vec::new();
    let mut input = image;
    let mut push = |size: Shape, channels, scale| {
        let output = Shape { channels, ..size };
        layers.push(Layer::Conv(Conv { input, output, scale }));
        input = output;
    };
    let halve = |size: &Shape| {
        Some(Shape { height: size.height.div_ceil(2), width: size.width.div_ceil(2), ..*size })
    };
    let sizes: Vec<_> = std::iter::successors(Some(image), halve).take(widths.len()).collect();
    let deepest = widths.len() - 1;
    for level in 0..deepest {
        push(sizes[level + 1], widths[level], Scale::Down);
    }
    push(sizes[deepest], widths[deepest], Scale::Same);
    for level in (1..deepest).rev() {
        push(sizes[level], widths[level + 1], Scale::Up);
    }
    push(image, image.channels, if deepest == 0 { Scale::Same } else { Scale::Up });
    layers
}
