//! How the learning rate moves over a run.

/// A warm-up and then a decay, as a factor on the learning rate. The default is a constant 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    /// The factor rises in a straight line over this many steps.
    pub warmup_steps: u64,
    /// How it falls as the budget is spent.
    pub decay: Decay,
}

/// How the factor falls from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Decay {
    /// It does not.
    #[default]
    None,
    /// To zero, in a straight line.
    Linear,
    /// To zero, along half a cosine.
    Cosine,
}

impl Schedule {
    /// The factor after `steps` steps, with the share `spent` of the budget gone. The budget may
    /// be of steps or of time.
    pub fn factor(&self, steps: u64, spent: f64) -> f32 {
        let warmth = ((steps as f64 + 1.0) / self.warmup_steps.max(1) as f64).min(1.0);
        let spent = spent.clamp(0.0, 1.0);
        let left = match self.decay {
            Decay::None => 1.0,
            Decay::Linear => 1.0 - spent,
            Decay::Cosine => (1.0 + (std::f64::consts::PI * spent).cos()) / 2.0,
        };
        (warmth * left) as f32
    }
}
