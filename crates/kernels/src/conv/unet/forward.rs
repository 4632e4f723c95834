//! The forward pass, a step at a time.

use super::fold::{gather, scatter};
use super::plane::{Hidden, Plane};
use super::pointwise::{PIXELS, Pointwise};
use super::spatial::Chunk;
use super::workspace::{Level, Purpose, Workspace};
use super::{Step, UNet};
use crate::tiled::Write;
use fearless_simd::prelude::*;
use std::ops::Range;

impl UNet {
    #[inline(always)]
    pub(super) fn forward_step<S: Simd>(
        &self,
        simd: S,
        space: &mut Workspace,
        index: usize,
        images: usize,
    ) {
        let Workspace { purpose, levels, entry, exit, hidden, kept, products, .. } = space;
        // Without a backward pass to come, every chunk of every step uses the same memory.
        let keep = usize::from(*purpose == Purpose::Train);
        let (step, kept) = (self.steps[index], &mut kept[index * keep]);
        match step {
            Step::Enter { spatial } | Step::Leave { spatial } => {
                let (layer, Level { layout, stream, .. }) =
                    (&self.spatial[spatial], &mut levels[0]);
                let (input, output) = if index == 0 { (&*entry, stream) } else { (&*stream, exit) };
                for (i, tiles) in layout.chunks(images, layer.chunk).enumerate() {
                    let inputs = &mut kept[i * keep * layer.filters.inputs_len()..];
                    layer.forward::<S, false>(
                        simd,
                        Chunk { layout, tiles, inputs, products },
                        input,
                        output,
                        |at| at,
                    );
                }
            }
            Step::Block { spatial, pointwise, level } => {
                let (layer, Level { layout, stream, .. }) =
                    (&self.spatial[spatial], &mut levels[level]);
                let hidden = &mut hidden[if keep == 1 { spatial - 1 } else { level }];
                let (mut chunks, mut mixed) =
                    (layout.chunks(images, layer.chunk).enumerate().peekable(), layout.at(0, 0, 0));
                while let Some((i, tiles)) = chunks.next() {
                    let inputs = &mut kept[i * keep * layer.filters.inputs_len()..];
                    layer.forward::<S, true>(
                        simd,
                        Chunk { layout, tiles, inputs, products },
                        stream,
                        &mut hidden.plane,
                        |at| hidden.ring.place(at).0,
                    );
                    // The stream may change wherever no later tile reads it, while it is in cache.
                    let free = chunks
                        .peek()
                        .map_or(layout.end(images), |(_, next)| layout.window(next[0]));
                    mix(simd, &self.pointwise[pointwise], hidden, stream, mixed..free);
                    mixed = mixed.max(free);
                }
            }
            Step::Down { pointwise, level } | Step::Up { pointwise, level } => {
                let (layer, down) = (&self.pointwise[pointwise], matches!(step, Step::Down { .. }));
                let [(input, sources), (output, targets)] = ends(levels, level, down, images);
                let (len, across) = (layer.channels, layer.across());
                for (i, (sources, targets)) in
                    sources.chunks(PIXELS).zip(targets.chunks(PIXELS)).enumerate()
                {
                    let rows = &mut kept[i * keep * PIXELS * across..][..sources.len() * across];
                    gather(simd, input, sources, rows, len, across);
                    rows.chunks_exact_mut(across).for_each(|row| row[len] = 1.0);
                    layer.multiply(simd, rows, products, Write::Replace);
                    if down {
                        scatter::<S, false>(simd, output, targets, products, layer.filters);
                    } else {
                        scatter::<S, true>(simd, output, targets, products, layer.filters);
                    }
                }
            }
        }
    }
}

/// The stream and the pixels that a change of level reads, and those that it writes.
pub(super) fn ends(
    levels: &mut [Level],
    coarse: usize,
    down: bool,
    images: usize,
) -> [(&mut Plane, &[super::fold::Parts]); 2] {
    let [.., fine, Level { layout, stream, links }] = &mut levels[..=coarse] else {
        unreachable!("the first level has none above it");
    };
    let pixels = images * layout.height * layout.width;
    let (fine, coarse) = ((&mut fine.stream, &links[0][..pixels]), (stream, &links[1][..pixels]));
    if down { [fine, coarse] } else { [coarse, fine] }
}

#[inline(always)]
fn mix<S: Simd>(
    simd: S,
    layer: &Pointwise,
    hidden: &Hidden,
    stream: &mut Plane,
    mut pixels: Range<usize>,
) {
    let Plane { values, across, .. } = &hidden.plane;
    while !pixels.is_empty() {
        let (at, room) = hidden.ring.place(pixels.start);
        let count = pixels.len().min(room).min(PIXELS);
        let outputs = &mut stream.values[pixels.start * stream.across..];
        layer.multiply(simd, &values[at * across..][..count * across], outputs, Write::Add);
        pixels.start += count;
    }
}
