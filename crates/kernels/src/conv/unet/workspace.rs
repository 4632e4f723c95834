//! One thread's memory.

use super::fold::{Parts, links};
use super::plane::{Hidden, Layout, Plane};
use super::pointwise::PIXELS;
use super::{Step, UNet};
use crate::Shape;
use crate::conv::filters::{Gradient, most_tiles};
use crate::lanes::{Buffer, zeros};

/// What a workspace is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Forward passes. The layers share their buffers.
    Apply,
    /// Backward passes too. Each layer keeps its input.
    Train,
}

/// One thread's activations for images of one size, and the gradient that it has gathered.
#[derive(Debug)]
pub struct Workspace {
    pub(super) purpose: Purpose,
    pub(super) image: Shape,
    pub(super) levels: Vec<Level>,
    /// The folded images, and what `Leave` adds to them; then its gradient.
    pub(super) entry: Plane,
    pub(super) exit: Plane,
    /// For each block, or for each level: the hidden features; then their gradient.
    pub(super) hidden: Vec<Hidden>,
    /// For each step, or one for all: its input as its product reads it.
    pub(super) kept: Vec<Buffer>,
    pub(super) products: Buffer,
    pub(super) passed: Buffer,
    /// Empty unless it is for training.
    pub(super) spatial_gradients: Vec<Gradient>,
    pub(super) pointwise_gradients: Vec<Buffer>,
}

#[derive(Debug)]
pub(super) struct Level {
    pub layout: Layout,
    /// The stream. The backward pass has no use for it, and keeps its gradient here.
    pub stream: Plane,
    /// Each of its pixels in the level above, and here. Empty for the first level.
    pub links: [Vec<Parts>; 2],
}

impl Workspace {
    /// The size of its images.
    pub fn image(&self) -> Shape {
        self.image
    }

    /// What it is for.
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// The gradients leave rubbish on the streams' borders, where the next pass needs zeros.
    pub(super) fn clear_streams(&mut self) {
        self.levels.iter_mut().for_each(|level| level.stream.values.fill(0.0));
    }
}

impl UNet {
    /// Memory for passes of up to [`pass_len`](Self::pass_len) images of this size.
    pub fn workspace(&self, image: Shape, purpose: Purpose) -> Workspace {
        let images = Self::pass_len(image);
        let mut levels: Vec<Level> = Vec::new();
        let (mut height, mut width) = (image.height, image.width);
        for &channels in &self.widths {
            (height, width) = (height.div_ceil(2), width.div_ceil(2));
            let layout = Layout::new(images, height, width);
            let links = levels.last().map(|fine| links(&fine.layout, &layout, images));
            levels.push(Level {
                stream: layout.plane(channels),
                links: links.unwrap_or_default(),
                layout,
            });
        }
        let training = purpose == Purpose::Train;
        let hidden = |level: usize| {
            let (layout, width) = (&levels[level].layout, self.widths[level]);
            if training {
                layout.hidden(width)
            } else {
                layout.passing_hidden(width, most_tiles(width, width))
            }
        };
        let kept = |step: &Step| match *step {
            Step::Enter { spatial } | Step::Leave { spatial } | Step::Block { spatial, .. } => {
                let spatial = &self.spatial[spatial];
                let chunks = levels[step.level()].layout.most_chunks(spatial.chunk);
                (spatial.filters.inputs_len(), chunks)
            }
            Step::Down { pointwise, level } | Step::Up { pointwise, level } => (
                PIXELS * self.pointwise[pointwise].across(),
                levels[level].links[0].len().div_ceil(PIXELS),
            ),
        };
        let kept = self.steps.iter().map(kept);
        let (hidden, kept) = if training {
            let blocks = self.steps.iter().filter(|step| matches!(step, Step::Block { .. }));
            let kept = kept.map(|(len, chunks)| zeros(len * chunks));
            (blocks.map(|step| hidden(step.level())).collect(), kept.collect())
        } else {
            let longest = kept.map(|(len, _)| len).max().unwrap_or(0);
            ((0..levels.len()).map(hidden).collect(), vec![zeros(longest)])
        };
        let rows = self.pointwise.iter().map(|layer| PIXELS * layer.channels.max(layer.filters));
        let rows = rows.max().unwrap_or(0);
        let products = self.spatial.iter().map(|layer| layer.filters.products_len());
        Workspace {
            purpose,
            image,
            entry: levels[0].layout.plane(4 * image.channels),
            exit: levels[0].layout.plane(4 * image.channels),
            hidden,
            kept,
            products: zeros(products.fold(rows, usize::max)),
            passed: zeros(rows),
            spatial_gradients: self
                .spatial
                .iter()
                .map(|layer| layer.filters.gradient(purpose))
                .collect(),
            pointwise_gradients: self
                .pointwise
                .iter()
                .filter(|_| training)
                .map(|layer| layer.gradient())
                .collect(),
            levels,
        }
    }
}
