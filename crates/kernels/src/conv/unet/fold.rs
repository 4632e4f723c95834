//! Moving pixels between planes, rows and images, folded or not.

use super::plane::{Layout, Plane};
use crate::Shape;
use crate::lanes::{LANES, V, load, store};
use fearless_simd::prelude::*;
use std::num::NonZeroUsize;

/// For a pixel of a coarse level, the pixels of one plane that make up its row: itself, or the
/// four that fold into it. `None` lies past an odd side, and pixel 0 is always border.
pub(super) type Parts = [Option<NonZeroUsize>; 4];

/// The parts of each pixel of `coarse`, there and in the `fine` level above.
pub(super) fn links(fine: &Layout, coarse: &Layout, images: usize) -> [Vec<Parts>; 2] {
    let link = |[image, y, x]: [usize; 3]| {
        let part = |i: usize| {
            let (y, x) = (2 * y + i / 2, 2 * x + i % 2);
            (y < fine.height && x < fine.width)
                .then(|| fine.at(image, y, x))
                .and_then(NonZeroUsize::new)
        };
        (std::array::from_fn(part), [NonZeroUsize::new(coarse.at(image, y, x)), None, None, None])
    };
    let (fine, coarse) = coarse.pixels(images).map(link).unzip();
    [fine, coarse]
}

/// Copies `len` values for each of `pixels` into rows that are `across` apart.
#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    plane: &Plane,
    pixels: &[Parts],
    rows: &mut [f32],
    len: usize,
    across: usize,
) {
    for (parts, row) in pixels.iter().zip(rows.chunks_exact_mut(across)) {
        for (part, values) in parts.iter().zip(row[..len].chunks_exact_mut(plane.channels)) {
            let pixel = part.map(|at| plane.pixel(at.get()));
            for at in (0..plane.channels).step_by(LANES) {
                let value = match pixel {
                    Some(pixel) => load(simd, pixel, at),
                    None => V::splat(simd, 0.0),
                };
                store(values, at, value);
            }
        }
    }
}

/// The reverse of [`gather`], from rows of `len`. It adds to the plane or replaces its values.
#[inline(always)]
pub(super) fn scatter<S: Simd, const ADD: bool>(
    simd: S,
    plane: &mut Plane,
    pixels: &[Parts],
    rows: &[f32],
    len: usize,
) {
    for (parts, row) in pixels.iter().zip(rows.chunks_exact(len)) {
        for (part, values) in parts.iter().zip(row.chunks_exact(plane.channels)) {
            let Some(at) = *part else { continue };
            let pixel = plane.pixel_mut(at.get());
            for at in (0..values.len()).step_by(LANES) {
                let value = load(simd, values, at);
                store(pixel, at, if ADD { value + load(simd, pixel, at) } else { value });
            }
        }
    }
}

/// Folds planar `images` into the first level.
pub(super) fn fold_images(shape: Shape, images: &[f32], layout: &Layout, plane: &mut Plane) {
    let (across, values) = (plane.across, &mut plane.values[..]);
    for (row, pixels) in images.chunks_exact(shape.width).enumerate() {
        let start = row_start(shape, layout, across, row);
        for (x, &value) in pixels.iter().enumerate() {
            values[start + x / 2 * across + x % 2 * shape.channels] = value;
        }
    }
}

/// Adds the unfolded `plane` to planar `images`.
pub(super) fn unfold_onto(shape: Shape, images: &mut [f32], layout: &Layout, plane: &Plane) {
    let (across, values) = (plane.across, &plane.values[..]);
    for (row, pixels) in images.chunks_exact_mut(shape.width).enumerate() {
        let start = row_start(shape, layout, across, row);
        for (x, value) in pixels.iter_mut().enumerate() {
            *value += values[start + x / 2 * across + x % 2 * shape.channels];
        }
    }
}

/// Where a row of planar images starts in their folded plane.
fn row_start(shape: Shape, layout: &Layout, across: usize, row: usize) -> usize {
    let (plane, y) = (row / shape.height, row % shape.height);
    layout.at(plane / shape.channels, y / 2, 0) * across
        + y % 2 * 2 * shape.channels
        + plane % shape.channels
}
