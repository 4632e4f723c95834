//! A page as a viewer shows it.

use super::page::{Layout, Page};
use crate::Shape;
use crate::scalar::{Kind, with_type};
use bytemuck::{cast_slice, cast_slice_mut};
use std::borrow::Cow;

/// What a viewer does to a page before it shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct View {
    /// Shown rows are stored columns.
    transposed: bool,
    /// Stored rows are read from the right.
    mirrored: bool,
    /// Stored columns are read from the bottom.
    flipped: bool,
    /// Zero is white.
    pub(super) negative: bool,
}

impl View {
    /// The view for an orientation tag of EXIF or TIFF. Viewers ignore values outside 1 to 8.
    pub(super) fn oriented(orientation: u64) -> Self {
        Self {
            transposed: matches!(orientation, 5..=8),
            mirrored: matches!(orientation, 2 | 3 | 7 | 8),
            flipped: matches!(orientation, 3 | 4 | 6 | 7),
            negative: false,
        }
    }
}

impl Page {
    /// The page as a viewer shows it: turned by its orientation tag, and with black at zero.
    /// Use it to compare pages of different files; it cannot go back into this one.
    pub fn displayed(&self) -> Cow<'_, Self> {
        let (view, stored) = (self.view(), self.layout());
        if view == View::default() {
            return Cow::Borrowed(self);
        }
        let Shape { channels, height, width } = stored.shape;
        let turned = Shape { channels, height: width, width: height };
        let layout = if view.transposed { Layout { shape: turned, ..stored } } else { stored };
        let mut shown = self.clone().relabelled(layout);
        with_type!(stored.kind, T => {
            turn::<T>(cast_slice(self.bytes()), stored, view, cast_slice_mut(shown.bytes_mut()), layout)
        });
        if view.negative {
            let white = (u64::MAX >> (64 - layout.bits)).to_ne_bytes();
            let size = layout.kind.size();
            let white =
                if cfg!(target_endian = "big") { &white[8 - size..] } else { &white[..size] };
            let pixels = shown.bytes_mut().chunks_mut(layout.step() * size).take(height * width);
            pixels.for_each(|grey| grey.iter_mut().zip(white).for_each(|(byte, on)| *byte ^= on));
        }
        Cow::Owned(shown)
    }
}

fn turn<T: Copy>(from: &[T], stored: Layout, view: View, to: &mut [T], shown: Layout) {
    let Shape { height, width, .. } = stored.shape;
    for row in 0..shown.shape.height {
        for column in 0..shown.shape.width {
            let (y, x) = if view.transposed { (column, row) } else { (row, column) };
            let y = if view.flipped { height - 1 - y } else { y };
            let x = if view.mirrored { width - 1 - x } else { x };
            for channel in 0..stored.per_pixel() {
                to[shown.at(channel, row, column)] = from[stored.at(channel, y, x)];
            }
        }
    }
}
