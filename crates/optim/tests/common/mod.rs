//! What the optimizers' tests share.

/// The numbers that `xtask/peers/pins.py` uses too.
pub(crate) fn wave(count: usize, pace: f64) -> Vec<f32> {
    (1..=count).map(|i| (pace * (i * i) as f64).sin() as f32).collect()
}

/// A row of `pins.json`.
pub(crate) fn pin(name: &str) -> Vec<f32> {
    let pins: serde_json::Value = serde_json::from_str(include_str!("../pins.json")).unwrap();
    serde_json::from_value(pins[name].clone()).unwrap()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{what}: {found:?} against {expected:?}");
}

/// A copy of `state` that has been through a file.
pub(crate) fn saved<T: serde::Serialize + serde::de::DeserializeOwned>(state: &T) -> T {
    serde_json::from_str(&serde_json::to_string(state).unwrap()).unwrap()
}
