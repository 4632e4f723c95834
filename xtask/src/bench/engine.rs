//! `cargo xtask bench engine`: the same networks on each instruction set.

use super::table::Table;
use super::timing::{fastest, figure};
use anyhow::Result;
use limpid_models::{Engine, Isa, Loss, Network, Rows, Shape, Spec};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use std::time::Duration;

const ENOUGH: Duration = Duration::from_millis(400);

/// A model, its images' channels and side, and a batch.
const CASES: [(&str, usize, usize, usize); 9] = [
    ("conv:16,8,8", 1, 28, 128),
    ("conv:12,20,12", 1, 36, 48),
    ("conv:32,32,32", 1, 64, 32),
    ("conv:64,128", 3, 32, 32),
    ("conv:256,256,256", 1, 8, 64),
    ("unet:32,32,32", 1, 48, 12),
    ("unet:48x3,48x3,48x3", 3, 48, 24),
    ("unet:32,32,32", 1, 512, 2),
    ("dense:784,256,784", 1, 28, 128),
];

pub(crate) fn run() -> Result<()> {
    let sets = Isa::available();
    let sets = &sets[..sets.len().min(2)];
    let timed = ["Gradient", "Output"]
        .map(|what| sets.iter().map(move |isa| format!("{what}, {}", isa.name())));
    let timed: Vec<_> = timed.into_iter().flatten().collect();
    let columns: Vec<_> = ["Model", "Images in a batch"]
        .into_iter()
        .chain(timed.iter().map(String::as_str))
        .collect();
    let note = format!("Milliseconds for a batch, on {} threads.", rayon::current_num_threads());
    let table = Table::start("Instruction sets", &note, &columns)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for (model, channels, side, batch) in CASES {
        let image = Shape { channels, height: side, width: side };
        let network = Network::new(model.parse::<Spec>()?.architecture(image, Loss::Squared)?, 0);
        let inputs: Vec<f32> = (0..batch * image.values()).map(|_| rng.random()).collect();
        let rows = Rows::new(batch, &inputs, &inputs)?;
        let (mut losses, mut gradient) = (vec![0.0; batch], network.parameters().to_vec());
        let mut cells = vec![format!("`{model}`"), format!("{batch} of {channels}x{side}x{side}")];
        for learns in [true, false] {
            for &isa in sets {
                let mut engine = Engine::with_isa(network.architecture(), isa);
                let seconds = fastest(ENOUGH, || match learns {
                    true => Ok(engine.gradient(&network, &rows, &mut losses, &mut gradient)?),
                    false => Ok(engine.outputs(&network, &inputs).map(drop)?),
                })?;
                cells.push(figure(1000.0 * seconds));
            }
        }
        table.row(&cells)?;
    }
    table.end()
}
