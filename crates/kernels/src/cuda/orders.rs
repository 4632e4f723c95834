//! What the host tells the device of each update.

/// The numbers that change from one update to the next. A rule sets those that it uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orders {
    /// The source of the batch's noise, and of its probe.
    pub seed: u64,
    /// `[a, b, c, d]` such that the momentum is `m = a m + b g`, and the direction `c m + d g`.
    pub mixture: [f32; 4],
    /// The factor on the root of the second moment.
    pub unbias: f32,
    /// The share of each parameter that weight decay leaves.
    pub keep: f32,
    /// The learning rate, or for SAOSA its factor.
    pub rate: f32,
    /// Whether the long bases take in this gradient too.
    pub absorb_long: bool,
    /// The weight of this batch in SAOSA's running mean of the loss.
    pub loss_share: f32,
    /// Likewise for the products of inputs.
    pub input_share: f32,
    /// Likewise for the sensitivities.
    pub sensitivity_share: f32,
}

impl Orders {
    pub(super) const WORDS: usize = 13;

    /// As common.cu lays them out.
    pub(super) fn words(&self) -> [u32; Self::WORDS] {
        let [a, b, c, d] = self.mixture.map(f32::to_bits);
        [
            self.seed as u32,
            (self.seed >> 32) as u32,
            a,
            b,
            c,
            d,
            self.unbias.to_bits(),
            self.keep.to_bits(),
            self.rate.to_bits(),
            self.absorb_long.into(),
            self.loss_share.to_bits(),
            self.input_share.to_bits(),
            self.sensitivity_share.to_bits(),
        ]
    }
}

/// Which kernels an update needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Work {
    /// SAOSA first samples each layer's curvature.
    pub probe: bool,
    /// The device stops at the gradient, since this step factorises a matrix.
    pub on_host: bool,
}
