//! Cutting a picture into tiles whose results join without a seam.

use crate::raster::Area;
use limpid_data::Shape;
use limpid_models::Reach;

/// What the network reads, and the part of its output that equals the whole picture's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub read: Area,
    pub kept: Area,
}

/// Tiles of one size, about `side` long at most, over the picture padded to whole periods.
pub(super) fn tiles(picture: Shape, reach: Reach, side: usize) -> Vec<Tile> {
    let (rows, columns) = (spans(picture.height, reach, side), spans(picture.width, reach, side));
    let area =
        |[top, height]: [usize; 2], [left, width]: [usize; 2]| Area { top, left, height, width };
    let tile = |row: &[[usize; 2]; 2], column: &[[usize; 2]; 2]| Tile {
        read: area(row[0], column[0]),
        kept: area(row[1], column[1]),
    };
    rows.iter().flat_map(|row| columns.iter().map(move |column| tile(row, column))).collect()
}

/// Along one axis, the start and length of what each tile reads, and of what it keeps.
fn spans(len: usize, Reach { margin, period }: Reach, side: usize) -> Vec<[[usize; 2]; 2]> {
    let padded = len.next_multiple_of(period);
    let inner = padded.saturating_sub(2 * margin);
    let count = inner.div_ceil(side.saturating_sub(2 * margin).max(2 * margin).max(period));
    if count < 2 {
        return vec![[[0, padded], [0, len]]];
    }
    let stride = inner.div_ceil(count).next_multiple_of(period);
    let count = inner.div_ceil(stride);
    let cut = |index: usize| match index {
        0 => 0,
        _ if index == count => len,
        _ => (margin + index * stride).min(len),
    };
    let span = |index: usize| {
        let start = (index * stride).min(inner - stride);
        [[start, stride + 2 * margin], [cut(index), cut(index + 1) - cut(index)]]
    };
    (0..count).map(span).collect()
}
