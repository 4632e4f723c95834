//! The channels of a page that one network sees together.

use crate::range::usual_range;
use crate::raster::{Area, Raster, mirror};
use limpid_data::Shape;
use limpid_data::image::{Page, Scale};
use std::ops::Range;

/// Red, green and blue, or one channel.
#[derive(Clone, Debug)]
pub(crate) struct Picture {
    pub shape: Shape,
    /// The page's channels that it stands for: more than its own if they are all the same.
    pub channels: Range<usize>,
    /// The range of the page's samples, without outliers.
    pub range: [f64; 2],
    /// Each channel's mean over that range.
    pub means: Vec<f64>,
}

/// Whether three channels that differ make one picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    Together,
    Apart,
}

impl Picture {
    /// The pictures of `page`. A constant channel is in none, and so stays as it is.
    pub(crate) fn all(page: &Page, colour: Colour) -> Vec<Self> {
        let Some([low, high]) = usual_range(page) else { return Vec::new() };
        let (shape, scale) = (page.shape(), Scale { offset: low, unit: high - low });
        let mut surveys = vec![Survey::default(); shape.channels];
        let [mut first, mut row] = [(); 2].map(|()| vec![0.0; shape.width]);
        let mut alike = shape.channels == 3;
        for y in 0..shape.height {
            for (channel, survey) in surveys.iter_mut().enumerate() {
                page.read(channel, y, 0, scale, if channel == 0 { &mut first } else { &mut row });
                survey.add(if channel == 0 { &first } else { &row });
                alike &= channel == 0 || row == first;
            }
        }
        let picture = |own: usize, channels: Range<usize>| Self {
            shape: Shape { channels: own, ..shape },
            means: surveys[channels.start..][..own]
                .iter()
                .map(|survey| low + survey.mean() * scale.unit)
                .collect(),
            channels,
            range: [low, high],
        };
        let live: Vec<_> = (0..shape.channels).filter(|&channel| surveys[channel].varies).collect();
        match live[..] {
            [0, 1, 2] if alike => vec![picture(1, 0..3)],
            [0, 1, 2] if shape.channels == 3 && colour == Colour::Together => {
                vec![picture(3, 0..3)]
            }
            _ => live.into_iter().map(|channel| picture(1, channel..channel + 1)).collect(),
        }
    }

    /// This picture with what `measure` finds in it. Where that is nothing in a colour picture, its
    /// channels are tried apart: one may be blank but for a scale bar, beside others that are noisy.
    pub(crate) fn measured<T>(self, measure: &impl Fn(&Self) -> Option<T>) -> Vec<(Self, T)> {
        let channel = |at: usize| Self {
            shape: Shape { channels: 1, ..self.shape },
            channels: at..at + 1,
            range: self.range,
            means: vec![self.means[at]],
        };
        match measure(&self) {
            Some(found) => vec![(self, found)],
            None if self.shape.channels == 1 => Vec::new(),
            None => self.channels.clone().flat_map(|at| channel(at).measured(measure)).collect(),
        }
    }

    pub(crate) fn pixels(&self) -> usize {
        self.shape.height * self.shape.width
    }

    /// Scales that put each channel's mean at 0, and its span at 1.
    pub(crate) fn centred(&self) -> Vec<Scale> {
        let unit = self.range[1] - self.range[0];
        self.means.iter().map(|&offset| Scale { offset, unit }).collect()
    }

    /// Reads `area`, mirrored where it leaves the page. Samples that are not finite give NaN.
    pub(crate) fn read(&self, page: &Page, area: Area, scales: &[Scale]) -> Raster {
        let shape = Shape { height: area.height, width: area.width, ..self.shape };
        let mut raster = Raster { shape, values: vec![0.0; shape.values()] };
        let Shape { height, width, .. } = self.shape;
        for ((channel, plane), &scale) in self.channels.clone().zip(raster.planes_mut()).zip(scales)
        {
            for (y, row) in (area.top..).zip(plane.chunks_exact_mut(area.width)) {
                let y = mirror(y as isize, height);
                page.read(channel, y, area.left, scale, row);
                for x in width..area.left + area.width {
                    let place = &mut row[x - area.left..][..1];
                    page.read(channel, y, mirror(x as isize, width), scale, place);
                }
            }
        }
        raster
    }

    /// Writes the part of `raster` that lies in `kept`. The raster covers `area`.
    pub(crate) fn write(
        &self,
        page: &mut Page,
        raster: &Raster,
        area: Area,
        kept: Area,
        scales: &[Scale],
    ) {
        for (channel, (plane, &scale)) in
            self.channels.clone().zip(raster.planes().zip(scales).cycle())
        {
            for y in kept.top..kept.top + kept.height {
                let row = &plane[(y - area.top) * area.width + kept.left - area.left..];
                page.write(channel, y, kept.left, scale, &row[..kept.width]);
            }
        }
    }
}

/// What one pass over a channel finds.
#[derive(Clone, Copy, Default)]
struct Survey {
    sum: f64,
    count: usize,
    first: Option<f32>,
    varies: bool,
}

impl Survey {
    fn add(&mut self, row: &[f32]) {
        let finite = || row.iter().copied().filter(|value| !value.is_nan());
        self.first = self.first.or_else(|| finite().next());
        self.varies = self.varies || finite().any(|value| Some(value) != self.first);
        let usual = |value: &f32| (-0.01..=1.01).contains(value);
        // Sixteen sums, so that the loop is not one long chain of additions.
        let mut sums = [0.0; 16];
        for values in row.chunks(16) {
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum += if usual(&value) { f64::from(value) } else { 0.0 };
            }
        }
        self.sum += sums.iter().sum::<f64>();
        self.count += row.iter().copied().filter(usual).count();
    }

    fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }
}
