//! How odd each row is.

use super::cells::Cells;
use crate::Error;
use crate::graph::{Graph, Setting, Value};
use limpid_tables::blueprint::{Chance, Score, Surprise};

pub(super) fn add(graph: &mut Graph, score: &Score, cells: &Cells) -> Result<Value, Error> {
    let (mut numbers, mut chances) = (Vec::new(), Vec::new());
    for surprise in &score.surprises {
        match *surprise {
            Surprise::Number { weights: [given, alone], gap } => numbers.push([given, alone, gap]),
            Surprise::Category(ref own) => chances.extend_from_slice(own),
        }
    }
    let (expected, mut surprises) = (expected(graph, score, cells)?, Vec::new());
    surprises
        .extend(cells.numbers.iter().map(|cells| of_numbers(graph, cells, &expected, &numbers)));
    surprises.extend(cells.entries.iter().map(|at| of_categories(graph, at, &expected, &chances)));
    let (surprises, unit) = (graph.join(&surprises), graph.float(score.unit.into()));
    let total = sum_second_axis(graph, &surprises);
    let units = graph.op("Div", &[&total, &unit]);
    Ok(graph.op("Sqrt", &[&units]))
}

/// Each column's outputs, from the pass that hid it. A member takes all its passes as one batch.
fn expected(graph: &mut Graph, score: &Score, cells: &Cells) -> Result<Value, Error> {
    let inputs = &score.networks.inputs;
    let (reads, gives) = (inputs.len() as i64, score.outputs.len() as i64);
    let whole = super::inputs(graph, inputs, cells);
    let (whole, zero) = (graph.reshape(&whole, &[-1, 1, reads]), graph.float(0.0));
    let (gaps, mut each) = (graph.each(inputs, |input| input.otherwise), Vec::new());
    for (network, groups) in score.networks.members.iter().zip(&score.groups) {
        let count = groups.iter().max().map_or(1, |last| last + 1);
        let passes = graph.places(0..count);
        let passes = graph.reshape(&passes, &[-1, 1]);
        let [hidden, wanted] = [
            graph.places(inputs.iter().map(|input| groups[input.column])),
            graph.places(score.outputs.iter().map(|&column| groups[column])),
        ]
        .map(|groups| graph.op("Equal", &[&groups, &passes]));
        let shown = graph.op("Where", &[&hidden, &gaps, &whole]);
        let shown = graph.reshape(&shown, &[-1, reads]);
        let outputs = super::outputs(graph, network, &shown)?;
        let outputs = graph.reshape(&outputs, &[-1, count as i64, gives]);
        let outputs = graph.op("Where", &[&wanted, &outputs, &zero]);
        each.push(sum_second_axis(graph, &outputs));
    }
    Ok(graph.op("Mean", &Vec::from_iter(&each)))
}

/// Each of `numbers` is two weights, and a gap's surprise.
fn of_numbers(graph: &mut Graph, cells: &Value, expected: &Value, numbers: &[[f32; 3]]) -> Value {
    let expected = graph.columns(expected, 0..numbers.len());
    let misses = graph.op("Sub", &[cells, &expected]);
    let [given, alone] = [(0, &misses), (1, cells)].map(|(part, misses)| {
        let weights = graph.each(numbers, |number| number[part]);
        let weighted = graph.op("Mul", &[misses, &weights]);
        graph.op("Mul", &[&weighted, misses])
    });
    let (surprises, gaps) = (graph.op("Add", &[&given, &alone]), graph.op("IsNaN", &[cells]));
    let usual = graph.each(numbers, |number| number[2]);
    graph.op("Where", &[&gaps, &usual, &surprises])
}

fn of_categories(
    graph: &mut Graph,
    entries: &Value,
    expected: &Value,
    chances: &[Chance],
) -> Value {
    let [places, gains, floors, extras] = [
        graph.places(chances.iter().map(|chance| chance.output)),
        graph.each(chances, |chance| chance.gain),
        graph.each(chances, |chance| chance.floor),
        graph.each(chances, |chance| chance.extra),
    ]
    .map(|table| graph.op("Gather", &[&table, entries]));
    let outputs = graph.op_with("GatherElements", &[expected, &places], &[Setting::One("axis", 1)]);
    let chances = graph.op("Mul", &[&outputs, &gains]);
    let (chances, one) = (graph.op("Add", &[&chances, &floors]), graph.float(1.0));
    let chances = graph.op("Min", &[&chances, &one]);
    let logarithms = graph.op("Log", &[&chances]);
    graph.op("Sub", &[&extras, &logarithms])
}

fn sum_second_axis(graph: &mut Graph, values: &Value) -> Value {
    let axes = graph.ints(&[1]);
    graph.op_with("ReduceSum", &[values, &axes], &[Setting::One("keepdims", 0)])
}
