//! Importance weights, which undo the bias of uneven draws.

use crate::error::{Error, check_lengths, check_setting};

/// Writes `pod^-beta` over the batch's largest such value, and 0 for what cannot be drawn.
pub(crate) fn fill(
    pods: impl ExactSizeIterator<Item = f64> + Clone,
    beta: f64,
    importance: &mut [f32],
) -> Result<(), Error> {
    check_lengths(pods.len(), importance.len())?;
    check_setting("beta", beta)?;
    let least = pods.clone().filter(|&pod| pod > 0.0).fold(1.0, f64::min);
    for (importance, pod) in importance.iter_mut().zip(pods) {
        *importance = if pod > 0.0 { libm::pow(least / pod, beta) as f32 } else { 0.0 };
    }
    Ok(())
}
