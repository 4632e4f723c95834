//! `limpid train`: what images and tables share.

mod checkpoint;
mod checksum;
mod images;
mod keeper;
mod table;

use crate::console::{Console, count};
use crate::curve::Curve;
use crate::output::{Overwrite, prepare_folder};
use crate::training::{Effort, Tuning};
use anyhow::{Result, anyhow, bail};
use checkpoint::{Checkpoint, Origin};
use checksum::Checksum;
use clap::Args;
use keeper::Keeper;
use limpid_runner::Observer;
use limpid_store::ModelFile;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  limpid train photos/ --noise gaussian:0.1 --out photos.safetensors
  limpid train noisy/ --target clean/ --out scope.safetensors
  limpid train noisy/ --seconds 120 --out scope.safetensors
  limpid train activities.csv --label activity --out model.safetensors";

/// The fields that are serialised decide the model, so a checkpoint must agree with them.
#[derive(Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Train {
    /// Images and folders of images, or one table
    #[arg(required = true)]
    #[serde(skip)]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "FILE")]
    #[serde(skip)]
    out: PathBuf,
    #[command(flatten)]
    #[serde(skip)]
    overwrite: Overwrite,
    /// Go on from the checkpoint that the same command left beside --out
    #[arg(long)]
    #[serde(skip)]
    resume: bool,
    #[command(flatten)]
    #[serde(flatten)]
    images: images::Options,
    #[command(flatten)]
    #[serde(flatten)]
    table: table::TableOptions,
    #[command(flatten)]
    #[serde(flatten)]
    effort: Effort,
    #[command(flatten)]
    #[serde(flatten)]
    tuning: Tuning,
}

/// How a model was trained, as its file tells it.
#[derive(Serialize, Deserialize)]
struct Record {
    #[serde(flatten)]
    origin: Origin,
    /// The step from which the weights come, if the run diverged later.
    diverged_after: Option<u64>,
    /// What the job itself has to say.
    #[serde(flatten)]
    job: Value,
    curve: Curve,
}

impl Train {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        if table::is_meant(&self) {
            table::run(&self, console)
        } else {
            images::run(&self, console)
        }
    }

    /// What is left for the job itself, beside its checkpoints.
    fn effort(&self) -> Effort {
        self.effort.sparing(1.0 / f64::from(keeper::PATIENCE))
    }

    /// Refuses an `--out` that may not be written. Call it before any long work.
    fn check_out(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let (guard, checkpoint) = (self.overwrite.guard(inputs), checkpoint::path_for(&self.out));
        if self.resume {
            return prepare_folder(self.out.parent().unwrap_or(&self.out));
        }
        if guard.check(&checkpoint).is_err() {
            bail!(
                "{} is from a run that stopped; give --resume to go on, or --force to start again",
                checkpoint.display()
            );
        }
        guard.prepare(&self.out)
    }

    /// Runs `job` under checkpoints, and saves the model that it gives. It learns from the files
    /// `read`, which hold `data`.
    fn train(
        &self,
        console: &Console,
        read: &[PathBuf],
        data: &Checksum,
        job: impl Fn(&mut dyn Observer) -> Result<ModelFile>,
    ) -> Result<ModelFile> {
        let (start, path, origin) =
            (Instant::now(), checkpoint::path_for(&self.out), Origin::new(self, data)?);
        if self.resume {
            limpid_store::remove_drafts([self.out.as_path(), &path]);
            if let Some(model) = self.finished(&origin, read)? {
                _ = std::fs::remove_file(&path);
                console.summary(
                    format_args!("{} is already trained", self.out.display()),
                    json!({ "model": self.out.to_string_lossy(), "kind": model.kind() }),
                )?;
                return Ok(model);
            }
        }
        let mut checkpoint =
            Checkpoint { origin: origin.clone(), runs: Vec::new(), curve: Curve::default() };
        if self.resume && path.exists() {
            checkpoint = checkpoint::FORMAT.load(&path)?;
            origin.check(&checkpoint.origin, &path)?;
            console.note(format_args!("Going on from step {}", checkpoint.curve.steps));
        }

        keeper::catch_signals()?;
        let mut keeper = Keeper::new(console, &path, checkpoint);
        let result = match job(&mut keeper) {
            Ok(_) if keeper.exploded() => Err(anyhow!(Curve::EXPLODED)),
            result => result,
        };
        let (model, failure) = match result {
            Ok(model) => (model, None),
            // The checkpoint stays, for another try.
            Err(error) if crate::machine::gpu_failed(&error) => return Err(error),
            Err(error) => {
                let Some((mut replay, step)) = keeper.last_good() else { return Err(error) };
                // An error that the last good weights do not meet again came from the weights.
                let Ok(model) = job(&mut replay) else { return Err(error) };
                (model, Some((error, step)))
            }
        };
        let (curve, diverged_after) =
            (keeper.checkpoint.curve.clone(), failure.as_ref().map(|failure| failure.1));
        drop(keeper);
        let (out, seconds) = (self.out.to_string_lossy(), start.elapsed().as_secs_f64());
        let (steps, loss) = (curve.steps as usize, curve.losses.last());
        let summary = json!({
            "model": out, "kind": model.kind(), "steps": steps, "loss": loss, "seconds": seconds,
        });
        let line = format!("Saved {out} after {} in {seconds:.1} s", count(steps, "step"));
        let job = if model.training().is_object() { model.training().clone() } else { json!({}) };
        let model = model.with_training(&Record { origin, diverged_after, job, curve })?;
        model.save(&self.out)?;
        _ = std::fs::remove_file(&path);
        if let Some((error, step)) = failure {
            bail!("{error:#}. {out} has the last good weights, from step {step}");
        }
        console.summary(line, summary).map(|()| model)
    }

    /// The model at `--out`, if this very training made it. Any other file there is refused, unless
    /// it may be replaced.
    fn finished(&self, origin: &Origin, read: &[PathBuf]) -> Result<Option<ModelFile>> {
        let model = ModelFile::load(&self.out).ok();
        let record = model.as_ref().and_then(|model| Record::deserialize(model.training()).ok());
        let taken = self.overwrite.guard(read).check(&self.out);
        let Some(record) = record else { return taken.map(|()| None) };
        match (origin.check(&record.origin, &self.out), taken) {
            (Ok(()), _) if record.diverged_after.is_none() => Ok(model),
            (Err(difference), Err(taken)) => bail!("{difference}. {taken}"),
            (_, taken) => taken.map(|()| None),
        }
    }
}
