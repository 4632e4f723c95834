//! The defaults: how large a job's networks are and how long they train, by the table's size.

use crate::jobs::Study;
use crate::layout::{Detail, Layout, knots};
use crate::{Error, Job};
use limpid_models::{Activation, Architecture, MixedLoss};
use limpid_optim::{Config, Decay, Rotation, Schedule};
use limpid_runner::{Method, Recipe};

/// The most weights in a network's first and last layers together, unless it has the least width.
const MOST_WEIGHTS: usize = 1 << 21;
/// The same, for each row of a short table.
const WEIGHTS_PER_ROW: usize = 50_000;
/// Ramps are given out until a network has about this many inputs.
const RAMPED_INPUTS: usize = 320;

/// What a job gets on a table of ordinary width.
#[derive(Clone, Copy, Debug)]
struct Size {
    /// Networks whose answers are averaged.
    members: usize,
    /// Units in a hidden layer.
    width: usize,
    /// Ramps for each number.
    bins: usize,
    batch: usize,
    steps: u64,
    weight_decay: f32,
}

impl Size {
    fn of(job: Job, rows: usize) -> Self {
        let (members, width, bins, batch, steps, weight_decay) = match (job, rows) {
            // With more units or steps, a scorer learns the odd rows too.
            (Job::Score, ..10_000) => (4, 48, 4, 64, 500, 0.1),
            (Job::Score, _) => (4, 64, 4, 128, 1500, 0.05),
            (Job::Encode, ..1500) => (1, 64, 0, 64, 400, 0.2),
            (Job::Encode, ..100_000) => (1, 96, 0, 192, 700, 0.1),
            (Job::Encode, _) => (1, 128, 0, 512, 1500, 0.02),
            (Job::Classify, ..1500) => (4, 64, 4, 64, 400, 0.3),
            (Job::Classify, ..10_000) => (2, 96, 8, 192, 450, 0.5),
            (_, ..1500) => (4, 64, 4, 64, 450, 0.2),
            (_, ..10_000) => (2, 96, 8, 192, 700, 0.1),
            (_, ..100_000) => (2, 128, 16, 384, 900, 0.05),
            (_, ..500_000) => (2, 128, 16, 512, 1500, 0.03),
            _ => (2, 160, 16, 512, 2000, 0.02),
        };
        Self { members, width, bins, batch, steps, weight_decay }
    }
}

/// What a job's networks answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Head {
    /// The row's cells.
    Cells,
    /// The same, through a linear layer of this many codes.
    Codes(usize),
    /// One of this many classes.
    Classes(usize),
}

/// One job's networks and their training.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub detail: Detail,
    pub layout: Layout,
    pub architecture: Architecture,
    pub members: usize,
    pub recipe: Recipe,
    pub steps: u64,
}

impl Plan {
    /// `hidden` replaces the default widths.
    pub(crate) fn new(
        job: Job,
        head: Head,
        study: &Study,
        hidden: Option<&[usize]>,
    ) -> Result<Self, Error> {
        let rows = study.rows.len();
        let size = Size::of(job, rows);
        let detail = detail(study, size.bins);
        let layout = Layout::new(study.columns, &detail);

        let loss = match head {
            Head::Classes(classes) => MixedLoss { numbers: 0, categories: vec![classes] },
            Head::Cells | Head::Codes(_) => layout.loss.clone(),
        };
        let edges = layout.inputs + loss.outputs().unwrap_or_default();
        let widest = (MOST_WEIGHTS.min(WEIGHTS_PER_ROW.saturating_mul(rows)) / edges).max(8);
        let answers = if let Head::Classes(classes) = head { classes } else { study.columns.len() };
        let width = answers.clamp(size.width, 2 * size.width).min(widest);
        let relu = |&units: &usize| (units, Activation::Relu);
        let layers: Vec<_> = match head {
            Head::Codes(dims) => {
                let default = [width.max(widest.min(2 * dims)).max(dims)];
                let side = hidden.unwrap_or(&default).iter().map(relu);
                side.clone().chain([(dims, Activation::Identity)]).chain(side.rev()).collect()
            }
            _ => hidden.unwrap_or(&[width; 2]).iter().map(relu).collect(),
        };
        let architecture = Architecture::mixed(layout.inputs, &layers, loss)?;

        // A wide table trades steps for weights, and a short one has no use for many.
        let weights = architecture.parameter_count();
        let batch = size.batch.min((2 * rows).max(16));
        let affordable = (size.steps as f64 * (400_000.0 / weights as f64).sqrt()) as u64;
        let steps = size.steps.min(affordable).min(50 + 5 * rows as u64).max(50);
        let members = if weights > 250_000 { size.members.min(2) } else { size.members };
        let recipe = recipe(job, layout.inputs, batch, size.weight_decay);
        Ok(Self { detail, layout, architecture, members, recipe, steps })
    }
}

/// As much detail as the table's length can inform, and its width leaves room for.
fn detail(&Study { columns, grid, ref rows }: &Study, bins: usize) -> Detail {
    let numbers = columns.iter().filter(|column| column.is_number()).count();
    let bins = bins.min((RAMPED_INPUTS / numbers.max(1)).saturating_sub(2)).min(rows.len() / 16);
    Detail {
        slots: (32_768 / (columns.len() - numbers).max(1)).clamp(4, 1024),
        // Among many columns, one gap read as the mean does little harm.
        flags: columns.len() <= 200,
        knots: knots(columns, grid, &rows[..rows.len().min(1 << 14)], bins),
    }
}

fn recipe(job: Job, inputs: usize, batch: usize, weight_decay: f32) -> Recipe {
    // Each input's weight moves by about the rate, and a neuron feels them all.
    let damping = (128.0 / inputs as f32).min(1.0).powf(0.75);
    let soap = |longest_side| Config {
        rotation: Some(Rotation { beta: 0.95, longest_side }),
        ..Config::soap(0.02 * damping)
    };
    let config = match job {
        Job::Score => Config::adam(0.006 * damping),
        // Classes often differ along directions in which the columns vary little.
        Job::Classify => soap(640),
        Job::Impute | Job::Encode => soap(400),
    };
    Recipe {
        method: Method::Gradient(Config { weight_decay, ..config }),
        schedule: Schedule { warmup_steps: 10, decay: Decay::Linear },
        batch,
        ..Recipe::classic()
    }
}
