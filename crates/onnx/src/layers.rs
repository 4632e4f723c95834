//! A network's layers as nodes.

use crate::Error;
use crate::graph::{Axis, Graph, Setting, Value};
use crate::proto::Element;
use limpid_models::{Activation, Layer, Loss, Network, Role, Scale};

/// The bare network, from `input` to `output`.
///
/// A dense one reads `[batch, inputs]`. A convolutional one reads `[batch, channels, height,
/// width]`, where the sides are any multiples of its `Reach::period`.
pub fn network(network: &Network) -> Result<Vec<u8>, Error> {
    let architecture = network.architecture();
    let axes = |channels| {
        let sides = architecture.reach().map(|_| [Axis::Free("height"), Axis::Free("width")]);
        [Axis::Free("batch"), Axis::Fixed(channels)]
            .into_iter()
            .chain(sides.into_iter().flatten())
            .collect::<Vec<_>>()
    };
    let mut graph = Graph::default();
    let input = graph.input("input", Element::Float, &axes(architecture.input().channels));
    let output = add_network(&mut graph, network, &input)?;
    graph.output(&output, "output", Element::Float, &axes(architecture.output().channels));
    Ok(graph.finish())
}

pub(crate) fn add_network(
    graph: &mut Graph,
    network: &Network,
    input: &Value,
) -> Result<Value, Error> {
    let (layers, mut parameters) = (network.architecture().layers(), network.parameters());
    let (mut values, mut skips) = (input.clone(), Vec::new());
    let pairs = [Setting::One("blocksize", 2)];
    for (index, layer) in layers.iter().enumerate() {
        let matrix = parameters.split_off(..layer.parameter_count()).ok_or(Error::Unsupported)?;
        let (weights, bias) = matrix.split_at(matrix.len() - layer.matrix().1);
        values = match *layer {
            Layer::Dense { inputs, units, activation } => {
                let [weights, bias] = [
                    graph.floats(&[inputs, units], weights.to_vec()),
                    graph.floats(&[units], bias.to_vec()),
                ];
                let sums = graph.op("Gemm", &[&values, &weights, &bias]);
                activate(graph, sums, activation)
            }
            Layer::Conv(conv) => {
                if conv.scale == Scale::Up {
                    let copies = graph.op_with("Concat", &[&values; 4], &[Setting::One("axis", 1)]);
                    values = graph.op_with("DepthToSpace", &[&copies], &pairs);
                }
                let sums = convolve(graph, &values, 3, weights, bias);
                let features =
                    if index + 1 < layers.len() { graph.op("Relu", &[&sums]) } else { sums };
                let window =
                    [Setting::List("kernel_shape", &[2, 2]), Setting::List("strides", &[2, 2])];
                if conv.scale == Scale::Down {
                    graph.op_with("MaxPool", &[&features], &window)
                } else {
                    features
                }
            }
            Layer::UNet(stage) => {
                if matches!(stage.role, Role::Enter | Role::Down | Role::Filter) {
                    skips.push(values.clone());
                }
                if matches!(stage.role, Role::Enter | Role::Down) {
                    values = graph.op_with("SpaceToDepth", &[&values], &pairs);
                }
                let mut sums = convolve(graph, &values, stage.side(), weights, bias);
                if matches!(stage.role, Role::Up | Role::Leave) {
                    sums = graph.op_with("DepthToSpace", &[&sums], &pairs);
                }
                match stage.role {
                    Role::Enter | Role::Down => sums,
                    Role::Filter => graph.op("Relu", &[&sums]),
                    _ => graph.op("Add", &[&skips.pop().ok_or(Error::Unsupported)?, &sums]),
                }
            }
            _ => return Err(Error::Unsupported),
        };
    }
    match network.architecture().loss() {
        Loss::Softmax if network.architecture().reach().is_none() => {
            Ok(graph.op("Softmax", &[&values]))
        }
        loss => Ok(activate(graph, values, loss.activation().ok_or(Error::Unsupported)?)),
    }
}

fn activate(graph: &mut Graph, sums: Value, activation: Activation) -> Value {
    match activation {
        Activation::Identity => sums,
        Activation::Relu => graph.op("Relu", &[&sums]),
        Activation::Sigmoid => graph.op("Sigmoid", &[&sums]),
    }
}

/// Our weights go by tap, channel and filter; ONNX wants filter, channel and tap.
fn convolve(
    graph: &mut Graph,
    values: &Value,
    side: usize,
    weights: &[f32],
    bias: &[f32],
) -> Value {
    let (taps, filters) = (side * side, bias.len());
    let channels = weights.len() / taps / filters;
    let weight = |at: usize| {
        weights[(at % taps * channels + at / taps % channels) * filters + at / taps / channels]
    };
    let kernel =
        graph.floats(&[filters, channels, side, side], (0..weights.len()).map(weight).collect());
    let bias = graph.floats(&[filters], bias.to_vec());
    graph.op_with(
        "Conv",
        &[values, &kernel, &bias],
        &[Setting::List("pads", &[side as i64 / 2; 4])],
    )
}
