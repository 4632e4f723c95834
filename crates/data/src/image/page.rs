//! One image in memory.

use super::sample::{self, Scale};
use super::view::View;
use crate::scalar::{Kind, with_type};
use crate::{Error, Problem, Shape};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::{Range, RangeInclusive};

/// One image, with its samples in the type, order and orientation that its file gave them.
#[derive(Clone, PartialEq, Eq)]
pub struct Page {
    layout: Layout,
    view: View,
    /// The samples, in this machine's byte order. Whole words align any type of them.
    words: Vec<u64>,
}

/// How a page's samples lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) shape: Shape,
    /// Samples of a pixel after its colours, such as alpha.
    pub(super) extras: usize,
    pub(super) kind: Kind,
    /// Bits in use in a sample, which only an unsigned one may have to spare.
    pub(super) bits: u8,
    pub(super) arrangement: Arrangement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrangement {
    /// Pixel after pixel.
    Interleaved,
    /// Channel after channel.
    Planar,
}

impl Layout {
    /// Interleaved colours, which use all their bits.
    pub(super) fn new(shape: Shape, kind: Kind) -> Self {
        Self { shape, extras: 0, kind, bits: kind.bits(), arrangement: Arrangement::Interleaved }
    }

    pub(super) fn per_pixel(self) -> usize {
        self.shape.channels + self.extras
    }

    pub(super) fn samples(self) -> usize {
        Shape { channels: self.per_pixel(), ..self.shape }.values()
    }

    /// Samples from one pixel to the next.
    pub(super) fn step(self) -> usize {
        match self.arrangement {
            Arrangement::Interleaved => self.per_pixel(),
            Arrangement::Planar => 1,
        }
    }

    pub(super) fn planes(self) -> usize {
        self.per_pixel() / self.step()
    }

    /// Bytes in a row of a plane, in memory.
    pub(super) fn row_bytes(self) -> usize {
        self.shape.width * self.step() * self.kind.size()
    }

    /// The index of a sample.
    pub(super) fn at(self, channel: usize, y: usize, x: usize) -> usize {
        let Shape { height, width, .. } = self.shape;
        match self.arrangement {
            Arrangement::Interleaved => (y * width + x) * self.per_pixel() + channel,
            Arrangement::Planar => (channel * height + y) * width + x,
        }
    }

    /// Where up to `len` colour samples of a row lie, and how many the row has room for.
    fn run(self, channel: usize, y: usize, x: usize, len: usize) -> Option<(Range<usize>, usize)> {
        let len = len.min(self.shape.width.saturating_sub(x));
        (channel < self.shape.channels && y < self.shape.height && len > 0)
            .then(|| (self.at(channel, y, x)..self.at(channel, y, x + len - 1) + 1, len))
    }
}

impl Page {
    /// A page of floats, given channel after channel.
    pub fn from_floats(shape: Shape, planar: &[f32]) -> Result<Self, Error> {
        Self::from_planes(shape, Kind::F32, cast_slice(planar))
    }

    /// A page of 8-bit samples, given channel after channel.
    pub fn from_bytes(shape: Shape, planar: &[u8]) -> Result<Self, Error> {
        Self::from_planes(shape, Kind::U8, planar)
    }

    fn from_planes(shape: Shape, kind: Kind, bytes: &[u8]) -> Result<Self, Error> {
        let values = bytes.len() / kind.size();
        if values == 0 || values != shape.values() {
            return Err(Error::PageSize { values, shape });
        }
        let layout = Layout { arrangement: Arrangement::Planar, ..Layout::new(shape, kind) };
        let words = vec![0; bytes.len().div_ceil(8)];
        let mut page = Self { layout, view: View::default(), words };
        page.bytes_mut().copy_from_slice(bytes);
        Ok(page)
    }

    /// A page of zeros, for a layout that its file's allowance has passed.
    pub(super) fn blank(layout: Layout, view: View) -> Result<Self, Problem> {
        let bytes = layout.samples().saturating_mul(layout.kind.size());
        // `vec!` gets untouched memory, which costs nothing until it is filled, but aborts if refused.
        Vec::<u8>::new().try_reserve_exact(bytes).map_err(|_| {
            Problem::Format(format!("there is not enough memory for a page of {bytes} bytes"))
        })?;
        Ok(Self { layout, view, words: vec![0; bytes.div_ceil(8)] })
    }

    /// The size as stored. Its channels are the colours: alpha and any other extra samples are
    /// carried along, out of reach.
    pub fn shape(&self) -> Shape {
        self.layout.shape
    }

    /// What whole-number samples can hold, such as 0 to 255. `None` for floats.
    pub fn depth_range(&self) -> Option<RangeInclusive<f64>> {
        let (low, high) = self.layout.kind.bounds(self.layout.bits);
        (!self.layout.kind.is_float()).then_some(low..=high)
    }

    /// The least and the greatest finite colour sample, if there is one.
    pub fn value_range(&self) -> Option<RangeInclusive<f64>> {
        let Layout { shape, kind, arrangement, extras, .. } = self.layout;
        let (len, step, used) = if arrangement == Arrangement::Interleaved && extras > 0 {
            (self.layout.samples(), self.layout.step(), shape.channels)
        } else {
            (shape.values(), 1, 1)
        };
        with_type!(kind, T => sample::range::<T>(&cast_slice(&self.words)[..len], step, used))
            .map(|(low, high)| low..=high)
    }

    /// Fills `out` with `(sample - offset) / unit` along row `y`, from column `x`. The arithmetic
    /// is in `f64`. A sample that is not finite gives NaN. What lies off the page is left as it is.
    pub fn read(&self, channel: usize, y: usize, x: usize, scale: Scale, out: &mut [f32]) {
        let Some((place, len)) = self.layout.run(channel, y, x, out.len()) else { return };
        let (step, out) = (self.layout.step(), &mut out[..len]);
        with_type!(self.layout.kind, T => {
            sample::read::<T>(&cast_slice(&self.words)[place], step, scale, out)
        });
    }

    /// The inverse of [`read`](Self::read), rounded and clamped to what a sample can hold.
    /// A sample stays as it is if it is not finite, or if its value is NaN or just what `read`
    /// gives. Values that lie off the page are ignored.
    pub fn write(&mut self, channel: usize, y: usize, x: usize, scale: Scale, values: &[f32]) {
        let Some((place, len)) = self.layout.run(channel, y, x, values.len()) else { return };
        let (step, bounds) = (self.layout.step(), self.layout.kind.bounds(self.layout.bits));
        with_type!(self.layout.kind, T => {
            let samples = &mut cast_slice_mut(&mut self.words)[place];
            sample::write::<T>(samples, step, scale, bounds, &values[..len])
        });
    }

    pub(super) fn layout(&self) -> Layout {
        self.layout
    }

    pub(super) fn view(&self) -> View {
        self.view
    }

    /// The same bytes under another layout of the same length, shown as they are.
    pub(super) fn relabelled(self, layout: Layout) -> Self {
        Self { layout, view: View::default(), words: self.words }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.layout.samples() * self.layout.kind.size()]
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.layout.samples() * self.layout.kind.size()]
    }
}

impl std::fmt::Debug for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { layout, view, .. } = self;
        f.debug_struct("Page").field("layout", layout).field("view", view).finish_non_exhaustive()
    }
}
