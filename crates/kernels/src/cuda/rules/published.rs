//! The launch of published.cu.

use super::Subject;
use crate::Activation;
use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span};

/// The constants of SAOSA as published, for a model of two dense layers.
///
/// Its state is published.cu's `State`.
#[derive(Clone, Copy, Debug)]
pub struct Published {
    /// The activation of the outputs.
    pub output_activation: Activation,
    /// The rate at which `c` adapts.
    pub rho: f32,
    /// The least `c`.
    pub floor: f32,
    /// Whether the updates of `c` are read to the letter.
    pub printed: bool,
}

#[derive(Debug)]
pub(in crate::cuda) struct Step {
    rule: Published,
    kernel: String,
    parameters: Span,
    state: Span,
    scratch: Span,
}

impl Step {
    pub(super) fn new(rule: Published, subject: &Subject) -> Result<Self, Error> {
        let (encoder, (inputs, outputs)) = (subject.model.layers[0], subject.model.widths());
        let (hidden, f, g) = (encoder.filters(), encoder.activation, rule.output_activation);
        let pass = inputs + 2 * hidden + outputs + 2;
        assert_eq!(subject.parameters.len(), (inputs + 1) * hidden + (hidden + 1) * outputs);
        assert_eq!(subject.state.len(), 4 * outputs + pass);
        Ok(Self {
            rule,
            kernel: format!(
                "Published<{inputs}, {hidden}, {outputs}, Activation::{f:?}, Activation::{g:?}, {}>",
                rule.printed
            ),
            parameters: subject.parameters.clone(),
            state: subject.state.clone(),
            scratch: subject.stream.scratch(pass + 2 * outputs + hidden)?,
        })
    }

    pub(super) fn launch(&self, batch: &Batch) -> Launch {
        let arguments = Arguments::new()
            .spans([
                &batch.inputs,
                &batch.targets,
                &self.parameters,
                &batch.losses,
                &self.state,
                &self.scratch,
            ])
            .ints([batch.losses.len()])
            .floats([self.rule.rho, self.rule.floor]);
        Launch::new(&self.kernel, [1; 3], 1024, arguments)
    }
}
