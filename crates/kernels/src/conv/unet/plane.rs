//! Where the pixels of one level lie.

use crate::conv::transform::TILE;
use crate::lanes::{Buffer, LANES, padded, zeros};

/// The images of a pass, one below the other, padded to whole tiles. Neighbouring rows and images
/// share one border of zeros, so the whole is a single matrix with a row for each pixel.
#[derive(Debug)]
pub(super) struct Layout {
    pub height: usize,
    pub width: usize,
    /// Pixels from row to row.
    pub pitch: usize,
    images: usize,
    tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    /// Its first pixel.
    pub at: usize,
    /// How much of it lies in the image.
    pub rows: usize,
    pub columns: usize,
}

/// Channels for each pixel of a [`Layout`].
#[derive(Debug)]
pub(super) struct Plane {
    pub values: Buffer,
    /// Padded channels.
    pub channels: usize,
    /// Floats from pixel to pixel.
    pub across: usize,
}

impl Layout {
    pub(super) fn new(images: usize, height: usize, width: usize) -> Self {
        let pitch = width.next_multiple_of(TILE) + 1;
        let mut layout = Self { height, width, pitch, images, tiles: Vec::new() };
        for image in 0..images {
            for y in (0..height).step_by(TILE) {
                for x in (0..width).step_by(TILE) {
                    let (rows, columns) = (TILE.min(height - y), TILE.min(width - x));
                    layout.tiles.push(Tile { at: layout.at(image, y, x), rows, columns });
                }
            }
        }
        layout
    }

    #[inline(always)]
    pub(super) fn at(&self, image: usize, y: usize, x: usize) -> usize {
        (image * (self.height.next_multiple_of(TILE) + 1) + y + 1) * self.pitch + x + 1
    }

    /// The first pixel of the window around `tile`.
    #[inline(always)]
    pub(super) fn window(&self, tile: Tile) -> usize {
        tile.at - self.pitch - 1
    }

    /// One past the last pixel of the first `images`.
    pub(super) fn end(&self, images: usize) -> usize {
        self.at(images - 1, self.height - 1, self.width)
    }

    /// The tiles of the first `images`, in nearly equal chunks of at most `most`.
    pub(super) fn chunks(&self, images: usize, most: usize) -> std::slice::Chunks<'_, Tile> {
        let tiles = &self.tiles[..self.tiles.len() / self.images * images];
        tiles.chunks(tiles.len().div_ceil(tiles.len().div_ceil(most)))
    }

    /// The most chunks that [`chunks`](Self::chunks) can give.
    pub(super) fn most_chunks(&self, most: usize) -> usize {
        self.tiles.len().div_ceil(most)
    }

    /// The image, row and column of each pixel of the first `images`.
    pub(super) fn pixels(&self, images: usize) -> impl Iterator<Item = [usize; 3]> + use<> {
        let (height, width) = (self.height, self.width);
        (0..images * height)
            .flat_map(move |row| (0..width).map(move |x| [row / height, row % height, x]))
    }

    pub(super) fn plane(&self, channels: usize) -> Plane {
        self.plane_with(padded(channels), padded(channels))
    }

    /// A plane with a 1 after the channels of each real pixel. That makes a 1x1's bias part of
    /// its product, and keeps it off the border.
    pub(super) fn plane_with_ones(&self, channels: usize) -> Plane {
        let mut plane = self.plane_with(padded(channels), padded(channels) + LANES);
        for [image, y, x] in self.pixels(self.images) {
            plane.values[self.at(image, y, x) * plane.across + plane.channels] = 1.0;
        }
        plane
    }

    fn plane_with(&self, channels: usize, across: usize) -> Plane {
        Plane { values: zeros(self.at(self.images, 0, 0) * across), channels, across }
    }
}

impl Plane {
    #[inline(always)]
    pub(super) fn pixel(&self, at: usize) -> &[f32] {
        &self.values[at * self.across..][..self.channels]
    }

    #[inline(always)]
    pub(super) fn pixel_mut(&mut self, at: usize) -> &mut [f32] {
        &mut self.values[at * self.across..][..self.channels]
    }
}
