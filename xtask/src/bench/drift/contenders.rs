//! The detectors that are compared, and their settings.

use anyhow::Result;
use limpid_drift::{
    Adwin, AutoCusum, AutoPageHinkley, Cusum, Ddm, Direction, PageHinkley, PaperCusum, Wstd,
};
use serde_json::{Value, json};

use super::engine::Engine;
use super::streams::Noise;

fn river(class: &'static str, settings: Value) -> Engine {
    Engine::River { class, settings }
}

/// A classifier's errors matter only when they rise.
fn direction(noise: Noise) -> Direction {
    if noise == Noise::Errors { Direction::Rise } else { Direction::Both }
}

/// What a user would start with: the defaults, or else round settings for a shift of 1 and some
/// thousands of normal values between false alarms.
pub(super) fn usual(noise: Noise) -> Result<Vec<(&'static str, Engine)>> {
    let (way, scale) = (direction(noise), noise.scale());
    let (slack, threshold) = (0.5 * scale, 8.0 * scale);
    let mut all = vec![
        ("AutoCusum", Engine::ours(AutoCusum::new(10_000, 1.0, way)?)),
        ("AutoPageHinkley", Engine::ours(AutoPageHinkley::new(10_000, 1.0, way)?)),
        ("Cusum", Engine::ours(Cusum::new(noise.level(), slack, threshold, way)?)),
        ("PageHinkley", Engine::ours(PageHinkley::new(slack, threshold, way)?)),
        ("Adwin", Engine::ours(Adwin::default())),
    ];
    if noise == Noise::Errors {
        all.extend([
            ("Wstd", Engine::ours(Wstd::default())),
            ("Ddm", Engine::ours(Ddm::default())),
            ("river DDM", river("DDM", json!({}))),
            ("river EDDM", river("EDDM", json!({}))),
        ]);
    } else {
        all.extend([
            ("Wstd", Engine::ours(Wstd::new(1e-3, 30, 4000, way)?)),
            ("PaperCusum", Engine::ours(PaperCusum::new(slack, 5.0, way)?)),
        ]);
    }
    all.extend([
        ("river PageHinkley", river("PageHinkley", json!({}))),
        ("river ADWIN", river("ADWIN", json!({}))),
    ]);
    Ok(all)
}

pub(super) fn kswin() -> (&'static str, Engine) {
    ("river KSWIN", river("KSWIN", json!({"seed": 1})))
}

type Make = Box<dyn Fn(f64) -> Result<Engine>>;

/// A detector with one setting left open, its knob: the higher, the fewer false alarms.
pub(super) struct Family {
    pub(super) name: &'static str,
    pub(super) make: Make,
    pub(super) tuning: Tuning,
}

pub(super) enum Tuning {
    /// Search this range of the knob, on this many quiet values.
    Search { low: f64, high: f64, values: usize },
    /// Take the knob of the family before, which alarms on the same values far more quickly.
    AsBefore,
}

fn family(
    name: &'static str,
    tuning: Tuning,
    make: impl Fn(f64) -> Result<Engine> + 'static,
) -> Family {
    Family { name, make: Box::new(make), tuning }
}

/// Every detector that takes a slack or a shift, river's too, is given the true one.
pub(super) fn families(noise: Noise, shift: f64) -> Vec<Family> {
    let (way, level, slack) = (direction(noise), noise.level(), 0.5 * shift * noise.scale());
    let mode = if way == Direction::Rise { "up" } else { "both" };
    // The length of the tuning stream goes by the detector's speed.
    let search = |low, high, values| Tuning::Search { low, high, values };
    let threshold = || search(0.5, 100.0, 5_000_000);
    // Intervals and significance levels are tuned by their logarithms.
    let interval = || search(4.0, 27.0, 5_000_000);
    let rarity = |values| search(0.01, 60.0, values);

    let mut all = vec![
        family("AutoCusum", interval(), move |knob| {
            Ok(Engine::ours(AutoCusum::new(knob.exp() as u64, shift, way)?))
        }),
        family("AutoPageHinkley", interval(), move |knob| {
            Ok(Engine::ours(AutoPageHinkley::new(knob.exp() as u64, shift, way)?))
        }),
        family("Cusum", threshold(), move |knob| {
            Ok(Engine::ours(Cusum::new(level, slack, knob, way)?))
        }),
        family("PageHinkley", threshold(), move |knob| {
            Ok(Engine::ours(PageHinkley::new(slack, knob, way)?))
        }),
        // Its default forgetting wears the slack away, so it does best without.
        family("river PageHinkley", Tuning::AsBefore, move |knob| {
            let settings = json!({
                "min_instances": 1, "delta": slack, "threshold": knob, "alpha": 1.0, "mode": mode,
            });
            Ok(river("PageHinkley", settings))
        }),
        // Checking at every value gives ADWIN its shortest delay.
        family("Adwin", rarity(300_000), |knob| {
            Ok(Engine::ours(Adwin::new((-knob).exp(), 1, Direction::Both)?))
        }),
        family("river ADWIN", Tuning::AsBefore, |knob| {
            Ok(river("ADWIN", json!({"delta": (-knob).exp(), "clock": 1})))
        }),
        family("Wstd", rarity(300_000), move |knob| {
            let recent = (16.0 / (shift * shift)).ceil() as usize;
            Ok(Engine::ours(Wstd::new((-knob).exp(), recent, 500, way)?))
        }),
    ];
    if noise == Noise::Errors {
        let confident = move |name, class, setting: &'static str| {
            family(name, rarity(150_000), move |knob| {
                Ok(river(class, json!({setting: (-knob).exp()})))
            })
        };
        all.extend([
            family("Ddm", search(2.0, 20.0, 1_000_000), |knob| {
                Ok(Engine::ours(Ddm::new(2.0, knob)?))
            }),
            family("river DDM", Tuning::AsBefore, |knob| {
                Ok(river("DDM", json!({"drift_threshold": knob})))
            }),
            confident("river FHDDM", "FHDDM", "confidence_level"),
            confident("river HDDMA", "HDDMA", "drift_confidence"),
            confident("river HDDMW", "HDDMW", "drift_confidence"),
        ]);
    }
    all
}
