//! What resets the pods.

use limpid_drift::{
    Adwin, AutoCusum, AutoPageHinkley, Cusum, Detector, Direction, Error, PageHinkley, PaperCusum,
    Wstd,
};
use serde::{Deserialize, Serialize};

/// A detector, and the loss that it watches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watch {
    /// The detector.
    pub detector: DriftDetector,
    /// The way the loss must move.
    pub direction: Direction,
    /// The loss.
    pub signal: Signal,
}

impl Watch {
    /// Eqs. 10 and 11 as printed, with the settings of the first author's later work.
    pub const PAPER: Self = Self {
        detector: DriftDetector::PaperCusum { alpha: 0.01, lambda: 0.1 },
        direction: Direction::Fall,
        signal: Signal::BatchLoss,
    };

    pub(crate) fn start(self) -> Result<Watcher, Error> {
        use DriftDetector as Kind;
        let way = self.direction;
        Ok(match self.detector {
            Kind::PaperCusum { alpha, lambda } => {
                Watcher::PaperCusum(PaperCusum::new(alpha, lambda, way)?)
            }
            Kind::PageHinkley { slack, threshold } => {
                Watcher::PageHinkley(PageHinkley::new(slack, threshold, way)?)
            }
            Kind::Cusum { level, slack, threshold } => {
                Watcher::Cusum(Cusum::new(level, slack, threshold, way)?)
            }
            Kind::AutoCusum { interval, shift } => {
                Watcher::AutoCusum(AutoCusum::new(interval, shift, way)?)
            }
            Kind::AutoPageHinkley { interval, shift } => {
                Watcher::AutoPageHinkley(AutoPageHinkley::new(interval, shift, way)?)
            }
            Kind::Adwin { delta, clock } => Watcher::Adwin(Adwin::new(delta, clock, way)?),
            Kind::Wstd { significance, recent, older } => {
                Watcher::Wstd(Wstd::new(significance, recent, older, way)?)
            }
        })
    }
}

/// A [`DriftDetector`] at work. Unlike a trait object, it can be saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Watcher {
    PaperCusum(PaperCusum),
    PageHinkley(PageHinkley),
    Cusum(Cusum),
    AutoCusum(AutoCusum),
    AutoPageHinkley(AutoPageHinkley),
    Adwin(Adwin),
    Wstd(Wstd),
}

impl Watcher {
    pub(crate) fn detector(&mut self) -> &mut dyn Detector {
        match self {
            Self::PaperCusum(detector) => detector,
            Self::PageHinkley(detector) => detector,
            Self::Cusum(detector) => detector,
            Self::AutoCusum(detector) => detector,
            Self::AutoPageHinkley(detector) => detector,
            Self::Adwin(detector) => detector,
            Self::Wstd(detector) => detector,
        }
    }
}

/// A detector of `limpid-drift`, with the arguments of its constructor. DDM is not among them,
/// since it watches right and wrong answers, not a loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each constructor documents its arguments")]
pub enum DriftDetector {
    /// See [`PaperCusum::new`].
    PaperCusum { alpha: f64, lambda: f64 },
    /// See [`PageHinkley::new`].
    PageHinkley { slack: f64, threshold: f64 },
    /// See [`Cusum::new`].
    Cusum { level: f64, slack: f64, threshold: f64 },
    /// See [`AutoCusum::new`].
    AutoCusum { interval: u64, shift: f64 },
    /// See [`AutoPageHinkley::new`].
    AutoPageHinkley { interval: u64, shift: f64 },
    /// See [`Adwin::new`].
    Adwin { delta: f64, clock: u32 },
    /// See [`Wstd::new`].
    Wstd { significance: f64, recent: usize, older: usize },
}

/// The loss that a detector watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Each batch's mean loss, as in eq. 11. It costs nothing.
    BatchLoss,
    /// The loss on the task's validation set, as in Algorithm 1.
    Validation {
        /// Batches from one evaluation to the next. The algorithm has 1.
        every: std::num::NonZeroU64,
    },
}
