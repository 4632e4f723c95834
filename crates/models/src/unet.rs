//! The residual U-Net's list of layers.

use crate::{Layer, Role, Shape, Stage};
use serde::{Deserialize, Serialize};

/// One level of a U-Net. The first has half the image's resolution, and each next half of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    /// The channels of its stream.
    pub width: usize,
    /// Its residual blocks on the way down, and again on the way up. The deepest has them once.
    pub blocks: usize,
}

impl Level {
    /// The blocks that `unet:32,32,32` has in each level.
    pub const USUAL_BLOCKS: usize = 2;
    pub(crate) const MOST: usize = 8;
    pub(crate) const MOST_BLOCKS: usize = 32;
}

pub(crate) fn layers(image: Shape, levels: &[Level]) -> Vec<Layer> {
    let stream = |size: &mut Shape, level: &Level| {
        let (height, width) = (size.height.div_ceil(2), size.width.div_ceil(2));
        *size = Shape { channels: level.width, height, width };
        Some(*size)
    };
    let streams: Vec<_> = levels.iter().scan(image, stream).collect();
    let blocks = |level: usize| {
        [(Role::Filter, streams[level]), (Role::Mix, streams[level])].repeat(levels[level].blocks)
    };
    let mut plan = Vec::new();
    for (level, &stream) in streams.iter().enumerate() {
        plan.push((if level == 0 { Role::Enter } else { Role::Down }, stream));
        plan.extend(blocks(level));
    }
    for level in (0..levels.len() - 1).rev() {
        plan.push((Role::Up, streams[level]));
        plan.extend(blocks(level));
    }
    plan.push((Role::Leave, image));
    let layer = |input: &mut Shape, (role, output)| {
        Some(Layer::UNet(Stage { role, input: std::mem::replace(input, output), output }))
    };
    plan.into_iter().scan(image, layer).collect()
}

/// The reverse of [`layers`].
pub(crate) fn levels(layers: &[Layer]) -> Vec<Level> {
    let mut levels: Vec<Level> = Vec::new();
    for layer in layers {
        let Layer::UNet(Stage { role, output, .. }) = layer else { break };
        match (role, levels.last_mut()) {
            (Role::Enter | Role::Down, _) => {
                levels.push(Level { width: output.channels, blocks: 0 })
            }
            (Role::Filter, Some(level)) => level.blocks += 1,
            (Role::Mix, _) => {}
            _ => break,
        }
    }
    levels
}

/// The deviation of a layer's first weights, times the root of its inputs. Small values on the
/// residual branches start the net near the identity.
pub(crate) fn initial_gain(role: Role) -> f32 {
    match role {
        Role::Enter | Role::Filter | Role::Down => 1.0,
        Role::Mix | Role::Up => 0.3,
        Role::Leave => 0.05,
    }
}
