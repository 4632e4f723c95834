//! A wide sum tree, walked one level at a time for a whole batch.
//!
//! Every sum is recomputed from its children, never adjusted by a difference. The tree is
//! therefore a function of the present weights alone: it cannot drift, and rebuilding it from
//! saved weights gives the same bits. Callers check weights and indices.

use alloc::vec::Vec;
use core::iter::{repeat, successors};

use crate::cache::prefetch;
use crate::error::{Error, make_room};
use crate::node::{Node, Starts, WIDTH};

#[derive(Clone, Debug, Default)]
pub(crate) struct SumTree {
    len: usize,
    /// The weights, padded with zeros. Their starts are worked out on each visit, because
    /// storing them would double the memory that a draw and an update touch.
    leaves: Vec<Node>,
    /// From the leaves' parents upwards. Those past `height` are empty, and only hold memory.
    levels: Vec<Level>,
    /// The levels in use; none while one leaf holds everything.
    height: usize,
    total: f64,
}

#[derive(Clone, Debug, Default)]
struct Level {
    sums: Vec<Node>,
    starts: Vec<Starts>,
}

impl SumTree {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn total(&self) -> f64 {
        self.total
    }

    /// The weight of an item; zero past the end.
    #[inline]
    pub(crate) fn weight(&self, index: usize) -> f64 {
        self.leaves.get(index / WIDTH).map_or(0.0, |leaf| leaf.0[index % WIDTH])
    }

    /// Writes a weight. The sums are stale until `refresh` or `refresh_all`.
    #[inline]
    pub(crate) fn write(&mut self, index: usize, weight: f64) {
        self.leaves[index / WIDTH].0[index % WIDTH] = weight;
    }

    /// Grows to `len` items, the new ones of weight zero. The sums are stale until a refresh.
    pub(crate) fn grow(&mut self, len: usize) -> Result<(), Error> {
        self.reserve(len)?;
        let old_height = self.height;
        self.reshape(len);
        if self.height > old_height {
            self.levels[old_height].sums[0].0[0] = self.total;
        }
        Ok(())
    }

    /// Drops the last item, whose weight must be zero, and gives back memory that is mostly idle.
    pub(crate) fn pop(&mut self) {
        self.reshape(self.len - 1);
        if self.leaves.capacity() > 5 * self.leaves.len() / 2 + WIDTH {
            self.leaves.shrink_to_fit();
            for level in &mut self.levels {
                level.sums.shrink_to_fit();
                level.starts.shrink_to_fit();
            }
        }
    }

    pub(crate) fn reserve(&mut self, len: usize) -> Result<(), Error> {
        make_room(&mut self.leaves, len.div_ceil(WIDTH))?;
        for (height, nodes) in level_sizes(len).enumerate() {
            if height == self.levels.len() {
                self.levels.push(Level::default());
            }
            make_room(&mut self.levels[height].sums, nodes)?;
            make_room(&mut self.levels[height].starts, nodes)?;
        }
        Ok(())
    }

    fn reshape(&mut self, len: usize) {
        self.len = len;
        self.leaves.resize(len.div_ceil(WIDTH), Node::default());
        self.height = level_sizes(len).count();
        for (level, nodes) in self.levels.iter_mut().zip(level_sizes(len).chain(repeat(0))) {
            level.sums.resize(nodes, Node::default());
            level.starts.resize(nodes, Starts::default());
        }
    }

    /// Recomputes the sums above these items.
    #[inline]
    pub(crate) fn refresh(&mut self, indices: &[usize]) {
        for height in 0..=self.height {
            let nodes = self.nodes(height).len();
            // Near the root a batch has more items than the level has nodes.
            if nodes <= indices.len() {
                self.resum(height, 0..nodes);
            } else {
                let shift = WIDTH.ilog2() as usize * (height + 1);
                self.resum(height, indices.iter().map(|index| index >> shift));
            }
        }
    }

    pub(crate) fn refresh_all(&mut self) {
        for height in 0..=self.height {
            self.resum(height, 0..self.nodes(height).len());
        }
    }

    /// The nodes at a height, the leaves being at 0.
    #[inline]
    fn nodes(&self, height: usize) -> &[Node] {
        height.checked_sub(1).map_or(&self.leaves, |level| &self.levels[level].sums)
    }

    /// Lays out some nodes of one height and hands their totals to their parents.
    #[inline]
    fn resum(&mut self, height: usize, nodes: impl Iterator<Item = usize>) {
        let (below, above) = self.levels[..self.height].split_at_mut(height);
        let mut root = [Node([self.total; WIDTH])];
        let parents = above.first_mut().map_or(&mut root[..], |level| &mut level.sums);
        let mut hand_up = |node: usize, total| parents[node / WIDTH].0[node % WIDTH] = total;
        match below.last_mut() {
            None => {
                let leaves = &self.leaves[..];
                nodes.for_each(|node| hand_up(node, leaves[node].lay_out().1));
            }
            Some(level) => {
                let (sums, starts) = (&level.sums[..], &mut level.starts[..]);
                for node in nodes {
                    let total;
                    (starts[node], total) = sums[node].lay_out();
                    hand_up(node, total);
                }
            }
        }
        self.total = root[0].0[0];
    }

    /// Multiplies every weight by `factor`, visiting only the subtrees that hold any weight.
    pub(crate) fn scale(&mut self, factor: f64) {
        if self.total > 0.0 {
            self.scale_below(self.height, 0, factor);
        }
    }

    fn scale_below(&mut self, height: usize, node: usize, factor: f64) {
        if height == 0 {
            self.leaves[node].0.iter_mut().for_each(|weight| *weight *= factor);
        } else {
            for child in 0..WIDTH {
                if self.nodes(height)[node].0[child] > 0.0 {
                    self.scale_below(height - 1, node * WIDTH + child, factor);
                }
            }
        }
        self.resum(height, node..node + 1);
    }

    /// Finds the item that covers each point of `[0, total)`, using the points up.
    ///
    /// The walks are independent, so taking them level by level overlaps their cache misses.
    #[inline]
    pub(crate) fn find(&self, points: &mut [f64], found: &mut [usize]) {
        found.fill(0);
        for level in self.levels[..self.height].iter().rev() {
            let starts = &level.starts[..];
            prefetch(starts, found, |starts| starts.0[0]);
            for (node, point) in found.iter_mut().zip(&mut *points) {
                let (child, rest) = starts.get(*node).map_or((0, 0.0), |s| s.locate(*point));
                (*node, *point) = (*node * WIDTH + child, rest);
            }
        }
        prefetch(&self.leaves, found, |leaf| leaf.0[0]);
        for (node, point) in found.iter_mut().zip(points) {
            let child = self.leaves.get(*node).map_or(0, |leaf| leaf.lay_out().0.locate(*point).0);
            *node = *node * WIDTH + child;
            if self.weight(*node) == 0.0 {
                *node = self.last_weighted_before(*node);
            }
        }
    }

    /// About once in 1e15 draws, rounding carries a point past the last weight of its subtree.
    #[cold]
    fn last_weighted_before(&self, index: usize) -> usize {
        (0..index.min(self.len)).rfind(|&index| self.weight(index) > 0.0).unwrap_or(0)
    }
}

/// The number of nodes in each level above the leaves of `len` items.
fn level_sizes(len: usize) -> impl Iterator<Item = usize> {
    let above = |&nodes: &usize| (nodes > 1).then(|| nodes.div_ceil(WIDTH));
    successors(above(&len.div_ceil(WIDTH)), above)
}
