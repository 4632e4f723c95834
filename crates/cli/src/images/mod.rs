//! What `denoise` and `train` share for images: finding the files, and loading a corpus.

mod find;

pub(crate) use find::{Found, Partners, find};

use anyhow::{Context, Result};
use limpid_data::image::{ImageFile, Page};
use limpid_images::Corpus;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use std::path::PathBuf;

/// What went into a corpus.
#[derive(Default)]
pub(crate) struct Loaded {
    /// The files read, with their targets.
    pub paths: Vec<PathBuf>,
    pub failures: Vec<anyhow::Error>,
    /// The samples of all the files, judging by those read.
    pub samples: f64,
}

/// Fills `corpus` from `files`, in an order that `seed` shuffles.
pub(crate) fn load(
    corpus: &mut Corpus,
    files: &[Found],
    targets: Option<&Partners>,
    seed: u64,
) -> Loaded {
    let mut order: Vec<_> = files.iter().collect();
    order.shuffle(&mut limpid_runner::Generator::seed_from_u64(seed));
    let (mut loaded, mut tried) = (Loaded::default(), 0);
    for file in order {
        if corpus.is_full() {
            break;
        }
        tried += 1;
        if let Err(error) = loaded.add(corpus, file, targets) {
            loaded.failures.push(error);
        }
    }
    loaded.samples *= files.len() as f64 / f64::from(tried.max(1));
    loaded
}

impl Loaded {
    fn add(&mut self, corpus: &mut Corpus, file: &Found, targets: Option<&Partners>) -> Result<()> {
        let image = ImageFile::read(&file.path)?;
        if let Some(targets) = targets {
            let path = targets.of(file)?;
            corpus
                .add_pairs(&displayed(&image), &displayed(&ImageFile::read(path)?))
                .with_context(|| format!("{} and {}", file.path.display(), path.display()))?;
            self.paths.push(path.to_owned());
        } else {
            corpus.add(image.pages())?;
        }
        self.samples += image.pages().iter().map(|page| page.shape().values() as f64).sum::<f64>();
        self.paths.push(file.path.clone());
        Ok(())
    }
}

/// The pages as a viewer shows them, which is how those of two files must match.
pub(crate) fn displayed(image: &ImageFile) -> Vec<Page> {
    image.pages().iter().map(|page| page.displayed().into_owned()).collect()
}
