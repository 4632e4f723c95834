//! An image model, with what `limpid-images` does around its network.

use crate::Error;
use crate::graph::{Axis, Graph, Setting, Value};
use crate::layers::add_network;
use crate::proto::Element;
use limpid_images::{ImageModel, Scaling};

/// The model's network for 1 or 3 `channels`, from `image` to `denoised`.
///
/// Both are `[batch, channels, height, width]` of any size, in the units of the training images.
/// The grey network takes any number of channels, each alone. A model that scales by the noise has
/// two optional inputs: `noise`, its deviation, which is otherwise that of training; and
/// `channel_noise`, one for each channel, which overrides it. A channel with a deviation of 0 stays.
pub fn image_model(model: &ImageModel, channels: usize) -> Result<Vec<u8>, Error> {
    let network = model.network(channels).ok_or(Error::NoNetwork(channels))?;
    let colours = if channels == 1 { Axis::Free("channels") } else { Axis::Fixed(channels) };
    let axes = [Axis::Free("batch"), colours, Axis::Free("height"), Axis::Free("width")];
    let graph = &mut Graph::default();
    let image = graph.input("image", Element::Float, &axes);
    let (offset, unit) = scale(graph, model.scaling(), &image);
    let centred = graph.op("Sub", &[&image, &offset]);
    let [zero, one] = [0.0, 1.0].map(|value| graph.float(value));
    let is_noisy = graph.op("Greater", &[&unit, &zero]);
    let divisor = graph.op("Where", &[&is_noisy, &unit, &one]);
    let scaled = graph.op("Div", &[&centred, &divisor]);

    let (shape, reach) = (graph.op("Shape", &[&image]), network.architecture().reach());
    let period = reach.map_or(1, |reach| reach.period);
    let mut tame = [2, 3]
        .into_iter()
        .fold(scaled, |values, axis| mirror(graph, &values, &shape, axis, period));
    if let Some(spike) = model.taming().spike {
        tame = without_spikes(graph, &tame, spike);
    }
    let (tame, slopes) = fold(graph, &tame, model.taming().amplitude.into());
    let padded_shape = graph.op("Shape", &[&tame]);
    let pictures = match reach {
        Some(_) => graph.reshape(&tame, &[-1, channels as i64, 0, 0]),
        None => graph.reshape(&tame, &[-1, network.architecture().input().values() as i64]),
    };
    let outputs = add_network(graph, network, &pictures)?;
    let outputs = graph.op("Reshape", &[&outputs, &padded_shape]);
    let (change, origin) = (graph.op("Sub", &[&outputs, &tame]), graph.ints(&[0; 4]));
    let change = graph.op("Mul", &[&change, &slopes]);
    let change = graph.op("Slice", &[&change, &origin, &shape]);
    let change = graph.op("Mul", &[&change, &unit]);
    let denoised = graph.op("Add", &[&image, &change]);
    graph.output(&denoised, "denoised", Element::Float, &axes);
    Ok(std::mem::take(graph).finish())
}

/// The triangle wave of `Taming::amplitude`, and its slopes.
fn fold(graph: &mut Graph, values: &Value, amplitude: f64) -> (Value, Value) {
    let [half, one, two, leg] = [0.5, 1.0, 2.0, 2.0 * amplitude].map(|value| graph.float(value));
    let legs = graph.op("Div", &[values, &leg]);
    let legs = graph.op("Add", &[&legs, &half]);
    let legs = graph.op("Floor", &[&legs]);
    let odd = graph.op_with("Mod", &[&legs, &two], &[Setting::One("fmod", 1)]);
    let odd = graph.op("Abs", &[&odd]);
    let drop = graph.op("Mul", &[&odd, &two]);
    let slopes = graph.op("Sub", &[&one, &drop]);
    let passed = graph.op("Mul", &[&legs, &leg]);
    let rest = graph.op("Sub", &[values, &passed]);
    (graph.op("Mul", &[&slopes, &rest]), slopes)
}

/// See `Taming::spike`.
fn without_spikes(graph: &mut Graph, values: &Value, spike: f32) -> Value {
    let largest_neighbour = |graph: &mut Graph, values: &Value| {
        let [across, down] = [[0, 1], [1, 0]].map(|[y, x]| {
            let (pair, pads) = ([1 + y, 1 + x], [y, x, y, x]);
            let settings = [
                Setting::List("kernel_shape", &pair),
                Setting::List("dilations", &pair),
                Setting::List("pads", &pads),
            ];
            graph.op_with("MaxPool", &[values], &settings)
        });
        graph.op("Max", &[&across, &down])
    };
    let (high, negated) = (largest_neighbour(graph, values), graph.op("Neg", &[values]));
    let low = largest_neighbour(graph, &negated);
    let low = graph.op("Neg", &[&low]);
    let nearest = graph.op("Max", &[values, &low]);
    let nearest = graph.op("Min", &[&nearest, &high]);
    let gap = graph.op("Sub", &[values, &nearest]);
    let (gap, spike) = (graph.op("Abs", &[&gap]), graph.float(spike.into()));
    let far = graph.op("Greater", &[&gap, &spike]);
    graph.op("Where", &[&far, &nearest, values])
}

/// The offset and the unit.
fn scale(graph: &mut Graph, scaling: Scaling, image: &Value) -> (Value, Value) {
    let deviation = match scaling {
        Scaling::MeasuredNoise { typical, .. } => typical,
        Scaling::KnownNoise { sigma, range: [low, high] } => sigma * (high - low),
        Scaling::Range { range: [low, high], centre, unit } => {
            return (graph.float(low + centre * (high - low)), graph.float(unit * (high - low)));
        }
    };
    // One axis at a time, since a long sum of floats drifts.
    let mean = [3, 2].into_iter().fold(image.clone(), |values, axis| {
        graph.op_with("ReduceMean", &[&values], &[Setting::List("axes", &[axis])])
    });
    let all = graph.optional_input("noise", &[], deviation as f32);
    let each = graph.optional_input("channel_noise", &[Axis::Free("deviations")], -1.0);
    let (each, [zero, deviations]) =
        (graph.reshape(&each, &[-1, 1, 1]), [0.0, Scaling::UNIT].map(|value| graph.float(value)));
    let left_out = graph.op("Less", &[&each, &zero]);
    let noise = graph.op("Where", &[&left_out, &all, &each]);
    (mean, graph.op("Mul", &[&noise, &deviations]))
}

/// Pads an axis to whole periods by its mirror images. `Pad` cannot add more than there is.
fn mirror(graph: &mut Graph, values: &Value, shape: &Value, axis: i64, period: usize) -> Value {
    let [zero, one, which, period] = [0, 1, axis, period as i64].map(|value| graph.int(value));
    let len = graph.op("Gather", &[shape, &which]);
    let last = graph.op("Sub", &[&len, &one]);
    let periods = graph.op("Div", &[&last, &period]);
    let periods = graph.op("Add", &[&periods, &one]);
    let padded = graph.op("Mul", &[&periods, &period]);
    let indices = graph.op("Range", &[&zero, &padded, &one]);
    let cycle = graph.op("Add", &[&last, &last]);
    let cycle = graph.op("Max", &[&cycle, &one]);
    let forward = graph.op("Mod", &[&indices, &cycle]);
    let backward = graph.op("Sub", &[&cycle, &forward]);
    let indices = graph.op("Min", &[&forward, &backward]);
    graph.op_with("Gather", &[values, &indices], &[Setting::One("axis", axis)])
}
