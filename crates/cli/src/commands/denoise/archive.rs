//! Taking files through a denoiser, a few at a time.

use super::counts::Counts;
use crate::console::Console;
use crate::images::{Found, Partners, displayed};
use crate::report::{Entry, Report, Showing};
use anyhow::{Context, Result};
use limpid_data::image::ImageFile;
use limpid_images::{Denoiser, Treatment};
use limpid_store::{Durability, write_atomically};
use rayon::prelude::*;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

/// Files are worked on together up to this size on disk, so a large one has the memory to itself.
const GROUP_BYTES: u64 = 1 << 26;

pub(super) struct Archive<'a> {
    /// With none, there was no noise to learn from.
    pub denoiser: Option<Denoiser<'a>>,
    pub out: &'a Path,
    pub references: Option<&'a Partners>,
    /// The number of files whose pictures the report shows.
    pub shown: usize,
    /// Whether entries are to have each channel's noise, which takes a second measurement.
    pub detailed: bool,
}

impl Archive<'_> {
    /// An entry for each file that was written. The others are named as they fail.
    pub(super) fn denoise(&self, console: &Console, files: &[Found]) -> Vec<Entry> {
        let (progress, done) = (console.progress("Denoising"), AtomicU64::new(0));
        let total = files.iter().map(|file| file.bytes).sum::<u64>().max(1) as f64;
        let every = files.len().div_ceil(self.shown.max(1));
        let one = |(position, file): (usize, &Found)| {
            let advance = |share: f64| {
                let bytes = (share * file.bytes as f64) as u64;
                progress.set((done.fetch_add(bytes, Ordering::Relaxed) + bytes) as f64 / total);
            };
            let showing = if self.shown > 0 && position % every == 0 {
                Showing::Pictures
            } else {
                Showing::Figures
            };
            let warn = |warning| progress.suspend(|| console.warn(warning));
            self.file(file, showing, &advance, &warn)
                .map_err(|error| progress.suspend(|| console.error(&error)))
                .ok()
        };
        let (mut entries, mut start) = (Vec::new(), 0);
        while start < files.len() {
            let sums = files[start..].iter().scan(0, |sum, file| {
                *sum += file.bytes;
                Some(*sum)
            });
            let end = start + sums.take_while(|&sum| sum <= GROUP_BYTES).count().max(1);
            entries.par_extend(
                (start..end)
                    .into_par_iter()
                    .zip(&files[start..end])
                    .with_max_len(1)
                    .filter_map(one),
            );
            start = end;
        }
        entries
    }

    fn file(
        &self,
        file: &Found,
        showing: Showing,
        advance: &(dyn Fn(f64) + Sync),
        warn: &dyn Fn(String),
    ) -> Result<Entry> {
        let name = || file.path.display().to_string();
        let mut image = ImageFile::read(&file.path)?;
        let references = match self.references {
            Some(references) => Some(displayed(&ImageFile::read(references.of(file)?)?)),
            None => None,
        };
        let entry = Report::begin(&file.name, image.pages(), references.as_deref(), showing)
            .with_context(name)?;
        let channel_noise = match (image.pages(), &self.denoiser) {
            ([page], Some(denoiser)) if self.detailed && page.shape().channels > 1 => {
                denoiser.channel_noise(page)
            }
            _ => None,
        };
        let counts = Counts::of(image.pages());
        let treatments = match &self.denoiser {
            Some(denoiser) => {
                denoiser.denoise_with(image.pages_mut(), advance).with_context(name)?
            }
            None => Vec::new(),
        };
        let out = self.out.join(&file.name);
        let folder = out.parent().unwrap_or(self.out);
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        write_atomically(&out, Durability::Process, |out| {
            // Encoding again would change a JPEG.
            if treatments.iter().all(|&treatment| treatment == Treatment::Unchanged) {
                return io::copy(&mut std::fs::File::open(&file.path)?, out).map(drop);
            }
            image.write(out).map_err(io::Error::other)
        })?;
        if let Some(loss) = counts.loss(image.pages(), &treatments) {
            warn(format!("{}: {loss}", name()));
        }
        let mut entry = entry.finish(image.pages(), &treatments)?;
        entry.channel_noise = channel_noise;
        Ok(entry)
    }
}
