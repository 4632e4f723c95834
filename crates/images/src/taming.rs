//! Keeping a network's inputs like those it was trained on. Its errors grow with them.

use crate::raster::{fill_gaps, mirror};
use limpid_data::Shape;
use serde::{Deserialize, Serialize};

/// Past this, a float keeps too little of the noise for a network to help.
const LARGEST: f32 = 1e5;

/// What is done to scaled values before a network sees them. The change that the network then
/// makes is added to the values as they were.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taming {
    /// A value this far above or below all four of its neighbours is a hot or dead pixel, which a
    /// network would smear. It gets the nearest neighbour's value. `None` where such pixels may be
    /// the very noise.
    pub spike: Option<f32>,
    /// Values past plus or minus this are folded back by a triangle wave. Unlike a clamp, that
    /// keeps their noise, so an image of any dynamic range is denoised all over.
    pub amplitude: f32,
}

impl Taming {
    /// Leaves a raster of this `shape` no missing value, no huge one and no spike.
    pub(crate) fn mend(self, values: &mut [f32], shape: Shape) {
        fill_gaps(values);
        values.iter_mut().for_each(|value| *value = value.clamp(-LARGEST, LARGEST));
        let spikes = self.spike.map_or(Vec::new(), |spike| spikes(values, shape, spike));
        spikes.into_iter().for_each(|(at, nearest)| values[at] = nearest);
    }

    /// The folded value, and the wave's slope there.
    #[inline(always)]
    pub(crate) fn fold(self, value: f32) -> (f32, f32) {
        let legs = (value / (2.0 * self.amplitude) + 0.5).floor();
        let slope = 1.0 - 2.0 * (legs - 2.0 * (legs / 2.0).floor());
        (slope * (value - 2.0 * self.amplitude * legs), slope)
    }

    pub(crate) fn is_valid(self) -> bool {
        (1.0..LARGEST).contains(&self.amplitude) && self.spike.is_none_or(|spike| spike > 0.0)
    }
}

/// Where each spike is, and its nearest neighbour's value.
fn spikes(values: &[f32], Shape { height, width, .. }: Shape, spike: f32) -> Vec<(usize, f32)> {
    let far = |(a, b): (&f32, &f32)| (a - b).abs() > spike;
    let mut spikes = Vec::new();
    for (row, pixels) in values.chunks_exact(width).enumerate() {
        let y = row % height;
        let [above, below] = [-1, 1]
            .map(|step| &values[(row - y + mirror(y as isize + step, height)) * width..][..width]);
        // One quick look rules out nearly every row.
        if !pixels.iter().zip(below).fold(false, |any, pair| any | far(pair)) {
            continue;
        }
        for (x, &value) in pixels.iter().enumerate() {
            let [left, right] = [-1, 1].map(|step| pixels[mirror(x as isize + step, width)]);
            let (low, high) = (
                left.min(right).min(above[x]).min(below[x]),
                left.max(right).max(above[x]).max(below[x]),
            );
            let nearest = value.clamp(low, high);
            spikes.extend(far((&value, &nearest)).then_some((row * width + x, nearest)));
        }
    }
    spikes
}
