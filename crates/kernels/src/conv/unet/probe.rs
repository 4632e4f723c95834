//! A pass that shows each layer's inputs and gradients, for optimizers that follow the curvature.

use super::plane::{Layout, Plane};
use super::{Role, Stage, Step, UNet, Workspace};

impl UNet {
    /// [`forward`](Self::forward) on one image. For each layer it calls `patch` with the layer's
    /// index and a reader: given a number, that appends the inputs at one position to a list.
    pub fn forward_showing(
        &self,
        space: &mut Workspace,
        image: &[f32],
        logits: &mut [f32],
        mut patch: impl FnMut(usize, &dyn Fn(usize, &mut Vec<f32>)),
    ) {
        let mut layers = self.stages.iter().enumerate();
        let mut show = |space: &Workspace, step: Step| {
            let Some((layer, stage)) = layers.next() else { return };
            patch(layer, &|position, values| {
                read(space, step, stage, Side::Input, position, values)
            });
        };
        self.enter(space, image);
        for (index, &step) in self.steps.iter().enumerate() {
            show(space, step);
            self.step_forward(space, index, 1);
            if let Step::Block { .. } = step {
                show(space, step);
            }
        }
        self.leave(space, image, logits);
    }

    /// [`backward`](Self::backward) on one image. It calls `add` with each layer's index and the
    /// gradient of its sums at each position.
    pub fn backward_showing(
        &self,
        space: &mut Workspace,
        gradients: &[f32],
        mut add: impl FnMut(usize, &[f32]),
    ) {
        let (mut layers, mut values) = (self.stages.iter().enumerate().rev(), Vec::new());
        let mut show = |space: &Workspace, step: Step| {
            let Some((layer, stage)) = layers.next() else { return };
            let layout = &space.levels[step.level()].layout;
            for position in 0..layout.height * layout.width {
                values.clear();
                read(space, step, stage, Side::Output, position, &mut values);
                add(layer, &values);
            }
        };
        self.seed(space, gradients);
        for (index, &step) in self.steps.iter().enumerate().rev() {
            show(space, step);
            self.step_backward(space, index, 1);
            if let Step::Block { .. } = step {
                show(space, step);
            }
        }
        space.clear_streams();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

/// Appends what `stage` reads or gives at one position of the first image.
fn read(
    space: &Workspace,
    step: Step,
    stage: &Stage,
    side: Side,
    position: usize,
    values: &mut Vec<f32>,
) {
    let level = &space.levels[step.level()];
    let Layout { height, width, pitch, .. } = level.layout;
    let position = position % (height * width);
    let at = level.layout.at(0, position / width, position % width);
    let (channels, reach) = match side {
        Side::Input => (stage.channels(), stage.side() / 2),
        Side::Output => (stage.filters(), 0),
    };
    let plane: &Plane = match (stage.role, side, step) {
        (Role::Enter, Side::Input, _) => &space.entry,
        (Role::Leave, Side::Output, _) => &space.exit,
        (Role::Filter, Side::Output, Step::Block { spatial, .. })
        | (Role::Mix, Side::Input, Step::Block { spatial, .. }) => &space.hidden[spatial - 1].plane,
        (Role::Down, Side::Input, _) | (Role::Up, Side::Output, _) => {
            let fine = &space.levels[step.level() - 1].stream;
            for part in level.links[0][position] {
                values.extend(
                    (0..channels / 4)
                        .map(|channel| part.map_or(0.0, |at| fine.pixel(at.get())[channel])),
                );
            }
            return;
        }
        _ => &level.stream,
    };
    for row in (at - reach * pitch..=at + reach * pitch).step_by(pitch) {
        (row - reach..=row + reach).for_each(|at| values.extend(&plane.pixel(at)[..channels]));
    }
}
