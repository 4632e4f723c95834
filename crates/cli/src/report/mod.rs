//! What became of each image, for `--report` and `--json`.

mod chart;
mod figure;
mod page;
mod views;

pub(crate) use figure::Figure;

use crate::curve::Curve;
use anyhow::{Result, ensure};
use limpid_data::image::Page;
use limpid_images::{Quality, Treatment};
use limpid_store::{Durability, write_atomically};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;
use std::io::Write;
use std::path::Path;
use views::{Crop, Views};

pub(crate) struct Report {
    title: &'static str,
    pub curve: Option<Curve>,
    pub entries: Vec<Entry>,
}

/// How much of a file the report shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Showing {
    Figures,
    Pictures,
}

/// An entry whose pages have yet to be denoised.
pub(crate) struct Begun<'a> {
    name: String,
    references: Option<(&'a [Page], Quality)>,
    crop: Option<Crop>,
}

#[derive(Serialize)]
pub(crate) struct Entry {
    pub name: String,
    pages: usize,
    pub changed: bool,
    /// The deviation that the noise was taken to have, as a mean over the pages.
    noise: Option<f64>,
    /// The same for each channel, if the file is one page of several channels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel_noise: Option<Vec<f64>>,
    scores: Option<Scores>,
    #[serde(skip)]
    views: Option<Views>,
}

/// Likeness to the reference, as means over the pages.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Scores {
    psnr_before: f64,
    psnr: f64,
    ssim_before: f64,
    ssim: f64,
}

impl Report {
    pub(crate) const MOST_PICTURES: usize = 12;

    /// An empty report on a model with this record of its `training`.
    pub(crate) fn new(title: &'static str, training: &Value) -> Self {
        Self { title, curve: Curve::deserialize(&training["curve"]).ok(), entries: Vec::new() }
    }

    pub(crate) fn begin<'a>(
        name: &Path,
        noisy: &[Page],
        references: Option<&'a [Page]>,
        showing: Showing,
    ) -> Result<Begun<'a>> {
        Ok(Begun {
            name: name.display().to_string(),
            references: references
                .map(|pages| quality(noisy, pages).map(|before| (pages, before)))
                .transpose()?,
            crop: (showing == Showing::Pictures).then(|| Crop::new(&noisy[noisy.len() / 2])),
        })
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        Ok(write_atomically(path, Durability::Process, |out| write!(out, "{}", page::Html(self)))?)
    }
}

impl Begun<'_> {
    pub(crate) fn finish(self, denoised: &[Page], treatments: &[Treatment]) -> Result<Entry> {
        let scores = self.references.map(|(references, before)| -> Result<_> {
            let Quality { psnr, ssim } = quality(denoised, references)?;
            Ok(Scores { psnr_before: before.psnr, psnr, ssim_before: before.ssim, ssim })
        });
        let noise = treatments.iter().filter_map(|treatment| match treatment {
            Treatment::Denoised { noise } => *noise,
            Treatment::Unchanged => None,
        });
        Ok(Entry {
            name: self.name,
            pages: denoised.len(),
            changed: treatments.iter().any(|&treatment| treatment != Treatment::Unchanged),
            noise: Some(mean(noise)).filter(|noise| noise.is_finite()),
            channel_noise: None,
            scores: scores.transpose()?,
            views: self
                .crop
                .map(|before| Views::new(&before, &Crop::new(&denoised[denoised.len() / 2])))
                .transpose()?,
        })
    }
}

impl Entry {
    pub(crate) fn mean_scores(entries: &[Self]) -> Option<Scores> {
        let all: Vec<_> = entries.iter().filter_map(|entry| entry.scores).collect();
        let of = |field: fn(&Scores) -> f64| mean(all.iter().map(field));
        (!all.is_empty()).then(|| Scores {
            psnr_before: of(|scores| scores.psnr_before),
            psnr: of(|scores| scores.psnr),
            ssim_before: of(|scores| scores.ssim_before),
            ssim: of(|scores| scores.ssim),
        })
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { psnr_before, psnr, ssim_before, ssim } = self;
        write!(
            f,
            "PSNR went from {psnr_before:.2} to {psnr:.2} dB, and SSIM from {ssim_before:.3} to {ssim:.3}"
        )
    }
}

fn quality(pages: &[Page], references: &[Page]) -> Result<Quality> {
    ensure!(
        pages.len() == references.len(),
        "it has {} pages, but its reference has {}",
        pages.len(),
        references.len()
    );
    let pairs = pages
        .iter()
        .zip(references)
        .map(|(page, reference)| Quality::of(&page.displayed(), reference));
    let all = pairs.collect::<Result<Vec<_>, _>>()?;
    Ok(Quality {
        psnr: mean(all.iter().map(|one| one.psnr)),
        ssim: mean(all.iter().map(|one| one.ssim)),
    })
}

/// The mean of the values that are not NaN.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values
        .filter(|value| !value.is_nan())
        .fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
