//! A run, stopped between two steps.

use crate::learner::RuleState;
use crate::queue::Round;
use crate::stream::Stream;
use crate::teacher::Teacher;
use crate::{Generator, Summary};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// All that a run needs to go on as if it had not stopped.
///
/// [`Step::snapshot`](crate::Step::snapshot) takes one, and
/// [`Observer::resume`](crate::Observer::resume) hands it to a run with the same task and settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub(crate) parameters: Vec<f32>,
    pub(crate) summary: Summary,
    /// `None` once the run has ended.
    pub(crate) state: Option<RunState>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunState {
    pub generator: Generator,
    pub stream: Stream,
    pub rule: RuleState,
    pub teacher: Teacher,
    /// What a device has learnt ahead of the loop. `generator` and `rule` are as after it.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub sent: VecDeque<Round>,
}

impl Snapshot {
    /// What the run had done.
    pub fn summary(&self) -> Summary {
        self.summary
    }

    /// Makes this the run's end: a run that resumes from it takes its weights and returns.
    pub fn end(&mut self) {
        self.state = None;
    }
}
