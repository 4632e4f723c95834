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

/// A block's hidden features. Each real pixel has a 1 after its channels, which makes a 1x1's bias
/// part of its product, and keeps it off the border.
///
/// It may hold only a few rows of tiles, and use them in turn, so as to stay in cache.
#[derive(Debug)]
pub(super) struct Hidden {
    pub plane: Plane,
    pub ring: Ring,
}

/// From the `first` real pixel on, places repeat after `period` pixels.
#[derive(Debug)]
pub(super) struct Ring {
    first: usize,
    period: usize,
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

    /// Hidden features for every pixel.
    pub(super) fn hidden(&self, channels: usize) -> Hidden {
        let mut plane = self.plane_with(padded(channels), padded(channels) + LANES);
        for [image, y, x] in self.pixels(self.images) {
            plane.values[self.at(image, y, x) * plane.across + plane.channels] = 1.0;
        }
        Hidden { plane, ring: Ring { first: self.at(0, 0, 0), period: usize::MAX } }
    }

    /// Hidden features for a chunk of up to `most` tiles, and the row of tiles above it.
    pub(super) fn passing_hidden(&self, channels: usize, most: usize) -> Hidden {
        let rows = TILE * (most.div_ceil(self.width.div_ceil(TILE)) + 2);
        if self.images > 1 || rows >= self.height {
            return self.hidden(channels);
        }
        let mut hidden = Self::new(1, rows, self.width).hidden(channels);
        hidden.ring.period = rows * self.pitch;
        hidden
    }

    fn plane_with(&self, channels: usize, across: usize) -> Plane {
        Plane { values: zeros(self.at(self.images, 0, 0) * across), channels, across }
    }
}

impl Ring {
    /// Where it holds the layout's pixel `at`, and how many pixels follow on from there.
    #[inline(always)]
    pub(super) fn place(&self, at: usize) -> (usize, usize) {
        let offset = (at - self.first) % self.period;
        (self.first + offset, self.period - offset)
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
