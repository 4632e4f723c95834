//! The launch of loss.cu's `Score`.

use crate::cuda::batch::Batch;
use crate::cuda::driver::{Arguments, Error, Launch, Span, Stream};
use crate::cuda::{Model, Objective};
use crate::{Activation, Loss, MixedLoss};

/// What a backward pass starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seed {
    Gradient,
    Curvature,
}

#[derive(Debug)]
pub(super) struct Score {
    pointwise: String,
    last: Activation,
    ends: Span,
    width: usize,
    /// What the sum of the losses is divided by.
    fields: usize,
}

impl Score {
    pub(super) fn new(stream: &Stream, model: &Model) -> Result<Self, Error> {
        let width = model.widths().1;
        let (pointwise, outputs) = match &model.objective {
            Objective::Mixed(mixed) => ("Huber".into(), mixed.clone()),
            Objective::Plain(Loss::Softmax) => {
                ("Squared".into(), MixedLoss { numbers: 0, categories: vec![width] })
            }
            Objective::Plain(loss) => {
                (format!("{loss:?}"), MixedLoss { numbers: width, categories: Vec::new() })
            }
        };
        assert_eq!(outputs.outputs(), Some(width));
        let ends: Vec<_> = [outputs.numbers]
            .into_iter()
            .chain(outputs.runs().map(|run| run.end))
            .map(|end| end as u32)
            .collect();
        let (last, fields) = (model.last().activation, outputs.fields());
        Ok(Self { pointwise, last, ends: stream.upload(&ends)?, width, fields })
    }

    pub(super) fn launch(
        &self,
        seed: Seed,
        batch: &Batch,
        outputs: &Span,
        gradients: &Span,
    ) -> Launch {
        let Self { pointwise, last, ends, width, fields } = self;
        let kernel = format!(
            "Score<Pointwise::{pointwise}, Activation::{last:?}, {}>",
            seed == Seed::Curvature
        );
        let arguments = Arguments::new()
            .spans([
                &batch.orders,
                outputs,
                &batch.targets,
                &batch.weights,
                ends,
                gradients,
                &batch.losses,
            ])
            .ints([*width, ends.len() - 1, *fields])
            .floats([MixedLoss::KNEE]);
        Launch::new(&kernel, [outputs.len() / width, 1, 1], 256, arguments)
    }
}
