//! Building a graph, a node at a time.

use crate::proto::{
    self, Attribute, Dimension, Element, Entry, Node, OperatorSet, Tensor, TensorShape, TensorType,
    Type, ValueInfo,
};
use prost::Message;

/// The domain of the one operator that takes text.
const ML: &str = "ai.onnx.ml";

/// The name of a tensor in a [`Graph`].
#[derive(Clone, Debug)]
pub(crate) struct Value(String);

/// The length of one axis of an input or output.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    Fixed(usize),
    Free(&'static str),
}

pub(crate) enum Setting<'a> {
    One(&'a str, i64),
    List(&'a str, &'a [i64]),
    Texts(&'a str, &'a [&'a str]),
}

#[derive(Default)]
pub(crate) struct Graph {
    proto: proto::Graph,
    metadata: Vec<Entry>,
}

impl Graph {
    pub(crate) fn input(&mut self, name: &str, element: Element, axes: &[Axis]) -> Value {
        self.proto.input.push(describe(name, element, axes));
        Value(name.to_owned())
    }

    /// An input of floats which callers may leave out, and which is then one number.
    pub(crate) fn optional_input(&mut self, name: &str, axes: &[Axis], default: f32) -> Value {
        let tensor =
            Tensor { float_data: vec![default], ..tensor(Element::Float, &vec![1; axes.len()]) };
        self.proto.initializer.push(Tensor { name: name.to_owned(), ..tensor });
        self.input(name, Element::Float, axes)
    }

    pub(crate) fn output(&mut self, value: &Value, name: &str, element: Element, axes: &[Axis]) {
        let node = Node { output: name.to_owned(), ..self.node("Identity", &[value], &[]) };
        self.proto.node.push(node);
        self.proto.output.push(describe(name, element, axes));
    }

    /// Puts `names` in the file's metadata, as JSON.
    pub(crate) fn list(&mut self, key: &str, names: &[&str]) {
        self.metadata
            .push(Entry { key: key.to_owned(), value: serde_json::json!(names).to_string() });
    }

    pub(crate) fn floats(&mut self, dims: &[usize], float_data: Vec<f32>) -> Value {
        self.constant(Tensor { float_data, ..tensor(Element::Float, dims) })
    }

    pub(crate) fn float(&mut self, value: f64) -> Value {
        self.floats(&[], vec![value as f32])
    }

    /// A vector with a number for each of `items`.
    pub(crate) fn each<T>(&mut self, items: &[T], value: impl Fn(&T) -> f32) -> Value {
        self.floats(&[items.len()], items.iter().map(value).collect())
    }

    pub(crate) fn doubles(&mut self, double_data: Vec<f64>) -> Value {
        let tensor = tensor(Element::Double, &[double_data.len()]);
        self.constant(Tensor { double_data, ..tensor })
    }

    pub(crate) fn ints(&mut self, values: &[i64]) -> Value {
        self.constant(Tensor {
            int64_data: values.to_vec(),
            ..tensor(Element::Int, &[values.len()])
        })
    }

    pub(crate) fn places(&mut self, places: impl IntoIterator<Item = usize>) -> Value {
        self.ints(&Vec::from_iter(places.into_iter().map(|place| place as i64)))
    }

    pub(crate) fn int(&mut self, value: i64) -> Value {
        self.constant(Tensor { int64_data: vec![value], ..tensor(Element::Int, &[]) })
    }

    fn constant(&mut self, tensor: Tensor) -> Value {
        let name = format!("constant{}", self.proto.initializer.len());
        self.proto.initializer.push(Tensor { name: name.clone(), ..tensor });
        Value(name)
    }

    pub(crate) fn op(&mut self, op_type: &str, inputs: &[&Value]) -> Value {
        self.op_with(op_type, inputs, &[])
    }

    pub(crate) fn op_with(
        &mut self,
        op_type: &str,
        inputs: &[&Value],
        settings: &[Setting],
    ) -> Value {
        self.push(self.node(op_type, inputs, settings))
    }

    /// Looks each of `keys` up in a table of texts and numbers, in either direction.
    pub(crate) fn look_up(&mut self, keys: &Value, table: &[Setting]) -> Value {
        self.push(Node { domain: ML.into(), ..self.node("LabelEncoder", &[keys], table) })
    }

    /// These columns of a matrix.
    pub(crate) fn columns(
        &mut self,
        matrix: &Value,
        places: impl IntoIterator<Item = usize>,
    ) -> Value {
        let places = self.places(places);
        self.op_with("Gather", &[matrix, &places], &[Setting::One("axis", 1)])
    }

    /// Matrices side by side.
    pub(crate) fn join(&mut self, parts: &[Value]) -> Value {
        self.op_with("Concat", &Vec::from_iter(parts), &[Setting::One("axis", 1)])
    }

    pub(crate) fn reshape(&mut self, value: &Value, shape: &[i64]) -> Value {
        let shape = self.ints(shape);
        self.op("Reshape", &[value, &shape])
    }

    fn node(&self, op_type: &str, inputs: &[&Value], settings: &[Setting]) -> Node {
        let named =
            |name: &str, kind| Attribute { name: name.into(), kind, ..Attribute::default() };
        let attribute = |setting: &Setting| match *setting {
            Setting::One(name, value) => Attribute { int: Some(value), ..named(name, 2) },
            Setting::List(name, values) => Attribute { ints: values.to_vec(), ..named(name, 7) },
            Setting::Texts(name, texts) => Attribute {
                strings: texts.iter().map(|&text| text.into()).collect(),
                ..named(name, 8)
            },
        };
        Node {
            input: inputs.iter().map(|input| input.0.clone()).collect(),
            output: format!("{op_type}{}", self.proto.node.len()),
            op_type: op_type.to_owned(),
            attribute: settings.iter().map(attribute).collect(),
            domain: String::new(),
        }
    }

    fn push(&mut self, node: Node) -> Value {
        let output = Value(node.output.clone());
        self.proto.node.push(node);
        output
    }

    /// The file.
    pub(crate) fn finish(self) -> Vec<u8> {
        let mut opset_import = vec![OperatorSet { domain: String::new(), version: 17 }];
        if self.proto.node.iter().any(|node| node.domain == ML) {
            opset_import.push(OperatorSet { domain: ML.into(), version: 2 });
        }
        let model = proto::Model {
            ir_version: 8,
            producer_name: "limpid".into(),
            graph: proto::Graph { name: "limpid".into(), ..self.proto },
            opset_import,
            metadata_props: self.metadata,
        };
        model.encode_to_vec()
    }
}

/// A tensor that has yet to get its values.
fn tensor(element: Element, dims: &[usize]) -> Tensor {
    let dims = dims.iter().map(|&len| len as i64).collect();
    Tensor { dims, data_type: element as i32, ..Tensor::default() }
}

fn describe(name: &str, element: Element, axes: &[Axis]) -> ValueInfo {
    let dimension = |axis: &Axis| match *axis {
        Axis::Fixed(len) => Dimension { dim_value: Some(len as i64), dim_param: None },
        Axis::Free(name) => Dimension { dim_value: None, dim_param: Some(name.into()) },
    };
    let shape = TensorShape { dim: axes.iter().map(dimension).collect() };
    ValueInfo {
        name: name.to_owned(),
        kind: Type { tensor_type: TensorType { elem_type: element as i32, shape } },
    }
}
