//! Planar floats, and the geometry that training and applying share.

use limpid_data::Shape;
use limpid_kernels::Isa;
use limpid_kernels::vector::add_scaled;

/// Values by channel, row and column.
#[derive(Clone, Debug)]
pub(crate) struct Raster {
    pub shape: Shape,
    pub values: Vec<f32>,
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub top: usize,
    pub left: usize,
    pub height: usize,
    pub width: usize,
}

impl Area {
    pub(crate) fn whole(Shape { height, width, .. }: Shape) -> Self {
        Self { top: 0, left: 0, height, width }
    }

    /// At most `most` areas, spread over an image. They are `side` long or less, and cover it if
    /// `most` allows.
    pub(crate) fn spread(image: Shape, side: usize, most: usize) -> Vec<Self> {
        let (down, across) = (image.height.div_ceil(side), image.width.div_ceil(side));
        let cut = |len: usize, parts: usize, part: usize| len * part / parts;
        let area = |index: usize| {
            let (row, column) = (index / across, index % across);
            let (top, left) = (cut(image.height, down, row), cut(image.width, across, column));
            let height = cut(image.height, down, row + 1) - top;
            Self { top, left, height, width: cut(image.width, across, column + 1) - left }
        };
        scattered(down * across, most).map(area).collect()
    }
}

/// At most `most` indices below `count`, one from each equal run. The golden ratio places each
/// within its run, so that they do not line up in one column of a grid.
pub(crate) fn scattered(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let runs = count.min(most);
    (0..runs).map(move |run| {
        let (start, end) = (run * count / runs, (run + 1) * count / runs);
        start + ((0.5 + run as f64 * 0.618_034).fract() * (end - start) as f64) as usize
    })
}

/// One of the eight ways to lay a picture down. The first four keep its size, and each of them
/// undoes itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn(pub u8);

impl Turn {
    /// Turns each plane of `values`, which must be square for the last four turns.
    pub(crate) fn apply(self, values: &mut [f32], height: usize, width: usize) {
        for plane in values.chunks_exact_mut(height * width) {
            if self.0 & 1 != 0 {
                plane.reverse();
            }
            if self.0 & 2 != 0 {
                plane.chunks_exact_mut(width).for_each(<[f32]>::reverse);
            }
            if self.0 & 4 != 0 {
                for y in 0..height {
                    (0..y).for_each(|x| plane.swap(y * width + x, x * width + y));
                }
            }
        }
    }
}

/// Where index `at` lands when a line of `len` is continued by its mirror images. The end is not
/// repeated, which would pair a noisy pixel with its copy.
pub(crate) fn mirror(at: isize, len: usize) -> usize {
    if (0..len as isize).contains(&at) {
        return at as usize;
    }
    let at = at.rem_euclid((2 * len as isize - 2).max(1)) as usize;
    if at < len { at } else { 2 * len - 2 - at }
}

/// Puts the value before in place of each that is not finite.
pub(crate) fn fill_gaps(values: &mut [f32]) {
    if !values.iter().fold(true, |all, value| all & value.is_finite()) {
        let mut last = 0.0;
        for value in values {
            last = if value.is_finite() { *value } else { last };
            *value = last;
        }
    }
}

impl Raster {
    pub(crate) fn planes(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.shape.height * self.shape.width)
    }

    pub(crate) fn planes_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.shape.height * self.shape.width)
    }

    /// Its one channel, three times.
    pub(crate) fn in_colour(&self) -> Self {
        Self { shape: Shape { channels: 3, ..self.shape }, values: self.values.repeat(3) }
    }

    /// The mean of its channels.
    pub(crate) fn in_grey(&self) -> Self {
        let shape = Shape { channels: 1, ..self.shape };
        let (mut values, share) = (vec![0.0; shape.values()], 1.0 / self.shape.channels as f32);
        self.planes().for_each(|plane| add_scaled(Isa::best(), &mut values, share, plane));
        Self { shape, values }
    }

    /// Copies `area` of each channel to `out`, mirrored where it leaves the raster.
    pub(crate) fn cut(&self, area: Area, out: &mut [f32]) {
        let Shape { height, width, .. } = self.shape;
        let inside = area.width.min(width - area.left);
        for (plane, out) in self.planes().zip(out.chunks_exact_mut(area.height * area.width)) {
            for (y, out) in (area.top..).zip(out.chunks_exact_mut(area.width)) {
                let row = &plane[mirror(y as isize, height) * width..][..width];
                out[..inside].copy_from_slice(&row[area.left..][..inside]);
                for (x, out) in out.iter_mut().enumerate().skip(inside) {
                    *out = row[mirror((area.left + x) as isize, width)];
                }
            }
        }
    }

    /// [`cut`](Self::cut) as a raster.
    pub(crate) fn cropped(&self, area: Area) -> Self {
        let shape = Shape { height: area.height, width: area.width, ..self.shape };
        let mut values = vec![0.0; shape.values()];
        self.cut(area, &mut values);
        Self { shape, values }
    }

    /// Like [`cut`](Self::cut), with `step` pixels of the raster to each of `out`. Nothing is
    /// blurred first: the point of shrinking is to sharpen.
    pub(crate) fn cut_shrunk(&self, area: Area, step: f32, out: &mut [f32]) {
        let Shape { height, width, .. } = self.shape;
        let taps = |start: usize, index: usize, len: usize| {
            let at = start as f32 + (index as f32 + 0.5) * step - 0.5;
            let first = at.floor() as isize - 1;
            ([0, 1, 2, 3].map(|tap| mirror(first + tap, len)), cubic(at - at.floor()))
        };
        let columns: Vec<_> = (0..area.width).map(|x| taps(area.left, x, width)).collect();
        let places = columns.iter().flat_map(|(places, _)| places);
        let (first, last) = places.fold((width, 0), |(low, high), &x| (low.min(x), high.max(x)));
        let mut line = vec![0.0; last + 1 - first];
        for (plane, out) in self.planes().zip(out.chunks_exact_mut(area.height * area.width)) {
            for (y, out) in out.chunks_exact_mut(area.width).enumerate() {
                let (rows, weights) = taps(area.top, y, height);
                line.fill(0.0);
                for (row, weight) in rows.into_iter().zip(weights) {
                    let row = &plane[row * width..][first..=last];
                    add_scaled(Isa::best(), &mut line, weight, row);
                }
                for (out, (places, weights)) in out.iter_mut().zip(&columns) {
                    *out = (0..4).map(|tap| line[places[tap] - first] * weights[tap]).sum();
                }
            }
        }
    }
}

/// Keys's cubic weights with `a = -0.75`, for a point `t` past the second of four pixels.
fn cubic(t: f32) -> [f32; 4] {
    let near = |x: f32| (1.25 * x - 2.25) * x * x + 1.0;
    let far = |x: f32| -0.75 * (((x - 5.0) * x + 8.0) * x - 4.0);
    [far(1.0 + t), near(t), near(1.0 - t), far(2.0 - t)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn areas_cover_every_pixel_once() {
        for (height, width, count) in [(64, 64, 4), (65, 64, 6), (20, 20, 1)] {
            let areas = Area::spread(Shape { channels: 1, height, width }, 32, usize::MAX);
            assert_eq!(areas.len(), count);
            for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
                let holds = |area: &&Area| {
                    (area.top..area.top + area.height).contains(&y)
                        && (area.left..area.left + area.width).contains(&x)
                };
                assert_eq!(areas.iter().filter(holds).count(), 1);
            }
        }
    }

    #[test]
    fn shrinking_a_ramp_steepens_it() {
        let shape = Shape { channels: 1, height: 20, width: 20 };
        let ramp = Raster { shape, values: (0..400).map(|at| (at % 20) as f32).collect() };
        let mut out = [0.0; 3];
        ramp.cut_shrunk(Area { top: 0, left: 4, height: 1, width: 3 }, 2.0, &mut out);
        assert_eq!(out, [4.5, 6.5, 8.5]);
    }
}
