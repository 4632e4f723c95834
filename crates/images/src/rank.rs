//! Values by their rank.

/// The value that would be at index `rank` if `values` were sorted, or NaN if there is none. It
/// changes their order.
pub(crate) fn ranked(values: &mut [f32], rank: usize) -> f32 {
    if rank < values.len() {
        *values.select_nth_unstable_by(rank, f32::total_cmp).1
    } else {
        f32::NAN
    }
}

/// NaN if there are no values.
pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut values: Vec<_> = values.into_iter().collect();
    let ranks = [values.len().saturating_sub(1) / 2, values.len() / 2];
    let [below, above] = ranks.map(|rank| ranked(&mut values, rank));
    (below + above) / 2.0
}
