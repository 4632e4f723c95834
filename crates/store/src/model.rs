//! The model file.

use crate::{Durability, Error, write_atomically};
use limpid_models::{Architecture, Network};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;

/// The one key of the safetensors metadata. Several would be written in a random order.
const KEY: &str = "limpid";

type Cause = Box<dyn std::error::Error>;

/// Named networks, what they are for, and how they were trained.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFile {
    kind: String,
    description: Value,
    training: Value,
    networks: BTreeMap<String, Network>,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    kind: String,
    networks: BTreeMap<String, Architecture>,
    description: Value,
    training: Value,
}

impl ModelFile {
    /// The format that is written. Every earlier one is read too.
    pub const FORMAT: u32 = 1;
    /// A larger file is refused.
    pub const MOST_BYTES: u64 = 1 << 32;

    /// A model with no networks yet. `kind` names its job, such as `images`.
    pub fn new(kind: &str, description: &impl Serialize) -> Result<Self, Error> {
        Ok(Self {
            kind: kind.to_owned(),
            description: serde_json::to_value(description)?,
            training: Value::Null,
            networks: BTreeMap::new(),
        })
    }

    /// Adds a network, or replaces the one of that name.
    pub fn with_network(mut self, name: &str, network: Network) -> Self {
        self.networks.insert(name.to_owned(), network);
        self
    }

    /// Adds a record of how the model was trained. It is for people; nothing depends on it.
    pub fn with_training(self, record: &impl Serialize) -> Result<Self, Error> {
        Ok(Self { training: serde_json::to_value(record)?, ..self })
    }

    /// The job that it is for.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The description of a model that must be of this `kind`.
    pub fn description<T: DeserializeOwned>(&self, kind: &str) -> Result<T, Error> {
        if self.kind != kind {
            return Err(Error::OtherKind { expected: kind.to_owned(), found: self.kind.clone() });
        }
        Ok(T::deserialize(&self.description)?)
    }

    /// The record of its training, or null.
    pub fn training(&self) -> &Value {
        &self.training
    }

    /// The network of this name.
    pub fn network(&self, name: &str) -> Result<&Network, Error> {
        self.networks.get(name).ok_or_else(|| Error::NoNetwork(name.to_owned()))
    }

    /// Every network, in the order of their names.
    pub fn networks(&self) -> impl Iterator<Item = (&str, &Network)> {
        self.networks.iter().map(|(name, network)| (name.as_str(), network))
    }

    /// Writes the file whole, or leaves what was there.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let bytes = self.to_bytes().map_err(|cause| io::Error::other(cause.to_string()));
        write_atomically(path, Durability::Power, |out| out.write_all(&bytes?))
    }

    /// Reads a model of this format or an earlier one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause: Cause| Error::unreadable(path, "model", cause);
        let file = std::fs::File::open(path).map_err(Error::io(path))?;
        if file.metadata().map_err(Error::io(path))?.len() > Self::MOST_BYTES {
            return Err(unreadable("it is larger than 4 GiB".into()));
        }
        let mut bytes = Vec::new();
        file.take(Self::MOST_BYTES).read_to_end(&mut bytes).map_err(Error::io(path))?;
        if let Some(found) = crate::state::kind_of(&bytes) {
            return Err(Error::OtherFile { path: path.to_owned(), expected: "model", found });
        }
        let (_, metadata) =
            SafeTensors::read_metadata(&bytes).map_err(|cause| unreadable(cause.into()))?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let header = header.ok_or_else(|| unreadable("another program wrote it".into()))?;
        let Version { format } =
            serde_json::from_str(header).map_err(|cause| unreadable(cause.into()))?;
        Error::check_format(path, format, Self::FORMAT)?;
        Self::from_parts(header, &bytes).map_err(unreadable)
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Cause> {
        let mut matrices = Vec::new();
        for (name, network) in &self.networks {
            let mut values = network.parameters().iter();
            for (index, layer) in network.architecture().layers().iter().enumerate() {
                let values = values.by_ref().take(layer.parameter_count());
                let bytes: Vec<u8> = values.flat_map(|value| value.to_le_bytes()).collect();
                matrices.push((format!("{name}.{index}"), layer.matrix(), bytes));
            }
        }
        let mut tensors = Vec::new();
        for (name, (rows, columns), bytes) in &matrices {
            tensors.push((name, TensorView::new(Dtype::F32, vec![*rows, *columns], bytes)?));
        }
        let architecture =
            |(name, network): (&str, &Network)| (name.to_owned(), network.architecture().clone());
        let header = serde_json::to_string(&Header {
            format: Self::FORMAT,
            kind: self.kind.clone(),
            networks: self.networks().map(architecture).collect(),
            description: self.description.clone(),
            training: self.training.clone(),
        })?;
        Ok(safetensors::serialize(tensors, Some([(KEY.to_owned(), header)].into()))?)
    }

    fn from_parts(header: &str, bytes: &[u8]) -> Result<Self, Cause> {
        let Header { kind, networks: architectures, description, training, .. } =
            serde_json::from_str(header)?;
        let tensors = SafeTensors::deserialize(bytes)?;
        let mut networks = BTreeMap::new();
        for (name, architecture) in architectures {
            let mut parameters = Vec::new();
            for (index, layer) in architecture.layers().iter().enumerate() {
                let tensor = tensors.tensor(&format!("{name}.{index}"))?;
                let (rows, columns) = layer.matrix();
                if tensor.dtype() != Dtype::F32 || tensor.shape() != [rows, columns] {
                    return Err(format!("{name}.{index} is not {rows} x {columns} floats").into());
                }
                parameters
                    .extend(tensor.data().as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)));
            }
            if !parameters.iter().all(|weight| weight.is_finite()) {
                return Err(format!("{name} has a weight that is not finite").into());
            }
            networks.insert(name, Network::with_parameters(architecture, parameters)?);
        }
        Ok(Self { kind, description, training, networks })
    }
}
