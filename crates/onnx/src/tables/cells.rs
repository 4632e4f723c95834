//! From a table's raw values to the cells that its networks read.

use super::ROWS;
use crate::graph::{Axis, Graph, Setting, Value};
use crate::proto::Element;
use limpid_tables::blueprint::Column;

/// No category has these names. The second is what onnxruntime makes of a NaN among strings.
const GAPS: [&str; 2] = ["", "nan"];

pub(super) struct Cells {
    /// The scaled numbers, if there are any.
    pub numbers: Option<Value>,
    /// The categories, as places in a list of each column's levels, its unseen and its gap.
    pub entries: Option<Value>,
    /// The numbers' cells and then the categories'.
    all: Value,
    /// Where each column stands in `all`.
    places: Vec<usize>,
}

impl Cells {
    pub(super) fn read(graph: &mut Graph, columns: &[Column]) -> Self {
        let count = columns.iter().filter(|column| matches!(column, Column::Number { .. })).count();
        let (mut scales, mut categories, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for column in columns {
            match column {
                Column::Number { name, centre, spread } => {
                    places.push(scales.len());
                    scales.push((*name, [*centre, *spread]));
                }
                Column::Category { name, levels } => {
                    places.push(count + categories.len());
                    categories.push((*name, levels.as_slice()));
                }
            }
        }
        let numbers = input(graph, "numbers", Element::Double, &scales)
            .map(|values| scaled(graph, &values, &scales));
        let (entries, levels) = input(graph, "categories", Element::Text, &categories)
            .map(|texts| looked_up(graph, &texts, &categories))
            .unzip();
        let all = graph.join(&Vec::from_iter(numbers.clone().into_iter().chain(levels)));
        Self { numbers, entries, all, places }
    }

    pub(super) fn columns(&self, graph: &mut Graph, columns: impl Iterator<Item = usize>) -> Value {
        graph.columns(&self.all, columns.map(|column| self.places[column]))
    }
}

fn input<T>(
    graph: &mut Graph,
    key: &str,
    element: Element,
    columns: &[(&str, T)],
) -> Option<Value> {
    graph.list(key, &Vec::from_iter(columns.iter().map(|column| column.0)));
    (!columns.is_empty()).then(|| graph.input(key, element, &[ROWS, Axis::Fixed(columns.len())]))
}

/// In doubles, since a centre may be far larger than its spread, and in halves, which cannot overflow.
fn scaled(graph: &mut Graph, values: &Value, scales: &[(&str, [f64; 2])]) -> Value {
    let [centres, spreads] =
        [0, 1].map(|part| graph.doubles(scales.iter().map(|scale| scale.1[part] / 2.0).collect()));
    let [half, low, high] =
        [0.5, -Column::FARTHEST, Column::FARTHEST].map(|value| graph.doubles(vec![value]));
    let cells = graph.op("Mul", &[values, &half]);
    let cells = graph.op("Sub", &[&cells, &centres]);
    let cells = graph.op("Div", &[&cells, &spreads]);
    let cells = graph.op("Max", &[&cells, &low]);
    let cells = graph.op("Min", &[&cells, &high]);
    let cells = graph.op_with("Cast", &[&cells], &[Setting::One("to", Element::Float as i64)]);
    let (sizes, infinity) = (graph.op("Abs", &[values]), graph.doubles(vec![f64::INFINITY]));
    let (finite, gap) = (graph.op("Less", &[&sizes, &infinity]), graph.float(f64::NAN));
    graph.op("Where", &[&finite, &cells, &gap])
}

/// The entries, and the cells.
fn looked_up(graph: &mut Graph, texts: &Value, categories: &[(&str, &[&str])]) -> (Value, Value) {
    let (mut entries, mut cells) = (Vec::new(), Vec::new());
    for (at, (_, levels)) in categories.iter().enumerate() {
        let (first, unseen) = (cells.len() as i64, (cells.len() + levels.len()) as i64);
        let places = Vec::from_iter((first..unseen).chain(GAPS.map(|_| unseen + 1)));
        let (column, keys) = (graph.columns(texts, [at]), [levels, &GAPS[..]].concat());
        let table = [
            Setting::Texts("keys_strings", &keys),
            Setting::List("values_int64s", &places),
            Setting::One("default_int64", unseen),
        ];
        entries.push(graph.look_up(&column, &table));
        cells.extend((0..levels.len()).map(|level| level as f32).chain([f32::INFINITY, f32::NAN]));
    }
    let (entries, cells) = (graph.join(&entries), graph.floats(&[cells.len()], cells));
    let cells = graph.op("Gather", &[&cells, &entries]);
    (entries, cells)
}
