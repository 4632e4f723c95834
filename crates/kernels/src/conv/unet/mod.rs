//! Forward and backward passes through a residual U-Net, a few images at a time.
//!
//! Each level has one stream, which its layers add to in place, so a skip costs nothing. The 3x3s
//! use the same Winograd products as a [`Chain`](super::Chain). The weights fit images of any
//! size; only a [`Workspace`] is made for one.

mod backward;
mod fold;
mod forward;
mod plane;
mod pointwise;
mod probe;
mod spatial;
mod stage;
mod workspace;

pub use stage::{Role, Stage};
pub use workspace::{Purpose, Workspace};

use crate::{Isa, Shape};
use fearless_simd::dispatch;
use pointwise::Pointwise;
use rayon::prelude::*;
use spatial::Spatial;

/// A U-Net's weights as the kernels want them. Images are planar: channel, row, column.
#[derive(Debug)]
pub struct UNet {
    isa: Isa,
    stages: Vec<Stage>,
    /// The channels of each level's stream.
    widths: Vec<usize>,
    steps: Vec<Step>,
    spatial: Vec<Spatial>,
    pointwise: Vec<Pointwise>,
}

/// One or two stages, by the places of their weights. A change of level names the coarser one.
#[derive(Clone, Copy, Debug)]
enum Step {
    Enter { spatial: usize },
    Block { spatial: usize, pointwise: usize, level: usize },
    Down { pointwise: usize, level: usize },
    Up { pointwise: usize, level: usize },
    Leave { spatial: usize },
}

impl Step {
    fn level(self) -> usize {
        match self {
            Self::Enter { .. } | Self::Leave { .. } => 0,
            Self::Block { level, .. } | Self::Down { level, .. } | Self::Up { level, .. } => level,
        }
    }
}

impl UNet {
    /// The stages must form a U: `Enter`, blocks and changes of level, and `Leave`.
    pub fn new(isa: Isa, stages: &[Stage]) -> Self {
        let (mut widths, mut steps, mut level) = (Vec::new(), Vec::new(), 0);
        let (mut spatials, mut pointwises) = (Vec::new(), Vec::new());
        for stage in stages {
            let (spatial, pointwise) = (spatials.len(), pointwises.len());
            match stage.role {
                Role::Enter => steps.push(Step::Enter { spatial }),
                Role::Filter => steps.push(Step::Block { spatial, pointwise, level }),
                Role::Mix => {}
                Role::Down => {
                    level += 1;
                    steps.push(Step::Down { pointwise, level });
                }
                Role::Up => {
                    steps.push(Step::Up { pointwise, level });
                    level -= 1;
                }
                Role::Leave => steps.push(Step::Leave { spatial }),
            }
            if matches!(stage.role, Role::Enter | Role::Down) {
                widths.push(stage.output.channels);
            }
            match stage.side() {
                1 => pointwises.push(Pointwise::new(stage)),
                _ => spatials.push(Spatial::new(stage.channels(), stage.filters())),
            }
        }
        Self {
            isa,
            stages: stages.to_vec(),
            widths,
            steps,
            spatial: spatials,
            pointwise: pointwises,
        }
    }

    /// The most images of this size in a pass. Small ones share products, since the coarse levels
    /// of one have too few tiles to repay fetching the weights.
    pub fn pass_len(image: Shape) -> usize {
        (8192 / (image.height * image.width)).clamp(1, 32)
    }

    /// Takes on `parameters`: each stage's matrix in turn.
    pub fn load(&mut self, mut parameters: &[f32]) {
        let matrices = self
            .stages
            .iter()
            .filter_map(|stage| Some((stage, parameters.split_off(..stage.parameters())?)));
        let (wide, narrow): (Vec<_>, Vec<_>) = matrices.partition(|(stage, _)| stage.side() == 3);
        let (level, spatial) = (self.isa.0, self.spatial.par_iter_mut().zip(wide));
        rayon::join(
            || {
                spatial.for_each(|(layer, (_, matrix))| dispatch!(level, simd => layer.filters.load(simd, matrix)))
            },
            || {
                self.pointwise
                    .par_iter_mut()
                    .zip(narrow)
                    .for_each(|(layer, (_, matrix))| layer.load(matrix))
            },
        );
    }

    /// Writes the net's sums for a pass of `images` to `logits`.
    pub fn forward(&self, space: &mut Workspace, images: &[f32], logits: &mut [f32]) {
        self.enter(space, images);
        for index in 0..self.steps.len() {
            self.step_forward(space, index, images.len() / space.image.values());
        }
        self.leave(space, images, logits);
    }

    /// Adds to the gradient of a workspace for training, given that of its latest logits.
    pub fn backward(&self, space: &mut Workspace, gradients: &[f32]) {
        self.seed(space, gradients);
        for index in (0..self.steps.len()).rev() {
            self.step_backward(space, index, gradients.len() / space.image.values());
        }
        space.clear_streams();
    }

    /// Moves the workspace's gradient to `gradient`, in the order of the parameters.
    pub fn take_gradient(&self, space: &mut Workspace, mut gradient: &mut [f32]) {
        let mut spatial = self.spatial.iter().zip(&mut space.spatial_gradients);
        let mut pointwise = self.pointwise.iter().zip(&mut space.pointwise_gradients);
        for stage in &self.stages {
            let matrix = gradient.split_off_mut(..stage.parameters()).expect("a whole gradient");
            if stage.side() == 3
                && let Some((layer, gradient)) = spatial.next()
            {
                dispatch!(self.isa.0, simd => layer.filters.take_gradient(simd, gradient, matrix));
            } else if let Some((layer, gradient)) = pointwise.next() {
                layer.take_gradient(gradient, matrix);
            }
        }
    }

    fn enter(&self, space: &mut Workspace, images: &[f32]) {
        fold::fold_images(space.image, images, &space.levels[0].layout, &mut space.entry);
    }

    fn leave(&self, space: &Workspace, images: &[f32], logits: &mut [f32]) {
        logits.copy_from_slice(images);
        fold::unfold_onto(space.image, logits, &space.levels[0].layout, &space.exit);
    }

    fn seed(&self, space: &mut Workspace, gradients: &[f32]) {
        // Past an odd side, the plane still holds what the forward pass gave.
        space.exit.values.fill(0.0);
        fold::fold_images(space.image, gradients, &space.levels[0].layout, &mut space.exit);
    }

    fn step_forward(&self, space: &mut Workspace, index: usize, images: usize) {
        dispatch!(self.isa.0, simd => self.forward_step(simd, space, index, images));
    }

    fn step_backward(&self, space: &mut Workspace, index: usize, images: usize) {
        dispatch!(self.isa.0, simd => self.backward_step(simd, space, index, images));
    }
}
