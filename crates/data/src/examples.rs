//! Examples in memory.

use crate::{Error, Shape};
use limpid_kernels::Isa;
use std::ops::RangeInclusive;

/// One or more examples of one shape, with finite values.
#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    shape: Shape,
    count: usize,
    range: RangeInclusive<f32>,
    values: Values,
}

/// The values of [`Examples`]. Bytes stay bytes, which takes a quarter of the memory and of the
/// time to fetch.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// From 0 to 255, for 0 to 1.
    Bytes(Vec<u8>),
    /// As they are.
    Floats(Vec<f32>),
}

impl Examples {
    /// Examples whose bytes stand for values from 0 to 1.
    pub fn from_bytes(shape: Shape, values: Vec<u8>) -> Result<Self, Error> {
        Ok(Self {
            shape,
            count: count(shape, values.len())?,
            range: 0.0..=1.0,
            values: Values::Bytes(values),
        })
    }

    /// Examples with these values.
    pub fn from_floats(shape: Shape, values: Vec<f32>) -> Result<Self, Error> {
        let count = count(shape, values.len())?;
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::NotFinite(at / shape.values()));
        }
        let (low, high) =
            values.iter().fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Ok(Self { shape, count, range: low..=high, values: Values::Floats(values) })
    }

    /// The shape of each example.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of examples.
    pub fn count(&self) -> usize {
        self.count
    }

    /// A range that holds every value.
    pub fn range(&self) -> RangeInclusive<f32> {
        self.range.clone()
    }

    /// All the values, example after example.
    pub fn stored(&self) -> &Values {
        &self.values
    }

    /// Writes the values of example `index`, as far as `out` and the example reach.
    pub fn write(&self, index: usize, out: &mut [f32]) -> Result<(), Error> {
        let place = self.place(index)?;
        match &self.values {
            Values::Bytes(values) => Isa::best().vectorize(
                #[inline(always)]
                || {
                    out.iter_mut()
                        .zip(&values[place])
                        .for_each(|(out, &byte)| *out = f32::from(byte) * (1.0 / 255.0));
                },
            ),
            Values::Floats(values) => {
                out.iter_mut().zip(&values[place]).for_each(|(out, &value)| *out = value)
            }
        }
        Ok(())
    }

    /// The values of the examples at `indices`, one after another.
    pub fn values(&self, indices: impl IntoIterator<Item = usize>) -> Result<Vec<f32>, Error> {
        let mut values = Vec::new();
        for index in indices {
            let start = values.len();
            values.resize(start + self.shape.values(), 0.0);
            self.write(index, &mut values[start..])?;
        }
        Ok(values)
    }

    /// A copy of the examples at `indices`.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Result<Self, Error> {
        match &self.values {
            Values::Floats(_) => Self::from_floats(self.shape, self.values(indices)?),
            Values::Bytes(values) => {
                let mut chosen = Vec::new();
                for index in indices {
                    chosen.extend_from_slice(&values[self.place(index)?]);
                }
                Self::from_bytes(self.shape, chosen)
            }
        }
    }

    /// Sets every value of example `index` to zero.
    pub fn blank(&mut self, index: usize) -> Result<(), Error> {
        let place = self.place(index)?;
        match &mut self.values {
            Values::Bytes(values) => values[place].fill(0),
            Values::Floats(values) => values[place].fill(0.0),
        }
        self.range = self.range.start().min(0.0)..=self.range.end().max(0.0);
        Ok(())
    }

    fn place(&self, index: usize) -> Result<std::ops::Range<usize>, Error> {
        let each = self.shape.values();
        if index < self.count {
            Ok(index * each..(index + 1) * each)
        } else {
            Err(Error::NoSuchExample { index, count: self.count })
        }
    }
}

fn count(shape: Shape, values: usize) -> Result<usize, Error> {
    let each = shape.values();
    if values > 0 && values.is_multiple_of(each) {
        Ok(values / each)
    } else {
        Err(Error::Ragged { values, each })
    }
}

/// Examples with a class for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled {
    examples: Examples,
    labels: Vec<usize>,
}

impl Labelled {
    /// Pairs `examples` with `labels`, which number the classes from 0.
    pub fn new(examples: Examples, labels: Vec<usize>) -> Result<Self, Error> {
        if labels.len() != examples.count() {
            return Err(Error::LabelCount { examples: examples.count(), labels: labels.len() });
        }
        Ok(Self { examples, labels })
    }

    /// The examples.
    pub fn examples(&self) -> &Examples {
        &self.examples
    }

    /// Each example's class.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// One more than the highest label.
    pub fn classes(&self) -> usize {
        self.labels.iter().max().map_or(0, |highest| highest.saturating_add(1))
    }

    /// A copy of these examples followed by `more`, which must be of the same length.
    pub fn joined(&self, more: &Self) -> Result<Self, Error> {
        let (ours, theirs) = (&self.examples, &more.examples);
        let examples = match (&ours.values, &theirs.values) {
            (Values::Bytes(first), Values::Bytes(second)) => {
                Examples::from_bytes(ours.shape, [&first[..], second].concat())?
            }
            _ => Examples::from_floats(
                ours.shape,
                [ours.values(0..ours.count)?, theirs.values(0..theirs.count)?].concat(),
            )?,
        };
        Self::new(examples, [&self.labels[..], &more.labels].concat())
    }

    /// A copy of the examples at `indices`, with their labels.
    pub fn select(&self, indices: impl IntoIterator<Item = usize> + Clone) -> Result<Self, Error> {
        let examples = self.examples.select(indices.clone())?;
        Self::new(examples, indices.into_iter().map(|index| self.labels[index]).collect())
    }
}
