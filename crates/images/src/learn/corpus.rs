//! The parts of the user's images that training keeps in memory.

use super::plan::pixels_within;
use crate::noise::{Levels, Measurement, Profile, windows};
use crate::picture::{Colour, Picture};
use crate::raster::{Area, Raster, scattered};
use crate::scaling::{SMALL, fixed_range};
use crate::{Error, Lesson};
use limpid_data::image::{Page, Scale};
use limpid_runner::Budget;
use rayon::prelude::*;

/// The longest side of an excerpt.
const SIDE: usize = 256;
/// The most values that are kept. Learning alone denoises them all in each round, so it keeps few.
const MOST_VALUES: usize = 1 << 26;
const MOST_VALUES_ALONE: usize = 1 << 22;

/// Excerpts of images to learn from. Memory is bounded however many are added.
#[derive(Debug)]
pub struct Corpus {
    pub(super) lesson: Lesson,
    pub(super) budget: Option<Budget>,
    pub(super) excerpts: Vec<Excerpt>,
    values: usize,
    room: usize,
    files_left: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Excerpt {
    /// What it was cut from.
    pub picture: Picture,
    /// The full range, if the page alone settles it.
    pub fixed_range: Option<[f64; 2]>,
    /// What `raster` and `target` were read at.
    pub scales: Vec<Scale>,
    pub raster: Raster,
    pub target: Option<Raster>,
    /// When learning alone, the picture's noise: in its own units, and at `scales`.
    pub noise: Option<(Measurement, Profile)>,
}

impl Corpus {
    /// An empty corpus that will share its room between about `files` calls of [`add`](Self::add).
    /// Without a `budget`, the effort will follow the amount of data.
    pub fn new(lesson: Lesson, files: usize, budget: Option<Budget>) -> Self {
        let room = match lesson {
            Lesson::Alone => budget
                .map_or(usize::MAX, |budget| pixels_within(budget) / 16)
                .clamp(SIDE * SIDE, MOST_VALUES_ALONE),
            _ => MOST_VALUES,
        };
        Self { lesson, budget, excerpts: Vec::new(), values: 0, room, files_left: files }
    }

    /// Whether it has all that it can use. Add files in a shuffled order, and stop then.
    pub fn is_full(&self) -> bool {
        self.values >= self.room
    }

    /// Takes excerpts from the pages of one file.
    pub fn add(&mut self, pages: &[Page]) -> Result<(), Error> {
        if self.lesson == Lesson::Pairs {
            return Err(Error::Targets);
        }
        self.take(pages, None);
        Ok(())
    }

    /// Takes excerpts from noisy `pages` and from their `targets`, which may be noisy too.
    pub fn add_pairs(&mut self, pages: &[Page], targets: &[Page]) -> Result<(), Error> {
        if self.lesson != Lesson::Pairs {
            return Err(Error::Targets);
        } else if pages.len() != targets.len() {
            return Err(Error::OtherPages { image: pages.len(), partner: targets.len() });
        }
        let mut shapes =
            pages.iter().zip(targets).map(|(page, target)| (page.shape(), target.shape()));
        if let Some((image, partner)) = shapes.find(|(image, partner)| image != partner) {
            return Err(Error::OtherShape { image, partner });
        }
        self.take(pages, Some(targets));
        Ok(())
    }

    fn take(&mut self, pages: &[Page], targets: Option<&[Page]>) {
        let share = self.room.saturating_sub(self.values) / self.files_left.max(1);
        self.files_left = self.files_left.saturating_sub(1);
        let Some(first) = pages.first().map(Page::shape) else { return };
        let size = first.channels * first.height.min(SIDE) * first.width.min(SIDE);
        let wanted = (share.max(SIDE * SIDE) / size).max(1);
        let chosen: Vec<_> = scattered(pages.len(), wanted).collect();
        let each = wanted / chosen.len();
        let excerpts = |&index: &usize| {
            self.excerpts(&pages[index], targets.map(|targets| &targets[index]), each)
        };
        let new: Vec<_> = chosen.par_iter().flat_map_iter(excerpts).collect();
        // A tiny excerpt costs its bookkeeping, too.
        self.values +=
            new.iter().map(|excerpt| excerpt.raster.values.len().max(256)).sum::<usize>();
        self.excerpts.extend(new);
    }

    fn excerpts(&self, page: &Page, target: Option<&Page>, most: usize) -> Vec<Excerpt> {
        let noise = |picture: &Picture| {
            if self.lesson != Lesson::Alone {
                return Some(None);
            }
            let windows = windows(picture, page);
            let levels = Levels::measure(&windows)?;
            let measurement = levels.measurement(picture.range[1] - picture.range[0]);
            Some(Some((measurement, Profile::new(&levels, &windows))))
        };
        let (pictures, mut excerpts) = (Picture::all(page, Colour::Together), Vec::new());
        for (picture, noise) in pictures.into_iter().flat_map(|picture| picture.measured(&noise)) {
            let (scales, fixed_range) = (picture.centred(), fixed_range(page, picture.range));
            let target =
                target.map(|target| (target, super::pairs::target_scales(&picture, page, target)));
            let side = if picture.pixels() < SMALL { usize::MAX } else { SIDE };
            excerpts.extend(Area::spread(picture.shape, side, most).into_iter().map(|area| {
                Excerpt {
                    picture: picture.clone(),
                    fixed_range,
                    scales: scales.clone(),
                    raster: picture.read(page, area, &scales),
                    target: target
                        .as_ref()
                        .map(|(target, scales)| picture.read(target, area, scales)),
                    noise: noise.clone(),
                }
            }));
        }
        excerpts
    }
}

impl Excerpt {
    /// Makes its values what reading them at `scales` would have given.
    pub(super) fn rescale(&mut self, scales: Vec<Scale>) {
        for raster in [&mut self.raster].into_iter().chain(&mut self.target) {
            for ((plane, from), to) in raster.planes_mut().zip(&self.scales).zip(&scales) {
                let (gain, shift) = (from.unit / to.unit, (from.offset - to.offset) / to.unit);
                plane
                    .iter_mut()
                    .for_each(|value| *value = (f64::from(*value) * gain + shift) as f32);
            }
        }
        self.scales = scales;
    }
}
