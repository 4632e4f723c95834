//! How a matrix product is cut into blocks.

use std::fmt;

/// Enough blocks to occupy a large GPU. It is fixed, so that tiles depend on the shape alone.
const WANTED_BLOCKS: usize = 128;

/// The part of a product that one block makes. It prints as product.cu's `Tile`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub rows: usize,
    pub columns: usize,
    /// The terms that it takes at a time.
    pub depth: usize,
}

impl Tile {
    pub(super) const THREADS: usize = 256;

    /// For `copies` products of `rows` by `columns`, each a sum of `depth` terms.
    pub(super) fn new(rows: usize, columns: usize, depth: usize, copies: usize) -> Self {
        let mut tile =
            Self { rows: 256, columns: columns.next_power_of_two().clamp(4, 64), depth: 0 };
        while tile.area() > 8192
            || tile.rows > 16
                && rows.next_multiple_of(tile.rows) > rows * 9 / 8
                && tile.area() > 256
        {
            tile.rows /= 2;
        }
        // A smaller tile leaves more of a block's threads to share the depth, which must be there.
        let few = |tile: Self| {
            tile.blocks(rows, columns).iter().product::<usize>() * copies < WANTED_BLOCKS
        };
        while few(tile) && tile.area() > 256 && 4 * tile.groups() <= depth {
            *if tile.rows >= tile.columns { &mut tile.rows } else { &mut tile.columns } /= 2;
        }
        let most = (4096 / tile.rows.max(tile.columns)).min(128);
        Self { depth: depth.next_power_of_two().clamp(tile.groups().max(16), most), ..tile }
    }

    pub(super) fn blocks(self, rows: usize, columns: usize) -> [usize; 3] {
        [rows.div_ceil(self.rows), columns.div_ceil(self.columns), 1]
    }

    fn area(self) -> usize {
        self.rows * self.columns
    }

    /// The squares of 4 x 4 that a thread sums.
    fn squares(self) -> usize {
        if self.area() >= 2048 { 2 } else { 1 }
    }

    fn groups(self) -> usize {
        Self::THREADS * 16 * self.squares() / self.area()
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tile<{}, {}, {}, {}>", self.rows, self.columns, self.squares(), self.depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_gets_a_tile_that_fits_a_block() {
        let sizes = [1, 3, 8, 10, 17, 33, 100, 289, 1000, 1 << 20];
        for (rows, columns, depth) in sizes.iter().flat_map(|&rows| {
            sizes.iter().flat_map(move |&columns| sizes.map(|depth| (rows, columns, depth)))
        }) {
            let tile = Tile::new(rows, columns, depth, 1);
            assert!(
                tile.groups() >= 1 && tile.depth.is_multiple_of(tile.groups().max(16)),
                "{tile}"
            );
            assert!(tile.rows >= 8 * tile.squares() && tile.columns >= 4, "{tile}");
            assert!(4 * tile.depth * (tile.rows + tile.columns + 8) <= 48 << 10, "{tile}");
        }
    }
}
