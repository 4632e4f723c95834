//! A denoising auto-encoder that learns, row by row, how a group's scores go together.

use crate::Error;
use limpid_models::{Activation, Architecture, Engine, Loss, Network, Rows};
use limpid_optim::Block;
use limpid_optim::saosa::{Sample, Saosa, SaosaState};
use limpid_sampling::{Pool, Ticket};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize, Serializer};

const POOL_ROWS: usize = 1024;
const BATCH: usize = 32;
/// The deviation of the noise that it learns to remove. What it removes from a clean row is then
/// large along just those directions in which the rows hardly vary.
const NOISE: f32 = 0.4;
/// The rows that it takes to learn a stream, with a step after nearly each.
const STUDY_ROWS: u64 = 256;
/// Rows between later steps.
const MOST_STEP_GAP: u64 = 64;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Saved<Vec<f32>, SaosaState, Pool<Vec<f32>>>")]
pub(crate) struct Encoder {
    network: Network,
    engine: Engine,
    saosa: Saosa,
    pool: Pool<Vec<f32>>,
    /// Rows learnt since the last restart.
    rows: u64,
}

impl Encoder {
    pub(crate) fn new(width: usize) -> Result<Self, Error> {
        // Noise, not a narrow layer, keeps it from copying, so the stream may have any rank.
        let widths = [width, (2 * width).max(16), width];
        let network =
            Network::new(Architecture::dense(&widths, Activation::Relu, Loss::Squared)?, 1);
        let matrices = network.architecture().layers().iter().map(|layer| layer.matrix());
        let blocks: Vec<_> = matrices.map(|(rows, columns)| Block { rows, columns }).collect();
        let engine = Engine::new(network.architecture());
        Ok(Self {
            network,
            engine,
            saosa: Saosa::new(&blocks)?,
            pool: Pool::new(POOL_ROWS)?,
            rows: 0,
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.network.architecture().input().values()
    }

    /// Whether it has seen enough rows for its error to mean something.
    pub(crate) fn is_ready(&self) -> bool {
        self.rows >= STUDY_ROWS
    }

    /// The row as it would be without noise.
    pub(crate) fn denoise(&mut self, row: &[f32]) -> Result<Vec<f32>, Error> {
        Ok(self.engine.outputs(&self.network, row)?)
    }

    pub(crate) fn learn(&mut self, row: Vec<f32>) -> Result<(), Error> {
        self.pool.push(row)?;
        self.rows = self.rows.wrapping_add(1);
        let gap = (self.rows / 128).next_power_of_two().min(MOST_STEP_GAP);
        if self.pool.len() >= BATCH && self.rows.is_multiple_of(gap) { self.step() } else { Ok(()) }
    }

    fn step(&mut self) -> Result<(), Error> {
        // Seeding each step leaves no generator to save.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.saosa.state().steps);
        let mut tickets = [Ticket::default(); BATCH];
        self.pool.fill(&mut rng, &mut tickets)?;
        let rows = tickets.iter().filter_map(|&ticket| self.pool.get(ticket));
        let clean = rows.map(Vec::as_slice).collect::<Vec<_>>().concat();
        let corrupt = |score: &f32| score + NOISE * rng.sample::<f32, _>(StandardNormal);
        let noisy: Vec<_> = clean.iter().map(corrupt).collect();
        let batch = Rows::new(BATCH, &noisy, &clean)?;
        if self.saosa.wants_samples() {
            let probes = self.engine.probe(&self.network, &batch, rng.next_u64())?;
            let samples = probes
                .iter()
                .map(|probe| Sample { inputs: &probe.inputs, sensitivity: &probe.sensitivity });
            self.saosa.observe(&samples.collect::<Vec<_>>())?;
        }
        let (mut losses, mut gradient) = ([0.0; BATCH], vec![0.0; self.network.parameters().len()]);
        self.engine.gradient(&self.network, &batch, &mut losses, &mut gradient)?;
        // Short steps keep the error steady once the stream is learnt.
        let factor = if self.is_ready() { 0.2 } else { 1.0 };
        let loss = losses.iter().sum::<f32>() / BATCH as f32;
        self.saosa.step(self.network.parameters_mut(), &gradient, loss, factor)?;
        Ok(self.pool.update(&tickets, &losses)?)
    }

    /// Forgets the rows, and learns quickly again from its present weights.
    pub(crate) fn restart(&mut self) -> Result<(), Error> {
        (self.pool, self.rows) = (Pool::new(POOL_ROWS)?, 0);
        Ok(())
    }
}

/// Borrowed when it is saved, and owned when it is loaded.
#[derive(Serialize, Deserialize)]
struct Saved<Parameters, State, Examples> {
    width: u8,
    parameters: Parameters,
    saosa: State,
    pool: Examples,
    rows: u64,
}

impl Serialize for Encoder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { network, saosa, pool, rows, .. } = self;
        let (width, parameters) = (self.width() as u8, network.parameters());
        Saved { width, parameters, saosa: saosa.state(), pool, rows: *rows }.serialize(serializer)
    }
}

impl TryFrom<Saved<Vec<f32>, SaosaState, Pool<Vec<f32>>>> for Encoder {
    type Error = Error;

    fn try_from(saved: Saved<Vec<f32>, SaosaState, Pool<Vec<f32>>>) -> Result<Self, Error> {
        let Saved { width, parameters, saosa, pool, rows } = saved;
        let mut fresh = Self::new(width.into())?;
        fresh.saosa.restore(saosa)?;
        if pool.capacity() != POOL_ROWS || pool.iter().any(|(_, row)| row.len() != fresh.width()) {
            return Err(Error::State("the pool does not fit the auto-encoder".into()));
        }
        let network = Network::with_parameters(fresh.network.architecture().clone(), parameters)?;
        Ok(Self { network, pool, rows, ..fresh })
    }
}
