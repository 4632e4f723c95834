//! `limpid denoise`.

mod archive;
mod counts;
mod shard;

use crate::console::{Console, count};
use crate::curve::Curve;
use crate::images::{self, Found, Partners};
use crate::output::{Overwrite, prepare_folder};
use crate::report::{Entry, Report};
use crate::training::{Effort, Tuning};
use anyhow::{Context, Result, bail};
use archive::Archive;
use clap::Args;
use limpid_images::{Corpus, ImageModel, Lesson};
use limpid_runner::Step;
use limpid_store::ModelFile;
use serde_json::{Value, json};
use shard::Shard;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  limpid denoise noisy/ --out clean/
  limpid denoise noisy/ --out clean/ --seconds 15 --report report.html
  limpid denoise scan.tif --model photos.safetensors --out clean/
  limpid denoise archive/ --model scope.safetensors --out clean/ --shard 3/8 --resume";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Denoise {
    /// Images and folders of images: PNG, JPEG, TIFF, IDX and .npy
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The folder for the results, made if need be. Each keeps its input's name and form
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Apply what `limpid train` saved, instead of learning from the inputs
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["seconds", "steps", "Tuning"])]
    model: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Do only the files that have no result yet
    #[arg(long)]
    resume: bool,
    /// Do only share I of N, for one of several workers
    #[arg(long, value_name = "I/N", requires = "model")]
    shard: Option<Shard>,
    /// Write a page with before, after and what was removed
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Clean images of the same names, to measure PSNR and SSIM by. Nothing learns from them
    #[arg(long, value_name = "DIR")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    tuning: Tuning,
}

/// A model, and how to use it.
struct Chosen {
    /// `None` if there was no noise to learn from.
    model: Option<ImageModel>,
    passes: u8,
    training: Value,
}

impl Denoise {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let start = Instant::now();
        let (all, others) = images::find(&self.inputs, Some(&self.out))?;
        let references =
            self.reference.as_deref().map(|folder| Partners::new(folder, &all)).transpose()?;
        let loaded = self.model.as_deref().map(|path| -> Result<_> {
            let file = ModelFile::load(path)?;
            let model = ImageModel::from_file(&file).with_context(|| path.display().to_string())?;
            Ok(Chosen { model: Some(model), passes: 1, training: file.training().clone() })
        });
        let loaded = loaded.transpose()?;
        let (files, skipped) = self.due(&all, references.as_ref())?;
        let real = |path: &PathBuf| path.canonicalize().ok();
        if let Some(out) = real(&self.out)
            && self.inputs.iter().filter_map(real).any(|input| out.starts_with(input))
        {
            console.note(format_args!(
                "{} holds the results, so nothing in it is an input",
                self.out.display()
            ));
        }
        if others > 0 {
            console
                .note(format_args!("Passing over {} not named like images", count(others, "file")));
        }
        let chosen = match loaded {
            Some(chosen) => chosen,
            None => self.learn(console, if files.is_empty() { &[] } else { &all }, start)?,
        };

        let denoiser =
            chosen.model.as_ref().map(|model| model.denoiser().with_passes(chosen.passes));
        let shown = if self.report.is_some() { Report::MOST_PICTURES } else { 0 };
        let archive = Archive {
            denoiser,
            out: &self.out,
            references: references.as_ref(),
            shown,
            detailed: console.json,
        };
        let mut report = Report::new("Denoised images", &chosen.training);
        report.entries = archive.denoise(console, &files);
        if let Some(path) = &self.report {
            report.save(path)?;
        }
        let failed = files.len() - report.entries.len();
        self.summarise(console, &report, [skipped, failed], start)?;
        match failed {
            0 => Ok(()),
            _ => bail!("{} could not be denoised, as said above", count(failed, "file")),
        }
    }

    /// The files that this run is to do, and the number that `--resume` skips. Whatever could stop
    /// their results from being written is refused here.
    fn due(&self, all: &[Found], references: Option<&Partners>) -> Result<(Vec<Found>, usize)> {
        let mut names = HashMap::new();
        for file in all {
            if let Some(other) = names.insert(&file.name, &file.path) {
                let (first, second) = (other.display(), file.path.display());
                bail!(
                    "{first} and {second} would both become {}; give the folder that holds them",
                    self.out.join(&file.name).display()
                );
            }
        }
        let inputs = all.iter().map(|file| &file.path).chain(&self.model);
        let guard =
            self.overwrite.guard(inputs.chain(references.into_iter().flat_map(Partners::paths)));
        let mut sorted: Vec<_> = all.iter().collect();
        sorted.sort_by_key(|file| &file.name);
        let (mut files, mut skipped) = (Vec::new(), 0);
        for (position, file) in sorted.into_iter().enumerate() {
            let out = self.out.join(&file.name);
            if self.shard.is_some_and(|shard| !shard.holds(position)) {
                continue;
            } else if self.resume && out.is_file() && !guard.is_input(&out) {
                skipped += 1;
                continue;
            }
            guard.check(&out)?;
            references.map(|references| references.of(file)).transpose()?;
            files.push(file.clone());
        }
        prepare_folder(&self.out)?;
        if let Some(report) = &self.report {
            guard.prepare_report(
                report,
                self.resume,
                all.iter().map(|file| self.out.join(&file.name)),
            )?;
        }
        if self.resume {
            let outs: Vec<_> = files.iter().map(|file| self.out.join(&file.name)).collect();
            limpid_store::remove_drafts(outs.iter().map(PathBuf::as_path));
        }
        Ok((files, skipped))
    }

    fn learn(&self, console: &Console, files: &[Found], start: Instant) -> Result<Chosen> {
        let mut corpus = Corpus::new(Lesson::Alone, files.len(), self.effort.budget());
        // Files that fail here are named when their turn comes.
        let loaded = images::load(&mut corpus, files, None, self.effort.seed);
        let mut plan = match corpus.plan(self.tuning.arch.clone()) {
            Err(limpid_images::Error::NothingToLearn) => {
                return Ok(Chosen { model: None, passes: 1, training: Value::Null });
            }
            plan => plan?,
        };
        plan.settings = self.tuning.settings(&self.effort, plan.settings)?;
        let passes = plan.leave_time_to_apply(loaded.samples, start.elapsed());
        console.note(format_args!(
            "Learning {} from the noise in {}",
            plan.spec,
            count(files.len(), "file")
        ));
        let (progress, mut curve) = (console.progress("Learning"), Curve::default());
        let (model, _) =
            corpus.prepare(plan)?.learn_on(crate::machine::trainer(), &mut |step: &Step| {
                progress.set(step.spent);
                curve.add(step);
                ControlFlow::Continue(())
            })?;
        if curve.exploded() {
            bail!(Curve::EXPLODED);
        }
        Ok(Chosen { model: Some(model), passes, training: json!({ "curve": curve }) })
    }

    fn summarise(
        &self,
        console: &Console,
        report: &Report,
        [skipped, failed]: [usize; 2],
        start: Instant,
    ) -> Result<()> {
        let (entries, seconds) = (&report.entries, start.elapsed().as_secs_f64());
        let unchanged: Vec<_> = entries.iter().filter(|entry| !entry.changed).collect();
        if let Some(first) = unchanged.first() {
            let (files, more) =
                (count(unchanged.len(), "file"), if unchanged.len() > 1 { ", ..." } else { "" });
            console
                .note(format_args!("Copied {files} in which no noise shows: {}{more}", first.name));
        }
        if skipped > 0 {
            console.note(format_args!("Skipped {} done before", count(skipped, "file")));
        }
        let scores = Entry::mean_scores(entries);
        if let Some(scores) = scores {
            console.note(scores);
        }
        let folder = self.out.join("");
        let line = format_args!(
            "Wrote {} to {} in {seconds:.1} s",
            count(entries.len(), "file"),
            folder.display()
        );
        let steps = report.curve.as_ref().filter(|_| self.model.is_none()).map(|curve| curve.steps);
        console.summary(
            line,
            json!({
                "written": entries.len(), "skipped": skipped, "failed": failed, "steps": steps,
                "seconds": seconds, "scores": scores, "files": entries,
            }),
        )
    }
}
