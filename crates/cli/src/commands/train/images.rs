//! `limpid train` on images.

use super::Train;
use super::checksum::Checksum;
use crate::console::{Console, count};
use crate::images::{self, Found, Partners, displayed};
use crate::report::{Report, Showing};
use crate::training::as_text;
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use limpid_data::Noise;
use limpid_data::image::ImageFile;
use limpid_images::{Corpus, ImageModel, Lesson};
use limpid_models::Loss;
use limpid_store::ModelFile;
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Images")]
pub(super) struct Options {
    /// Take a .npy file with two axes for an image. With no flag for images, it is a table
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    image: bool,
    /// The images are clean; learn to take off this noise: gaussian:S, clipped:S, poisson:PEAK,
    /// mask:P or salt-pepper:P, with S a share of the full range. With neither this nor --target,
    /// the images are noisy, and nothing else is needed
    #[arg(long)]
    #[serde(serialize_with = "as_text")]
    noise: Option<Noise>,
    /// The images are noisy; this folder has clean ones, or second captures, of the same names
    #[arg(long, value_name = "DIR", conflicts_with = "noise")]
    #[serde(skip)]
    target: Option<PathBuf>,
    /// The loss [default: mse; bce for conv and dense networks with --noise or --target]
    #[arg(long)]
    loss: Option<LossName>,
    /// Write a page with the loss curve and a few results
    #[arg(long, value_name = "FILE.html")]
    #[serde(skip)]
    report: Option<PathBuf>,
}

impl Options {
    pub(super) fn are_given(&self) -> bool {
        self.image
            || self.noise.is_some()
            || self.target.is_some()
            || self.loss.is_some()
            || self.report.is_some()
    }
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum LossName {
    Bce,
    Mse,
}

pub(super) fn run(train: &Train, console: &Console) -> Result<()> {
    let (Train { images: options, tuning, .. }, effort) = (train, &train.effort());
    let (files, _) = images::find(&train.inputs, options.target.as_deref())?;
    let targets =
        options.target.as_deref().map(|folder| Partners::new(folder, &files)).transpose()?;
    let inputs = || {
        files.iter().map(|file| &file.path).chain(targets.iter().flat_map(Partners::paths)).cloned()
    };
    train.check_out(inputs())?;
    if let Some(report) = &options.report {
        train.overwrite.guard(inputs()).prepare_report(
            report,
            train.resume,
            [train.out.clone()],
        )?;
    }
    if let Some(Noise::Gaussian(sigma @ 2.0..) | Noise::Clipped(sigma @ 2.0..)) = options.noise {
        bail!("--noise takes a share of the full range: {sigma} of 255 is {:.3}", sigma / 255.0);
    } else if let Some(targets) = &targets
        && let Ok(target) = targets.of(&files[0])
        && target.canonicalize()? == files[0].path.canonicalize()?
    {
        bail!(
            "--target names the inputs themselves; leave it out to learn from noisy images alone"
        );
    }
    let (lesson, how) = match (options.noise, &targets) {
        (Some(noise), _) => (Lesson::Noise(noise), format!("with noise {noise}")),
        (None, Some(_)) => (Lesson::Pairs, "and their targets".into()),
        (None, None) => (Lesson::Alone, "with no clean ones".into()),
    };

    let mut corpus = Corpus::new(lesson, files.len(), effort.budget());
    let loaded = images::load(&mut corpus, &files, targets.as_ref(), effort.seed);
    loaded.failures.iter().for_each(|error| console.error(error));
    if loaded.paths.is_empty() {
        bail!("no image could be used");
    }
    let mut plan = corpus.plan(tuning.arch.clone())?;
    plan.settings = tuning.settings(effort, plan.settings)?;
    plan.loss = match options.loss {
        None => plan.loss,
        Some(LossName::Bce) => Loss::CrossEntropy,
        Some(LossName::Mse) => Loss::Squared,
    };
    let from = format!("{} {how}", count(files.len() - loaded.failures.len(), "image file"));
    console.note(format_args!("Training {} on {from}", plan.spec));
    let (recipe, course) = (format!("{:?}", plan.settings.recipe), corpus.prepare(plan)?);
    let data = Checksum::of_files(&loaded.paths)?;
    let model = train.train(console, &loaded.paths, &data, |observer| {
        let (model, summary) = course.learn_on(crate::machine::trainer(), observer)?;
        Ok(model
            .to_file()?
            .with_training(&json!({ "from": from, "recipe": recipe, "resets": summary.resets }))?)
    })?;

    if let Some(path) = &options.report {
        let usable = files.iter().filter(|file| loaded.paths.contains(&file.path));
        report(&model, usable, options.noise, targets.as_ref(), effort.seed)?.save(path)?;
    }
    match loaded.failures.len() {
        0 => Ok(()),
        failures => bail!("the model was trained without {}, named above", count(failures, "file")),
    }
}

/// Tries the model on the first pages of a few training files.
fn report<'a>(
    file: &ModelFile,
    files: impl Iterator<Item = &'a Found>,
    noise: Option<Noise>,
    targets: Option<&Partners>,
    seed: u64,
) -> Result<Report> {
    let model = ImageModel::from_file(file)?;
    let (denoiser, mut report) =
        (model.denoiser(), Report::new("Results on training images", file.training()));
    for found in files.take(Report::MOST_PICTURES / 2) {
        let mut pages = displayed(&ImageFile::read(&found.path)?);
        pages.truncate(1);
        let references = match (noise, targets) {
            (Some(noise), _) => {
                let noisy = model.corrupt(&pages[0], noise, seed)?;
                Some(std::mem::replace(&mut pages, vec![noisy]))
            }
            (None, Some(targets)) => Some(displayed(&ImageFile::read(targets.of(found)?)?)),
            (None, None) => None,
        };
        let entry = Report::begin(
            &found.name,
            &pages,
            references.as_ref().map(|pages| &pages[..1]),
            Showing::Pictures,
        )?;
        let treatments = denoiser.denoise(&mut pages)?;
        report.entries.push(entry.finish(&pages, &treatments)?);
    }
    Ok(report)
}
