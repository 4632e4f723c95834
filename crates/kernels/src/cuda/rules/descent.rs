//! The launches of descent.cu.

use super::Subject;
use super::total::{Blend, Matrix, Product, Products, keep, total};
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span};
use crate::cuda::engine::Parts;

/// One block finds the norm of up to this many values sooner than two launches would.
const LONGEST_NORM: usize = 1 << 15;

/// A rule of the family of SGD, Adam and SOAP.
///
/// Its state is the first moments of all layers, their second and their third, as far as it keeps
/// them. Then come each layer's left and right bases, each a moment and then its vectors.
#[derive(Clone, Debug)]
pub struct Descent {
    /// Which of the three moments it keeps.
    pub moments: [bool; 3],
    /// What a direction is divided by.
    pub divide: Divide,
    /// The share of the second moment that a step keeps.
    pub beta: f32,
    /// What keeps the divisor above zero.
    pub epsilon: f32,
    /// The most that a gradient's norm may be.
    pub clip: Option<f32>,
    /// SOAP's rotation.
    pub bases: Option<Bases>,
}

/// A kind of scaling of `limpid-optim`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "that crate defines them")]
pub enum Divide {
    None,
    Total,
    Recent,
    Mean,
    Peak,
    Ratio,
}

/// The eigenbases of the layers' gradients.
#[derive(Clone, Debug)]
pub struct Bases {
    /// The share of their moments that a step keeps.
    pub beta: f32,
    /// For each layer, whether it has a left one and a right one.
    pub present: Vec<[bool; 2]>,
    /// Longer ones take in a gradient only when the orders say so.
    pub longest_short: usize,
}

#[derive(Debug)]
pub(in crate::cuda) struct Step {
    rule: Descent,
    parameters: Span,
    gradient: Span,
    moments: [Span; 3],
    /// The norms of shares of a long gradient that is clipped.
    norms: Span,
    gain: Span,
    rotation: Option<Rotation>,
}

/// Two products turn the gradient into `rotated`, and two turn `change` back.
#[derive(Debug)]
struct Rotation {
    beta: f32,
    products: [Products; 4],
    rotated: Span,
    change: Span,
}

impl Step {
    pub(super) fn new(rule: &Descent, subject: &Subject) -> Result<Self, Error> {
        let (mut state, len) = (subject.state.clone(), subject.parameters.len());
        let moments = rule.moments.map(|kept| state.take(if kept { len } else { 0 }));
        let is_shared = rule.clip.is_some() && len > LONGEST_NORM;
        let shares = if is_shared { len.div_ceil(LONGEST_NORM / 4).min(256) } else { 0 };
        Ok(Self {
            rule: rule.clone(),
            parameters: subject.parameters.clone(),
            gradient: subject.gradient.clone(),
            moments,
            norms: subject.stream.scratch(shares)?,
            gain: subject.stream.scratch(rule.clip.is_some().into())?,
            rotation: rule
                .bases
                .as_ref()
                .map(|bases| Rotation::new(bases, subject, state))
                .transpose()?,
        })
    }

    pub(super) fn launches(&self, batch: &Batch, parts: &Parts) -> Vec<Launch> {
        let Descent { divide, beta, epsilon, clip, .. } = self.rule;
        let descend = |parts: &Parts, into: &Span| {
            let user = format!("Descend<Divide::{divide:?}, {}>", self.rotation.is_some());
            let value = Arguments::new()
                .spans([&batch.orders, &self.gain, into])
                .spans(self.moments.each_ref());
            total(parts, &user, value.floats([beta, epsilon]))
        };
        if clip.is_none() && self.rotation.is_none() {
            return vec![descend(parts, &self.parameters)];
        }
        let mut launches = vec![keep(parts, &self.gradient)];
        launches.extend(clip.into_iter().flat_map(|most| self.clip(most)));
        let whole = |values: &Span| Parts { values: values.clone(), count: 1 };
        match &self.rotation {
            None => launches.push(descend(&whole(&self.gradient), &self.parameters)),
            Some(Rotation { beta, products, rotated, change }) => {
                let [a, b, c, d] =
                    products.each_ref().map(|stage| stage.launch(&batch.orders, &self.gain, *beta));
                launches.extend([a, b, descend(&whole(rotated), change), c, d]);
            }
        }
        launches
    }

    fn clip(&self, most: f32) -> Vec<Launch> {
        let Self { gradient, norms, gain, .. } = self;
        let stage = |kernel, values: &Span, out: &Span| {
            let arguments = Arguments::new().spans([values, out]).ints([values.len()]);
            Launch::new(kernel, [out.len(), 1, 1], 1024, arguments.floats([most]))
        };
        match norms.len() {
            0 => vec![stage("Clip<true>", gradient, gain)],
            _ => vec![stage("Clip<false>", gradient, norms), stage("Clip<true>", norms, gain)],
        }
    }
}

impl Rotation {
    fn new(bases: &Bases, subject: &Subject, mut state: Span) -> Result<Self, Error> {
        let (Subject { stream, model, .. }, len) = (subject, subject.parameters.len());
        let (half_turned, rotated, change) =
            (stream.scratch(len)?, stream.scratch(len)?, stream.scratch(len)?);
        let mut stages: [Vec<Product>; 4] = Default::default();
        for (i, layer) in model.layers.iter().enumerate() {
            let own = |all: &Span| all.part(model.offset(i), layer.parameters());
            let matrix = |all: &Span| Matrix::new(&own(all), layer.rows(), layer.filters());
            let gradient = matrix(subject.gradient);
            let [left, right] =
                [(0, layer.rows(), gradient.clone()), (1, layer.filters(), gradient.t())].map(
                    |(which, side, rows)| {
                        let len = if bases.present[i][which] { side * side } else { 0 };
                        let (moment, vectors) = (state.take(len), state.take(len));
                        let blend = if side > bases.longest_short {
                            Blend::AbsorbLong
                        } else {
                            Blend::Absorb
                        };
                        stages[0].extend((len > 0).then(|| Product {
                            out: moment,
                            blend,
                            right: rows.t(),
                            left: rows,
                        }));
                        Matrix::new(&vectors, side, side)
                    },
                );
            let product =
                |out: &Span, blend, left, right| Product { out: own(out), blend, left, right };
            stages[0].push(product(&half_turned, Blend::Replace, left.clone(), gradient));
            stages[1].push(product(&rotated, Blend::Replace, matrix(&half_turned), right.t()));
            stages[2].push(product(&half_turned, Blend::Replace, left.t(), matrix(&change)));
            stages[3].push(product(
                subject.parameters,
                Blend::Descend,
                matrix(&half_turned),
                right,
            ));
        }
        let [a, b, c, d] = stages.map(|stage| Products::new(stream, stage));
        Ok(Self { beta: bases.beta, products: [a?, b?, c?, d?], rotated, change })
    }
}
