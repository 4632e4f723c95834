//! The backward pass, a step at a time. Each stream holds its own gradient.

use super::fold::{gather, scatter};
use super::forward::ends;
use super::pointwise::PIXELS;
use super::spatial::Chunk;
use super::workspace::{Level, Workspace};
use super::{Step, UNet};
use crate::lanes::{LANES, keep, load, store};
use fearless_simd::prelude::*;

impl UNet {
    #[inline(always)]
    pub(super) fn backward_step<S: Simd>(
        &self,
        simd: S,
        space: &mut Workspace,
        index: usize,
        images: usize,
    ) {
        let Workspace { levels, exit, hidden, kept, products, passed, .. } = space;
        let (step, kept) = (self.steps[index], &mut kept[index]);
        let (spatial, output, mut input, layout) = match step {
            Step::Enter { spatial } => (spatial, &levels[0].stream, None, &levels[0].layout),
            Step::Leave { spatial } => {
                let Level { layout, stream, .. } = &mut levels[0];
                stream.values.fill(0.0);
                (spatial, &*exit, Some(stream), &*layout)
            }
            Step::Block { spatial, pointwise, level } => {
                let (layer, gradient) =
                    (&self.pointwise[pointwise], &mut space.pointwise_gradients[pointwise]);
                let (Level { layout, stream, .. }, hidden) =
                    (&mut levels[level], &mut hidden[spatial - 1].plane);
                let (channels, across) = (hidden.channels, hidden.across);
                let rows = hidden.values[..layout.end(images) * across].chunks_mut(PIXELS * across);
                for (rows, outputs) in rows.zip(stream.values.chunks(PIXELS * channels)) {
                    layer.multiply_back(simd, rows, outputs, gradient, passed);
                    for (row, passed) in
                        rows.chunks_exact_mut(across).zip(passed.chunks_exact(channels))
                    {
                        for at in (0..channels).step_by(LANES) {
                            store(
                                row,
                                at,
                                keep(load(simd, row, at).simd_gt(0.0), load(simd, passed, at)),
                            );
                        }
                    }
                }
                (spatial, &*hidden, Some(stream), &*layout)
            }
            Step::Down { pointwise, level } | Step::Up { pointwise, level } => {
                let (layer, gradient) =
                    (&self.pointwise[pointwise], &mut space.pointwise_gradients[pointwise]);
                let down = matches!(step, Step::Down { .. });
                let [(input, sources), (output, targets)] = ends(levels, level, down, images);
                let rows = kept.chunks(PIXELS * layer.across());
                for ((sources, targets), rows) in
                    sources.chunks(PIXELS).zip(targets.chunks(PIXELS)).zip(rows)
                {
                    gather(simd, output, targets, products, layer.filters, layer.filters);
                    layer.multiply_back(
                        simd,
                        &rows[..sources.len() * layer.across()],
                        products,
                        gradient,
                        passed,
                    );
                    if down {
                        scatter::<S, true>(simd, input, sources, passed, layer.channels);
                    } else {
                        scatter::<S, false>(simd, input, sources, passed, layer.channels);
                    }
                }
                return;
            }
        };
        let (layer, gradient) = (&self.spatial[spatial], &mut space.spatial_gradients[spatial]);
        for (tiles, inputs) in
            layout.chunks(images, layer.chunk).zip(kept.chunks_mut(layer.filters.inputs_len()))
        {
            layer.backward(
                simd,
                Chunk { layout, tiles, inputs, products },
                output,
                gradient,
                input.as_deref_mut(),
            );
        }
    }
}
