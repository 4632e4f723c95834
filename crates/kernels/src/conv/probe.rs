//! Reading a workspace, for optimizers that follow the curvature.

use super::{Chain, Scale, Workspace};

impl Chain {
    /// Writes the 3x3 patch that `layer` saw at one of its positions in the latest pass's
    /// first image.
    pub fn patch(&self, space: &Workspace, layer: usize, y: usize, x: usize, patch: &mut [f32]) {
        let conv = self.layers[layer];
        let Some(input) = layer.checked_sub(1).map(|before| &space.features[before][0]) else {
            for (index, value) in patch.iter_mut().enumerate() {
                let (tap, channel) = (index / conv.input.channels, index % conv.input.channels);
                *value = self.first.pixel(&space.first, channel, y + tap / 3, x + tap % 3);
            }
            return;
        };
        // Counted from the border.
        let source = |at: usize| if conv.scale == Scale::Up { at.div_ceil(2) } else { at };
        for (tap, values) in patch.chunks_exact_mut(conv.input.channels).enumerate() {
            let at = source(y + tap / 3) * input.down + source(x + tap % 3) * input.across;
            values.copy_from_slice(&input.values[at..][..values.len()]);
        }
    }

    /// For each filter of a hidden `layer`, adds to `squares` the squared gradients of its sums at
    /// all positions, in the first image of the latest backward pass.
    pub fn add_squared_gradients(&self, space: &Workspace, layer: usize, squares: &mut [f32]) {
        let output = &space.features[layer][0];
        for y in 0..output.conv.output.height {
            let pixels = output.at(y, 0)..output.at(y, output.conv.output.width);
            let values = output.values[pixels.clone()].chunks_exact(output.across);
            for (values, gradients) in
                values.zip(output.gradients[pixels].chunks_exact(output.across))
            {
                for ((square, &value), gradient) in squares.iter_mut().zip(values).zip(gradients) {
                    *square += if value > 0.0 { gradient * gradient } else { 0.0 };
                }
            }
        }
    }
}
