//! Seeded streams of rows. Each column has a variance of 1, before its own level and unit.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use std::f64::consts::{E, TAU};

/// The columns that a change touches, as far as the stream has them.
pub(super) const TOUCHED: [usize; 3] = [0, 10, 20];

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Independent,
    /// This many hidden factors explain 90% of each column.
    Factors(usize),
    /// Ten sets of three columns, correlated at 0.9. The touched columns are one such set, so
    /// their shift lies along what an auto-encoder learns.
    Triples,
    /// Student's t with three degrees of freedom.
    Heavy,
    LogNormal,
    /// Each value keeps this share of the one before.
    Memory(f64),
    /// Half of the variance is a cycle of 288 rows.
    Seasonal,
    /// Steps of variance 1.
    RandomWalk,
    /// Flags that are set in 1% to 50% of rows.
    Flags,
    /// Five factors, and a tenth of the cells missing.
    Gaps,
}

impl Kind {
    pub(super) fn name(self) -> String {
        match self {
            Self::Independent => "independent".into(),
            Self::Factors(count) => format!("{count} factors"),
            Self::Triples => "correlated triples".into(),
            Self::Heavy => "Student's t(3)".into(),
            Self::LogNormal => "log-normal".into(),
            Self::Memory(share) => format!("autocorrelated, {share}"),
            Self::Seasonal => "seasonal".into(),
            Self::RandomWalk => "random walk".into(),
            Self::Flags => "flags".into(),
            Self::Gaps => "5 factors, 10% gaps".into(),
        }
    }
}

/// What happens to the touched columns.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Shift(f64),
    Spread(f64),
    /// They become independent of all others.
    Part,
    /// They become correlated at 0.7.
    Join,
}

impl Change {
    pub(super) fn name(self) -> String {
        match self {
            Self::Shift(size) => format!("shift of {size}"),
            Self::Spread(factor) => format!("spread times {factor}"),
            Self::Part => "correlation lost".into(),
            Self::Join => "correlation of 0.7 gained".into(),
        }
    }
}

pub(super) struct Stream {
    kind: Kind,
    rng: Xoshiro256PlusPlus,
    /// For each column, the weights of the factors, of length 1.
    loadings: Vec<Vec<f64>>,
    last: Vec<f64>,
    rows: u64,
}

impl Stream {
    pub(super) fn new(kind: Kind, columns: usize, seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let loadings = (0..columns).map(|column| {
            let weights = match kind {
                Kind::Factors(count) => normals(&mut rng, count),
                Kind::Gaps => normals(&mut rng, 5),
                Kind::Triples => (0..10).map(|set| f64::from(set == column % 10)).collect(),
                _ => Vec::new(),
            };
            let length = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
            weights.iter().map(|weight| weight / length).collect()
        });
        let loadings = loadings.collect();
        Self { kind, loadings, last: normals(&mut rng, columns), rng, rows: 0 }
    }

    pub(super) fn row(&mut self, change: Option<Change>) -> Vec<f64> {
        self.rows += 1;
        let factors = normals(&mut self.rng, self.loadings[0].len());
        let (shared, columns) = (self.normal(), self.last.len());
        let value = |column: usize| {
            let usual = self.value(column, &factors);
            let value = match change.filter(|_| TOUCHED.contains(&column)) {
                None => usual,
                Some(Change::Shift(size)) => usual + size,
                Some(Change::Spread(factor)) => usual * factor,
                Some(Change::Part) => self.normal(),
                Some(Change::Join) => mix(0.7, shared, usual),
            };
            (value + column as f64) * 10_f64.powi(column as i32 % 3)
        };
        (0..columns).map(value).collect()
    }

    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    fn value(&mut self, column: usize, factors: &[f64]) -> f64 {
        let (noise, last) = (self.normal(), self.last[column]);
        self.last[column] = match self.kind {
            Kind::Independent => noise,
            Kind::Gaps if self.rng.random_bool(0.1) => f64::NAN,
            Kind::Factors(_) | Kind::Triples | Kind::Gaps => {
                mix(0.9, self.loadings[column].iter().zip(factors).map(|(a, b)| a * b).sum(), noise)
            }
            Kind::Heavy => noise / (0..3).map(|_| self.normal().powi(2)).sum::<f64>().sqrt(),
            Kind::LogNormal => (noise.exp() - E.sqrt()) / (E * E - E).sqrt(),
            Kind::Memory(share) => mix(share * share, last, noise),
            Kind::Seasonal => mix(
                0.5,
                2_f64.sqrt() * (TAU * self.rows as f64 / 288.0 + column as f64).sin(),
                noise,
            ),
            Kind::RandomWalk => last + noise,
            Kind::Flags => {
                let chance: f64 = [0.1, 0.01, 0.5][column % 3];
                (f64::from(self.rng.random_bool(chance)) - chance)
                    / (chance * (1.0 - chance)).sqrt()
            }
        };
        self.last[column]
    }
}

/// Takes `share` of its variance from `a`, and the rest from `b`.
fn mix(share: f64, a: f64, b: f64) -> f64 {
    share.sqrt() * a + (1.0 - share).sqrt() * b
}

fn normals(rng: &mut Xoshiro256PlusPlus, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}
