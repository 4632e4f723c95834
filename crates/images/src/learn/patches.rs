//! Training examples, cut from the excerpts as they are drawn.

use super::corpus::Excerpt;
use crate::apply::filter::Filter;
use crate::raster::{Area, Raster, Turn};
use crate::{Lesson, Scaling, Taming};
use limpid_data::Shape;
use limpid_kernels::{Isa, vector::dot};
use limpid_models::Network;
use limpid_runner::{Error, Generator, Source};
use rand::RngExt;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

/// The side of the cells that the sampler chooses among. A patch is centred anywhere in its cell.
const CELL: usize = 32;

/// When learning alone: the rounds of a run, the sizes that the teacher's results are shrunk to,
/// and the gains on their contrast. Shrinking restores the detail that the teacher smoothed away.
const ROUNDS: u32 = 12;
const SIZES: Range<f32> = 0.5..0.95;
const CONTRASTS: Range<f32> = 1.0..1.2;
/// The share of the noisy image that a result keeps, so that the rounds do not grow ever smoother.
const KEPT_NOISE: f32 = 0.1;

/// How a patch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// Anywhere in a cell, turned at random.
    Loose,
    /// A whole small image, upright: many of one size are likely to be aligned, as digits are.
    Whole,
}

pub(super) struct Patches<'a> {
    excerpts: Vec<&'a Excerpt>,
    cells: Vec<(usize, Area)>,
    shape: Shape,
    framing: Framing,
    lesson: Lesson,
    scaling: Scaling,
    taming: Taming,
    /// When learning alone, each excerpt as the teacher last denoised it.
    taught: RwLock<Vec<Raster>>,
}

impl<'a> Patches<'a> {
    pub(super) fn new(
        excerpts: Vec<&'a Excerpt>,
        shape: Shape,
        framing: Framing,
        lesson: Lesson,
        scaling: Scaling,
        taming: Taming,
    ) -> Self {
        let side = if framing == Framing::Whole { usize::MAX } else { CELL };
        let cells = |(index, excerpt): (usize, &&Excerpt)| {
            Area::spread(excerpt.raster.shape, side, usize::MAX)
                .into_iter()
                .map(move |cell| (index, cell))
        };
        let cells = excerpts.iter().enumerate().flat_map(cells).collect();
        Self { excerpts, cells, shape, framing, lesson, scaling, taming, taught: RwLock::default() }
    }

    /// A patch about `cell`, with `step` pixels of the excerpt to each of its own.
    fn place(&self, rng: &mut Generator, excerpt: Shape, cell: Area, step: f32) -> Area {
        let mut start = |first: usize, len: usize, patch: usize, whole: usize| {
            let span = (patch as f32 * step).ceil() as usize;
            (first + rng.random_range(0..len))
                .saturating_sub(span / 2)
                .min(whole.saturating_sub(span))
        };
        let top = start(cell.top, cell.height, self.shape.height, excerpt.height);
        Area {
            top,
            left: start(cell.left, cell.width, self.shape.width, excerpt.width),
            ..Area::whole(self.shape)
        }
    }

    /// Takes values from 0 to 1 to what the network sees.
    fn normalise(&self, excerpt: &Excerpt, values: &mut [f32]) {
        let planes = values.chunks_exact_mut(self.shape.height * self.shape.width);
        for ((plane, mean), scale) in planes.zip(&excerpt.picture.means).zip(&excerpt.scales) {
            let (centre, unit) = match self.scaling {
                Scaling::KnownNoise { sigma, .. } => {
                    ((mean - scale.offset) / scale.unit, Scaling::UNIT * sigma)
                }
                Scaling::Range { centre, unit, .. } => (centre, unit),
                Scaling::MeasuredNoise { .. } => return,
            };
            let (centre, gain) = (centre as f32, (1.0 / unit) as f32);
            plane.iter_mut().for_each(|value| *value = (*value - centre) * gain);
        }
    }
}

impl Source for Patches<'_> {
    fn count(&self) -> usize {
        self.cells.len()
    }

    fn widths(&self) -> (usize, usize) {
        (self.shape.values(), self.shape.values())
    }

    fn write(&self, index: usize, rng: &mut Generator, input: &mut [f32], target: &mut [f32]) {
        let (which, cell) = self.cells[index];
        let (excerpt, Shape { height, width, .. }) = (self.excerpts[which], self.shape);
        let turn = Turn(if self.framing == Framing::Loose { rng.random_range(0..8) } else { 0 });
        match (self.lesson, &excerpt.target, &excerpt.noise) {
            (Lesson::Noise(noise), ..) => {
                excerpt.raster.cut(self.place(rng, excerpt.raster.shape, cell, 1.0), target);
                noise.apply(rng, target, input);
            }
            (_, Some(partner), _) => {
                let area = self.place(rng, excerpt.raster.shape, cell, 1.0);
                excerpt.raster.cut(area, input);
                partner.cut(area, target);
            }
            (_, _, Some((_, profile))) => {
                let step = 1.0 / rng.random_range(SIZES);
                let taught = self.taught.read().unwrap_or_else(PoisonError::into_inner);
                let raster = taught.get(which).unwrap_or(&excerpt.raster);
                raster.cut_shrunk(self.place(rng, raster.shape, cell, step), step, target);
                let contrast = rng.random_range(CONTRASTS);
                for plane in target.chunks_exact_mut(height * width) {
                    let mean = plane.iter().sum::<f32>() / plane.len() as f32;
                    plane.iter_mut().for_each(|value| *value = mean + contrast * (*value - mean));
                }
                profile.corrupt(rng, width, target, input);
            }
            _ => unreachable!("a corpus gives each excerpt what its lesson needs"),
        }
        for values in [&mut *input, target] {
            self.normalise(excerpt, values);
            turn.apply(values, height, width);
        }
        let amplitude = self.taming.amplitude;
        if input
            .iter()
            .zip(&*target)
            .fold(false, |any, (a, b)| any | (a.abs().max(b.abs()) >= amplitude))
        {
            for (input, target) in input.iter_mut().zip(target) {
                let ((folded, slope), change) = (self.taming.fold(*input), *target - *input);
                (*input, *target) =
                    (folded, folded + slope * change.clamp(-2.0 * amplitude, 2.0 * amplitude));
            }
        }
    }

    /// A patch's gradient grows with its values, so those far above their noise would drown the rest.
    fn weight(&self, input: &[f32]) -> f32 {
        let power = dot(Isa::best(), input, input) / input.len() as f32;
        1.0 / (1.0 + power / 4.0).sqrt()
    }

    fn rounds(&self) -> u32 {
        if self.lesson == Lesson::Alone { ROUNDS } else { 0 }
    }

    fn follow(&self, teacher: &Network) -> Result<(), Error> {
        let (filter, period) = (
            Filter::new(teacher, self.taming),
            teacher.architecture().reach().map_or(1, |reach| reach.period),
        );

        let teach = |Excerpt { raster, .. }: &&Excerpt| {
            let whole = Area::whole(raster.shape);
            let padded = Area {
                height: whole.height.next_multiple_of(period),
                width: whole.width.next_multiple_of(period),
                ..whole
            };
            let mut taught = filter.run(raster.cropped(padded), 1)?.cropped(whole);
            taught
                .values
                .iter_mut()
                .zip(&raster.values)
                .for_each(|(value, noisy)| *value += KEPT_NOISE * (noisy - *value));
            Ok(taught)
        };
        let taught = self.excerpts.par_iter().map(teach).collect::<Result<_, Error>>()?;
        *self.taught.write().unwrap_or_else(PoisonError::into_inner) = taught;
        Ok(())
    }
}
