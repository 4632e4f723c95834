//! The plain interpreter: ordinary candle operations, on any device.
//!
//! candle 0.11 gets several gradients wrong. The functions at the end of this file stand in for
//! those operations, and say what is wrong with each.

use crate::{
    Activation, Architecture, Conv, Error, Layer, Loss, MixedLoss, Network, Role, Scale, Shape,
    Stage,
};
use candle_core::{D, DType, Device, Module, Result as TensorResult, Tensor, Var};

/// A [`Network`] as a candle `Module`, with a variable for each layer's matrix.
///
/// It reads a batch of examples in any shape that has the right number of values, and gives
/// `[batch, channels, height, width]`, or `[batch, units]` from a dense network. A convolutional
/// network also reads `[batch, channels, height, width]` of any other size.
#[derive(Clone, Debug)]
pub struct CandleNetwork {
    architecture: Architecture,
    matrices: Vec<Var>,
}

impl CandleNetwork {
    /// Copies `network` to `device`.
    pub fn new(network: &Network, dtype: DType, device: &Device) -> Result<Self, Error> {
        let matrix = |(layer, place): (Layer, _)| {
            let values: &[f32] = &network.parameters()[place];
            Var::from_tensor(&Tensor::from_slice(values, layer.matrix(), device)?.to_dtype(dtype)?)
        };
        let matrices =
            network.architecture().placed_layers().map(matrix).collect::<TensorResult<_>>()?;
        Ok(Self { architecture: network.architecture().clone(), matrices })
    }

    /// The variables to train.
    pub fn vars(&self) -> &[Var] {
        &self.matrices
    }

    /// Copies the variables back.
    pub fn to_network(&self) -> Result<Network, Error> {
        let mut parameters = Vec::new();
        for matrix in &self.matrices {
            parameters.extend(matrix.to_dtype(DType::F32)?.flatten_all()?.to_vec1::<f32>()?);
        }
        Network::with_parameters(self.architecture.clone(), parameters)
    }

    /// Each example's loss.
    pub fn losses(&self, inputs: &Tensor, targets: &Tensor) -> TensorResult<Tensor> {
        let (logits, targets) = (self.logits(inputs)?.flatten_from(1)?, targets.flatten_from(1)?);
        if let Some(mixed) = self.architecture.mixed_loss() {
            return mixed_losses(mixed, &logits, &targets);
        }
        match self.architecture.loss() {
            Loss::CrossEntropy => (softplus(&logits)? - (logits * targets)?)?.mean(1),
            Loss::SigmoidSquared | Loss::Squared => {
                (self.outputs(&logits)? - targets)?.sqr()?.mean(1)
            }
            Loss::Softmax => (candle_nn::ops::log_softmax(&logits, 1)? * targets)?.sum(1)?.neg(),
        }
    }

    fn logits(&self, inputs: &Tensor) -> TensorResult<Tensor> {
        let sized = match (inputs.dims(), self.architecture.input()) {
            (&[_, channels, height, width], input) if channels == input.channels => {
                self.architecture.resized(height, width).map_err(candle_core::Error::wrap)?
            }
            _ => self.architecture.clone(),
        };
        let (mut values, mut skips) = (inputs.clone(), Vec::new());
        for (i, (layer, matrix)) in sized.layers().iter().zip(&self.matrices).enumerate() {
            let rows = layer.matrix().0 - 1;
            let (weights, bias) = (matrix.narrow(0, 0, rows)?, matrix.narrow(0, rows, 1)?);
            values = match *layer {
                Layer::Dense { activation, .. } => activate(
                    &values.flatten_from(1)?.matmul(&weights)?.broadcast_add(&bias)?,
                    activation,
                )?,
                Layer::UNet(stage) => unet_stage(stage, &values, &weights, &bias, &mut skips)?,
                Layer::Conv(conv) if i + 1 == self.matrices.len() => {
                    convolve(conv, &values, &weights, &bias)?
                }
                Layer::Conv(conv) => {
                    let features = relu(&convolve(conv, &values, &weights, &bias)?)?;
                    if conv.scale == Scale::Down { max_pool(&features)? } else { features }
                }
            };
        }
        Ok(values)
    }

    fn outputs(&self, logits: &Tensor) -> TensorResult<Tensor> {
        match self.architecture.loss().activation() {
            Some(activation) => activate(logits, activation),
            // `softmax_last_dim` passes no gradient back.
            None => candle_nn::ops::softmax(&logits.flatten_from(1)?, 1)?.reshape(logits.shape()),
        }
    }
}

impl Module for CandleNetwork {
    fn forward(&self, inputs: &Tensor) -> TensorResult<Tensor> {
        self.outputs(&self.logits(inputs)?)
    }
}

fn convolve(conv: Conv, values: &Tensor, weights: &Tensor, bias: &Tensor) -> TensorResult<Tensor> {
    let values = images(values, conv.input)?;
    let values = if conv.scale == Scale::Up { upsample(&values)? } else { values };
    let (height, width) = conv.positions();
    filter(&values, 3, weights, bias)?.narrow(2, 0, height)?.narrow(3, 0, width)
}

/// `skips` holds what later stages will add to: the image, the streams above, and a block's input.
fn unet_stage(
    stage: Stage,
    values: &Tensor,
    weights: &Tensor,
    bias: &Tensor,
    skips: &mut Vec<Tensor>,
) -> TensorResult<Tensor> {
    let values = images(values, stage.input)?;
    let sums = |values: &Tensor| filter(values, stage.side(), weights, bias);
    let branch = match stage.role {
        Role::Enter | Role::Down => sums(&fold(&values)?)?,
        Role::Filter => relu(&sums(&values)?)?,
        Role::Mix => sums(&values)?,
        Role::Up | Role::Leave => unfold(&sums(&values)?, stage.output)?,
    };
    if matches!(stage.role, Role::Enter | Role::Down | Role::Filter) {
        skips.push(values);
        return Ok(branch);
    }
    skips.pop().expect("each stage that adds has one that kept") + branch
}

fn images(values: &Tensor, shape: Shape) -> TensorResult<Tensor> {
    values.reshape((values.dim(0)?, shape.channels, shape.height, shape.width))
}

fn filter(values: &Tensor, side: usize, weights: &Tensor, bias: &Tensor) -> TensorResult<Tensor> {
    let filters = weights.dim(1)?;
    let kernel = weights.reshape((side, side, (), filters))?.permute((3, 2, 0, 1))?.contiguous()?;
    values.conv2d(&kernel, side / 2, 1, 1, 1)?.broadcast_add(&bias.reshape((filters, 1, 1))?)
}

fn fold(values: &Tensor) -> TensorResult<Tensor> {
    let (batch, channels, height, width) = values.dims4()?;
    let (rows, columns) = (height.div_ceil(2), width.div_ceil(2));
    values
        .pad_with_zeros(2, 0, height % 2)?
        .pad_with_zeros(3, 0, width % 2)?
        .reshape((batch, channels, rows, 2, columns, 2))?
        .permute([0, 3, 5, 1, 2, 4])?
        .reshape((batch, 4 * channels, rows, columns))
}

fn unfold(values: &Tensor, to: Shape) -> TensorResult<Tensor> {
    let (batch, _, rows, columns) = values.dims4()?;
    values
        .reshape((batch, 2, 2, to.channels, rows, columns))?
        .permute([0, 3, 4, 1, 5, 2])?
        .reshape((batch, to.channels, 2 * rows, 2 * columns))?
        .narrow(2, 0, to.height)?
        .narrow(3, 0, to.width)
}

fn mixed_losses(loss: &MixedLoss, logits: &Tensor, targets: &Tensor) -> TensorResult<Tensor> {
    // NaN alone differs from itself.
    let known = targets.eq(targets)?;
    let targets = known.where_cond(targets, &targets.zeros_like()?)?;
    let errors = ((logits - &targets)? * known.to_dtype(logits.dtype())?)?;
    let slopes = errors.clamp(-MixedLoss::KNEE, MixedLoss::KNEE)?;
    let mut terms = vec![(&slopes * (errors - (&slopes * 0.5)?)?)?.narrow(1, 0, loss.numbers)?];
    terms.retain(|_| loss.numbers > 0);
    for run in loss.runs() {
        let logs = candle_nn::ops::log_softmax(&logits.narrow(1, run.start, run.len())?, 1)?;
        terms.push((logs * targets.narrow(1, run.start, run.len())?)?.neg()?);
    }
    Tensor::cat(&terms, 1)?.sum(1)? / loss.fields() as f64
}

fn activate(sums: &Tensor, activation: Activation) -> TensorResult<Tensor> {
    match activation {
        Activation::Identity => Ok(sums.clone()),
        Activation::Relu => relu(sums),
        Activation::Sigmoid => candle_nn::ops::sigmoid(sums),
    }
}

/// candle's `relu` has slope 1 at zero, where everyone else's has 0.
fn relu(values: &Tensor) -> TensorResult<Tensor> {
    values * values.gt(0.0)?.to_dtype(values.dtype())?
}

/// `ln(1 + exp(z))`. candle's cross-entropy is NaN from a logit of 17.
fn softplus(logits: &Tensor) -> TensorResult<Tensor> {
    // Any constant shift gives the same value and gradient; this one avoids overflow.
    let shift = logits.detach().relu()?;
    (shift.neg()?.exp()? + (logits - &shift)?.exp()?)?.log()? + shift
}

/// 2x2 pooling of values that are not negative; the first maximum takes the gradient. candle's
/// gives a lone maximum a quarter of it, and misplaces it at odd sizes.
fn max_pool(values: &Tensor) -> TensorResult<Tensor> {
    let (batch, channels, height, width) = values.dims4()?;
    let (rows, columns) = (height.div_ceil(2), width.div_ceil(2));
    let windows = values
        .pad_with_zeros(2, 0, height % 2)?
        .pad_with_zeros(3, 0, width % 2)?
        .reshape((batch * channels, rows, 2, columns, 2))?
        .transpose(2, 3)?
        .reshape((batch, channels, rows, columns, 4))?;
    windows.gather(&windows.argmax_keepdim(D::Minus1)?, D::Minus1)?.squeeze(D::Minus1)
}

/// candle's `upsample_nearest2d` overwrites the gradient of an input that has a second use.
fn upsample(values: &Tensor) -> TensorResult<Tensor> {
    let (batch, channels, height, width) = values.dims4()?;
    values
        .reshape((batch * channels, height, 1, width, 1))?
        .broadcast_as((batch * channels, height, 2, width, 2))?
        .reshape((batch, channels, 2 * height, 2 * width))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values of `f`, and the gradient of their sum.
    fn differentiate(
        values: &[f32],
        side: usize,
        f: fn(&Tensor) -> TensorResult<Tensor>,
    ) -> (Vec<f32>, Vec<f32>) {
        let var = Var::from_slice(values, (1, 1, side, values.len() / side), &Device::Cpu).unwrap();
        let result = f(&var).unwrap();
        let gradients = result.sum_all().unwrap().backward().unwrap();
        let flat = |tensor: &Tensor| tensor.flatten_all().unwrap().to_vec1().unwrap();
        (flat(&result), flat(gradients.get(&var).unwrap()))
    }

    #[test]
    fn pooling_gives_each_window_one_whole_gradient() {
        assert_eq!(differentiate(&[1.0, 2.0, 3.0, 4.0], 2, max_pool).1, [0.0, 0.0, 0.0, 1.0]);
        assert_eq!(differentiate(&[2.0; 4], 2, max_pool).1, [1.0, 0.0, 0.0, 0.0]);
        let rising: Vec<_> = (1..=49).map(|i| i as f32).collect();
        let wins = |i: usize| i % 2 == 1 || i == 6;
        let expected: Vec<_> = (0..49).map(|i| f32::from(wins(i / 7) && wins(i % 7))).collect();
        assert_eq!(differentiate(&rising, 7, max_pool).1, expected);
    }

    #[test]
    fn upsampling_adds_to_a_second_use() {
        let twice_used = |x: &Tensor| upsample(x)?.sum_all()? + x.sum_all()?;
        assert_eq!(differentiate(&[1.0, 2.0], 1, twice_used).1, [5.0, 5.0]);
    }

    #[test]
    fn softplus_and_relu_are_right_at_zero_and_far_from_it() {
        let (values, slopes) = differentiate(&[-200.0, 0.0, 200.0], 1, softplus);
        assert_eq!(
            (values, slopes),
            (vec![0.0, std::f32::consts::LN_2, 200.0], vec![0.0, 0.5, 1.0])
        );
        assert_eq!(differentiate(&[-1.0, 0.0, 1.0], 1, relu).1, [0.0, 0.0, 1.0]);
    }
}
