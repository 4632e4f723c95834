//! A table model, as its `Blueprint` describes it.

mod cells;
mod score;

use crate::Error;
use crate::graph::{Axis, Graph, Setting, Value};
use crate::layers::add_network;
use crate::proto::Element;
use cells::Cells;
use limpid_models::Network;
use limpid_tables::Model;
use limpid_tables::blueprint::{Classify, Input, Networks};

const ROWS: Axis = Axis::Free("rows");

/// The model's jobs but imputing, from raw cells.
///
/// The inputs are `numbers`, doubles with NaN for a gap, and `categories`, strings with `""` or
/// `"nan"` for a gap. Each is `[rows, columns]`, and is left out if it has no columns. Under the
/// same two keys, the metadata lists those columns' names as JSON.
///
/// The outputs are `anomaly_score` if the model scores, and `codes` if it encodes. If it classifies,
/// they are `predicted`, its `probability`, and the `probabilities` of the metadata's `classes`.
pub fn table_model(model: &Model) -> Result<Vec<u8>, Error> {
    let blueprint = model.blueprint();
    if blueprint.score.is_none() && blueprint.encode.is_none() && blueprint.classify.is_none() {
        return Err(Error::OnlyImputes);
    }
    let mut graph = Graph::default();
    let cells = Cells::read(&mut graph, &blueprint.columns);
    if let Some(score) = &blueprint.score {
        let scores = score::add(&mut graph, score, &cells)?;
        graph.output(&scores, "anomaly_score", Element::Float, &[ROWS]);
    }
    if let Some(networks) = &blueprint.encode {
        let codes = mean_outputs(&mut graph, networks, &cells)?;
        let dims = networks.members[0].architecture().output().values();
        graph.output(&codes, "codes", Element::Float, &[ROWS, Axis::Fixed(dims)]);
    }
    if let Some(classify) = &blueprint.classify {
        add_classes(&mut graph, classify, &cells)?;
    }
    Ok(graph.finish())
}

fn add_classes(graph: &mut Graph, classify: &Classify, cells: &Cells) -> Result<(), Error> {
    let Classify { networks, classes, power, .. } = classify;
    let (chances, power) = (mean_outputs(graph, networks, cells)?, graph.float((*power).into()));
    let logits = graph.op("Log", &[&chances]);
    let logits = graph.op("Mul", &[&logits, &power]);
    let all = graph.op("Softmax", &[&logits]);
    let flat = || Setting::One("keepdims", 0);
    let class = graph.op_with("ArgMax", &[&chances], &[Setting::One("axis", 1), flat()]);
    let places = Vec::from_iter(0..classes.len() as i64);
    let names = [Setting::List("keys_int64s", &places), Setting::Texts("values_strings", classes)];
    let predicted = graph.look_up(&class, &names);
    let probability = graph.op_with("ReduceMax", &[&all], &[Setting::List("axes", &[1]), flat()]);
    graph.output(&predicted, "predicted", Element::Text, &[ROWS]);
    graph.output(&probability, "probability", Element::Float, &[ROWS]);
    graph.output(&all, "probabilities", Element::Float, &[ROWS, Axis::Fixed(classes.len())]);
    graph.list("classes", classes);
    Ok(())
}

/// What the networks make of whole rows.
fn mean_outputs(graph: &mut Graph, networks: &Networks, cells: &Cells) -> Result<Value, Error> {
    let inputs = inputs(graph, &networks.inputs, cells);
    let each = networks.members.iter().map(|network| outputs(graph, network, &inputs));
    let each = each.collect::<Result<Vec<_>, _>>()?;
    Ok(graph.op("Mean", &Vec::from_iter(&each)))
}

fn inputs(graph: &mut Graph, inputs: &[Input], cells: &Cells) -> Value {
    let cells = cells.columns(graph, inputs.iter().map(|input| input.column));
    let mut apply = |op_type, values: &Value, operand: fn(&Input) -> f32| {
        let operands = graph.each(inputs, operand);
        graph.op(op_type, &[values, &operands])
    };
    let values = apply("Sub", &cells, |input| input.offset);
    let values = apply("Mul", &values, |input| input.slope);
    let values = apply("Max", &values, |input| input.bounds[0]);
    let values = apply("Min", &values, |input| input.bounds[1]);
    let above = apply("GreaterOrEqual", &cells, |input| input.cells.start);
    let below = apply("Less", &cells, |input| input.cells.end);
    let within = graph.op("And", &[&above, &below]);
    let otherwise = graph.each(inputs, |input| input.otherwise);
    graph.op("Where", &[&within, &values, &otherwise])
}

/// A network's outputs, with probabilities for its categories.
fn outputs(graph: &mut Graph, network: &Network, inputs: &Value) -> Result<Value, Error> {
    let logits = add_network(graph, network, inputs)?;
    let Some(loss) = network.architecture().mixed_loss() else { return Ok(logits) };
    let mut parts =
        Vec::from_iter((loss.numbers > 0).then(|| graph.columns(&logits, 0..loss.numbers)));
    for run in loss.runs() {
        let logits = graph.columns(&logits, run);
        parts.push(graph.op("Softmax", &[&logits]));
    }
    Ok(graph.join(&parts))
}
