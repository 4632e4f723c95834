//! One batch's losses and gradient, on the GPU and on the CPU.

use super::cases::{Made, examples, model, table_model};
use super::{Failures, within};
use crate::bench::table::Table;
use anyhow::Result;
use limpid_data::{Labelled, Noise};
use limpid_models::Architecture;
use limpid_models::Loss::{self, CrossEntropy, SigmoidSquared, Softmax, Squared};
use limpid_runner::{Device, Task};

/// A model, its image, its loss and a batch size.
type Case = (&'static str, [usize; 3], Loss, usize);

/// Odd sides, widths that fill no vector, colour, a single pixel and the largest tiles are all here.
const SMALL: [Case; 17] = [
    ("conv:16,8,8", [1, 28, 28], CrossEntropy, 4),
    ("conv:16,8,8", [1, 28, 28], CrossEntropy, 26),
    ("conv:12,20,12", [1, 24, 24], CrossEntropy, 3),
    ("conv:5,7,3,6", [3, 13, 19], Squared, 14),
    ("conv:6", [2, 9, 4], SigmoidSquared, 1),
    ("conv:3,4", [4, 1, 1], CrossEntropy, 5),
    ("conv:32,32,32", [1, 40, 40], CrossEntropy, 2),
    ("conv:70,37,9,5", [3, 13, 11], SigmoidSquared, 7),
    ("conv:4,8", [1, 6, 5], Softmax, 9),
    ("unet:8,12x1,8x0", [1, 16, 12], Squared, 3),
    ("unet:5x1,7x1", [3, 11, 9], CrossEntropy, 6),
    ("unet:20x0", [1, 64, 64], Squared, 32),
    ("dense:3,64,3", [1, 1, 3], Squared, 16_384),
    ("dense:784,256,784", [1, 28, 28], CrossEntropy, 16),
    ("dense:37,130,5,37", [1, 1, 37], SigmoidSquared, 600),
    ("dense:9,9", [1, 1, 9], Squared, 1),
    ("dense:20,12,45", [1, 1, 20], Softmax, 33),
];

/// The benchmarks' own.
const LARGE: [Case; 5] = [
    ("conv:16,8,8", [1, 28, 28], CrossEntropy, 128),
    ("conv:16,8,8", [1, 28, 28], CrossEntropy, 1024),
    ("conv:32,32,32", [1, 64, 64], CrossEntropy, 128),
    ("unet:32,32,32", [1, 48, 48], Squared, 12),
    ("dense:784,256,784", [1, 28, 28], CrossEntropy, 128),
];

pub(super) fn compare(large_too: bool, failures: &mut Failures) -> Result<()> {
    let note = "The length of the GPU's error over that of the CPU's result; for a gradient, in the worst layer.";
    let table = Table::start(
        "Losses and gradients",
        note,
        &["Model, image, loss, batch", "Kernels", "Losses ", "Gradient"],
    )?;
    for &(spec, image, loss, batch) in SMALL.iter().chain(LARGE.iter().filter(|_| large_too)) {
        let case = format!("{spec} {image:?} {loss:?} {batch}");
        failures.row(&table, &case, stored(model(spec, image, loss)?, batch))?;
    }
    for (case, architecture) in [
        ("conv:6 from the host", model("conv:6", [2, 9, 4], SigmoidSquared)?),
        ("A table's mixed loss", table_model()?),
    ] {
        failures.row(
            &table,
            case,
            cells(&architecture, &Task::custom(&Made(&architecture)), 17),
        )?;
    }
    table.end()
}

fn stored(architecture: Architecture, batch: usize) -> Result<Vec<String>> {
    let (noise, examples) = (Noise::Clipped(0.3), examples(architecture.input(), batch)?);
    let labels = (0..batch).map(|i| 7 * i % architecture.output().values()).collect();
    let labelled = Labelled::new(examples, labels)?;
    let task = match architecture.loss() {
        Softmax => Task::classify(&labelled, noise),
        _ => Task::denoise(labelled.examples(), noise),
    };
    cells(&architecture, &task, batch)
}

fn cells(architecture: &Architecture, task: &Task, batch: usize) -> Result<Vec<String>> {
    let found = Device::compare(architecture, task, batch)?;
    let kernels = if found.fused { "fused" } else { "layered" };
    // Most errors are near 1e-6, but rounding may tip a ReLU or a pooling the other way.
    Ok(vec![kernels.into(), within(found.losses, 1e-4)?, within(found.gradient, 5e-3)?])
}
