//! Whether a claim held.

use super::outcome::{Outcome, Run, mean};

pub(super) const RULE: &str = "A claim of a lower loss or time holds if the gain is at least 1% and every seed shows one. \
    With fewer than three seeds, a gain under 5% is unclear.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Held,
    Unclear,
    DidNotHold,
}

impl Verdict {
    pub(super) fn of(held: bool) -> Self {
        if held { Self::Held } else { Self::DidNotHold }
    }

    /// Whether `score` is lower in `ours` than in `baseline`, by [`RULE`], and by what share.
    pub(super) fn lower(
        ours: &Outcome,
        baseline: &Outcome,
        score: impl Fn(&Run) -> f64,
    ) -> (Self, f64) {
        let (ours, theirs) = (ours.each(&score), baseline.each(&score));
        let gain = 1.0 - mean(&ours) / mean(&theirs);
        let lower = gain >= 0.01 && ours.iter().zip(&theirs).all(|(ours, theirs)| ours < theirs);
        (if lower && ours.len() < 3 && gain < 0.05 { Self::Unclear } else { Self::of(lower) }, gain)
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Held => "**Held**",
            Self::Unclear => "Unclear: run more seeds",
            Self::DidNotHold => "**Did not hold**",
        }
    }
}
