//! `cargo xtask bench`.

mod drift;
mod engine;
mod lag;
mod library;
pub(crate) mod table;
mod timing;
pub(crate) mod train;
mod watch;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Time whole training steps, as xtask/peers/train_step.py does for Keras, JAX and PyTorch.
    ///
    /// A step gathers a random batch, adds clipped Gaussian noise, runs forward and backward with
    /// binary cross-entropy, and updates the weights. The last line printed is JSON, with the
    /// median of five timed windows as `examples_per_s`.
    Train(train::Args),
    /// Measure on the CPU what a GPU's lag costs BBTADD.
    Lag(lag::Args),
    /// Tabulate the time of each feature of the libraries, at three sizes.
    Library(library::Args),
    /// Tabulate the engine's speed on each instruction set of this machine.
    Engine,
    /// Tabulate each drift detector's false alarms, delay and time, beside river's.
    Drift(drift::Args),
    /// Tabulate the false alarms, delays, speed and memory of `limpid watch`.
    Watch(watch::Args),
}

pub(crate) fn run(command: &Command) -> anyhow::Result<()> {
    match command {
        Command::Train(args) => train::run(args),
        Command::Lag(args) => lag::run(args),
        Command::Library(args) => library::run(args),
        Command::Engine => engine::run(),
        Command::Drift(args) => drift::run(args),
        Command::Watch(args) => watch::run(args),
    }
}
