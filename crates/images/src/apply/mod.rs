//! Applying a model to pages.

pub(crate) mod filter;
mod tiles;

use crate::picture::{Colour, Picture};
use crate::raster::Area;
use crate::{Error, ImageModel, Scaling};
use filter::Filter;
use limpid_data::image::{Page, Scale};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};
use tiles::{Tile, tiles};

/// Larger tiles waste less on their margins, but take more memory and leave threads idle. So within
/// these bounds, their side is this many margins, or a third of the picture's if that is less.
const TILE_SIDES: [usize; 2] = [640, 1024];
const TILE_MARGINS: usize = 22;

/// An [`ImageModel`] with working memory. Threads may share one.
#[derive(Debug)]
pub struct Denoiser<'a> {
    scaling: Scaling,
    grey: Option<Filter<'a>>,
    colour: Option<Filter<'a>>,
    fading: Option<f64>,
    passes: u8,
    tile_side: Option<usize>,
}

/// What was done to a page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    /// Nothing: it is constant, or shows no noise.
    Unchanged,
    /// It was denoised.
    Denoised {
        /// The deviation that its noise was taken to have, in its own units, as a mean over its
        /// channels. `None` from a model that scales by the range.
        noise: Option<f64>,
    },
}

impl<'a> Denoiser<'a> {
    pub(crate) fn new(model: &'a ImageModel) -> Self {
        let [grey, colour] = [1, 3].map(|channels| {
            model.network(channels).map(|network| Filter::new(network, model.taming))
        });
        let (scaling, fading) = (model.scaling, model.fading);
        Self { scaling, grey, colour, fading, passes: 1, tile_side: None }
    }

    /// Averages over 1 to 4 mirror images of each page. Four gain about 0.08 dB on one.
    pub fn with_passes(self, passes: u8) -> Self {
        Self { passes: passes.clamp(1, 4), ..self }
    }

    /// Works in tiles of about this side, which bounds the memory. It changes only the rounding.
    pub fn with_tile_side(self, tile_side: usize) -> Self {
        Self { tile_side: Some(tile_side), ..self }
    }

    /// Denoises `pages` in place, on the current rayon pool.
    pub fn denoise(&self, pages: &mut [Page]) -> Result<Vec<Treatment>, Error> {
        self.denoise_with(pages, &|_| {})
    }

    /// The same, telling `progress` of each share of the work as it is done.
    pub fn denoise_with(
        &self,
        pages: &mut [Page],
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<Treatment>, Error> {
        let count = pages.len() as f64;
        pages.par_iter_mut().map(|page| self.page(page, &|share| progress(share / count))).collect()
    }

    /// The deviation that each channel's noise would be taken to have, in the page's units, or 0 for
    /// a channel that would stay. `None` from a model that scales by the range.
    pub fn channel_noise(&self, page: &Page) -> Option<Vec<f64>> {
        self.scaling.follows_noise().then(|| {
            let mut deviations = vec![0.0; page.shape().channels];
            for (picture, scales) in self.noisy(page) {
                for (channel, scale) in picture.channels.zip(scales.iter().cycle()) {
                    deviations[channel] = scale.unit / Scaling::UNIT;
                }
            }
            deviations
        })
    }

    /// The pictures of `page` that are to be denoised, each with its channels' scales.
    fn noisy(&self, page: &Page) -> Vec<(Picture, Vec<Scale>)> {
        let colour = if self.colour.is_some() { Colour::Together } else { Colour::Apart };
        let scales = |picture: &Picture| self.scaling.scales(picture, page);
        Picture::all(page, colour)
            .into_iter()
            .flat_map(|picture| picture.measured(&scales))
            .collect()
    }

    fn page(&self, page: &mut Page, progress: &(dyn Fn(f64) + Sync)) -> Result<Treatment, Error> {
        let noisy = self.noisy(page);
        if noisy.is_empty() {
            progress(1.0);
            return Ok(Treatment::Unchanged);
        }
        // Tiles read their neighbours' margins as they were.
        let (source, target) = (page.clone(), Mutex::new(page));
        for (picture, scales) in &noisy {
            self.picture(picture, scales, &source, &target, &|share| {
                progress(share / noisy.len() as f64)
            })?;
        }
        let units = noisy.iter().flat_map(|(_, scales)| scales).map(|scale| scale.unit);
        let noise = units.clone().sum::<f64>() / units.count() as f64 / Scaling::UNIT;
        Ok(Treatment::Denoised { noise: self.scaling.follows_noise().then_some(noise) })
    }

    /// The network for `picture`, and the scales at which it is to see it.
    fn choose(&self, picture: &Picture, scales: &[Scale]) -> Option<(&Filter<'a>, Vec<Scale>)> {
        match (scales, &self.grey) {
            ([_], Some(grey)) => Some((grey, scales.to_vec())),
            (&[Scale { offset, unit }], None) => {
                let (fading, mean) = (self.fading?, picture.means[0]);
                let faded = Scale { offset: mean + fading * (offset - mean), unit: fading * unit };
                Some((self.colour.as_ref()?, vec![faded]))
            }
            _ => Some((self.colour.as_ref()?, scales.to_vec())),
        }
    }

    fn picture(
        &self,
        picture: &Picture,
        scales: &[Scale],
        source: &Page,
        target: &Mutex<&mut Page>,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<(), Error> {
        let (filter, scales) = &self.choose(picture, scales).ok_or(Error::NoGreyNetwork)?;
        let architecture = filter.network.architecture();
        let (tiles, passes) = match architecture.reach() {
            Some(reach) => {
                let side = (TILE_MARGINS * reach.margin).min(picture.pixels().isqrt() / 3);
                let side = self.tile_side.unwrap_or(side.clamp(TILE_SIDES[0], TILE_SIDES[1]));
                (tiles(picture.shape, reach, side), self.passes)
            }
            None => {
                architecture.check_input(picture.shape)?;
                (
                    vec![Tile {
                        read: Area::whole(picture.shape),
                        kept: Area::whole(picture.shape),
                    }],
                    1,
                )
            }
        };
        tiles.par_iter().with_max_len(1).try_for_each(|&Tile { read, kept }| {
            let result = filter.run(picture.read(source, read, scales), passes)?;
            picture.write(
                &mut target.lock().unwrap_or_else(PoisonError::into_inner),
                &result,
                read,
                kept,
                scales,
            );
            progress(1.0 / tiles.len() as f64);
            Ok(())
        })
    }
}
