//! Building a graph, a node at a time.

use crate::proto::{
    self, Attribute, Dimension, Node, Tensor, TensorShape, TensorType, Type, ValueInfo,
};
use prost::Message;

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
}

#[derive(Default)]
pub(crate) struct Graph(proto::Graph);

impl Graph {
    pub(crate) fn input(&mut self, name: &str, axes: &[Axis]) -> Value {
        self.0.input.push(describe(name, axes));
        Value(name.to_owned())
    }

    /// An input of one number, which callers may leave out.
    pub(crate) fn optional_input(&mut self, name: &str, default: f32) -> Value {
        let (name, float_data) = (name.to_owned(), vec![default]);
        self.0.initializer.push(Tensor {
            name: name.clone(),
            data_type: proto::FLOAT,
            float_data,
            ..Tensor::default()
        });
        self.input(&name, &[])
    }

    pub(crate) fn floats(&mut self, dims: &[usize], float_data: Vec<f32>) -> Value {
        let dims = dims.iter().map(|&len| len as i64).collect();
        self.constant(Tensor { dims, data_type: proto::FLOAT, float_data, ..Tensor::default() })
    }

    pub(crate) fn float(&mut self, value: f64) -> Value {
        self.floats(&[], vec![value as f32])
    }

    pub(crate) fn ints(&mut self, values: &[i64]) -> Value {
        let dims = vec![values.len() as i64];
        self.constant(Tensor {
            dims,
            data_type: proto::INT64,
            int64_data: values.to_vec(),
            ..Tensor::default()
        })
    }

    pub(crate) fn int(&mut self, value: i64) -> Value {
        self.constant(Tensor {
            data_type: proto::INT64,
            int64_data: vec![value],
            ..Tensor::default()
        })
    }

    fn constant(&mut self, tensor: Tensor) -> Value {
        let name = format!("constant{}", self.0.initializer.len());
        self.0.initializer.push(Tensor { name: name.clone(), ..tensor });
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
        let attribute = |setting: &Setting| match *setting {
            Setting::One(name, value) => {
                Attribute { name: name.into(), int: Some(value), ints: Vec::new(), kind: 2 }
            }
            Setting::List(name, values) => {
                Attribute { name: name.into(), int: None, ints: values.to_vec(), kind: 7 }
            }
        };
        let output = format!("{op_type}{}", self.0.node.len());
        self.0.node.push(Node {
            input: inputs.iter().map(|input| input.0.clone()).collect(),
            output: output.clone(),
            op_type: op_type.to_owned(),
            attribute: settings.iter().map(attribute).collect(),
        });
        Value(output)
    }

    /// The file, with `output` under this name.
    pub(crate) fn finish(mut self, output: &Value, name: &str, axes: &[Axis]) -> Vec<u8> {
        let (input, op_type) = (vec![output.0.clone()], "Identity".into());
        self.0.node.push(Node { input, output: name.to_owned(), op_type, attribute: Vec::new() });
        self.0.output.push(describe(name, axes));
        let graph = proto::Graph { name: "limpid".into(), ..self.0 };
        let opset_import = proto::OperatorSet { version: 17 };
        proto::Model { ir_version: 8, producer_name: "limpid".into(), graph, opset_import }
            .encode_to_vec()
    }
}

fn describe(name: &str, axes: &[Axis]) -> ValueInfo {
    let dimension = |axis: &Axis| match *axis {
        Axis::Fixed(len) => Dimension { dim_value: Some(len as i64), dim_param: None },
        Axis::Free(name) => Dimension { dim_value: None, dim_param: Some(name.into()) },
    };
    let shape = TensorShape { dim: axes.iter().map(dimension).collect() };
    ValueInfo {
        name: name.to_owned(),
        kind: Type { tensor_type: TensorType { elem_type: proto::FLOAT, shape } },
    }
}
