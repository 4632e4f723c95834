//! Batches that are sent ahead, as they are to a GPU.

use limpid_data::{Examples, Noise, Shape};
use limpid_models::{Architecture, Loss, Network};
use limpid_optim::Config;
use limpid_runner::{
    Budget, Device, Error, Method, Observer, Recipe, Settings, Snapshot, Step, Summary, Task,
};
use std::ops::ControlFlow;
use std::time::Duration;

const IMAGE: Shape = Shape { channels: 1, height: 6, width: 5 };

/// Notes each step. It goes on from `snapshot`, and stops for a new one at `stop`.
#[derive(Default)]
struct Notes {
    snapshot: Option<String>,
    stop: u64,
    drawn: Vec<Vec<usize>>,
    /// Each step's share of the budget, and how far its network is ahead.
    places: Vec<(f64, u64)>,
}

impl Observer for Notes {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        self.drawn.push(step.drawn.to_vec());
        self.places.push((step.spent, step.ahead));
        if step.number != self.stop {
            return ControlFlow::Continue(());
        }
        self.snapshot = Some(serde_json::to_string(&step.snapshot()).unwrap());
        ControlFlow::Break(())
    }

    fn resume(&mut self) -> Option<Snapshot> {
        self.snapshot.take().map(|text| serde_json::from_str(&text).unwrap())
    }
}

fn run(
    device: Device,
    recipe: Recipe,
    budget: Budget,
    notes: &mut Notes,
) -> Result<(Summary, Network), Error> {
    let pixels = (0..40 * IMAGE.values()).map(|at| (at * at % 251) as u8);
    let examples = Examples::from_bytes(IMAGE, pixels.collect())?;
    let mut network = Network::new(Architecture::conv(IMAGE, &[4, 3], Loss::CrossEntropy)?, 1);
    let settings = Settings { recipe: Recipe { batch: 6, ..recipe }, budget, seed: 1 };
    let summary = device.train(
        &mut network,
        &Task::denoise(&examples, Noise::Clipped(0.2)),
        &settings,
        notes,
    )?;
    Ok((summary, network))
}

fn weights(device: Device, recipe: Recipe, steps: u64, notes: &mut Notes) -> Network {
    let (summary, network) = run(device, recipe, Budget::Steps(steps), notes).unwrap();
    assert_eq!(summary.steps, steps);
    network
}

#[test]
fn rounds_change_nothing_unless_losses_decide_the_draws() {
    let on = |device, recipe| {
        let mut notes = Notes::default();
        (weights(device, recipe, 70, &mut notes), notes.drawn)
    };
    for method in [Method::Gradient(Config::soap(0.01)), Method::Saosa] {
        let recipe = Recipe { method, ..Recipe::classic() };
        assert!(on(Device::Cpu, recipe) == on(Device::LaggingCpu, recipe));
    }
    assert!(on(Device::Cpu, Recipe::bbtadd()).1 != on(Device::LaggingCpu, Recipe::bbtadd()).1);
}

#[test]
fn the_network_is_current_where_a_round_ends() {
    let ends = |recipe| {
        let mut notes = Notes::default();
        weights(Device::LaggingCpu, recipe, 70, &mut notes);
        (1..)
            .zip(notes.places)
            .filter(|(_, (_, ahead))| *ahead == 0)
            .map(|(step, _)| step)
            .collect::<Vec<_>>()
    };
    assert_eq!(ends(Recipe::classic()), [1, 2, 4, 8, 16, 32, 64, 70]);
    assert_eq!(ends(Recipe::bbtadd()), [1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 70]);
}

#[test]
fn a_run_resumes_from_any_step_of_a_round() {
    let unbroken = weights(Device::LaggingCpu, Recipe::bbtadd(), 30, &mut Notes::default());
    for stop in 1..30 {
        let mut notes = Notes { stop, ..Notes::default() };
        let (summary, _) =
            run(Device::LaggingCpu, Recipe::bbtadd(), Budget::Steps(30), &mut notes).unwrap();
        assert_eq!(summary.steps, stop + notes.places[notes.places.len() - 1].1);
        assert!(
            weights(Device::LaggingCpu, Recipe::bbtadd(), 30, &mut notes) == unbroken,
            "{stop}"
        );
    }
}

#[test]
fn a_snapshot_goes_on_on_the_other_device() {
    let unbroken = weights(Device::Cpu, Recipe::classic(), 90, &mut Notes::default());
    for [first, second] in [[Device::Cpu, Device::LaggingCpu], [Device::LaggingCpu, Device::Cpu]] {
        let mut notes = Notes { stop: 21, ..Notes::default() };
        run(first, Recipe::classic(), Budget::Steps(90), &mut notes).unwrap();
        assert!(weights(second, Recipe::classic(), 90, &mut notes) == unbroken);
    }
}

#[test]
fn a_budget_of_time_is_spent_at_the_last_step_alone() {
    let (mut notes, time) = (Notes::default(), Duration::from_millis(50));
    let (summary, _) =
        run(Device::LaggingCpu, Recipe::classic(), Budget::Time(time), &mut notes).unwrap();
    assert!(summary.elapsed >= time && summary.steps == notes.places.len() as u64);
    assert_eq!(notes.places.pop(), Some((1.0, 0)));
    assert!(notes.places.iter().all(|&(spent, _)| spent < 1.0));
}

#[test]
fn a_run_that_diverges_says_when() {
    let recipe = Recipe { method: Method::Gradient(Config::sgd(1e30)), ..Recipe::classic() };
    let [on_time, late] = [Device::Cpu, Device::LaggingCpu].map(|device| {
        match run(device, recipe, Budget::Steps(50), &mut Notes::default()) {
            Err(Error::Diverged { step }) => step,
            other => panic!("{other:?}"),
        }
    });
    assert_eq!(late, on_time);
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_gpu_needs_its_feature() {
    let result = run(Device::Cuda, Recipe::classic(), Budget::Steps(1), &mut Notes::default());
    assert!(matches!(result, Err(Error::NoCuda)));
}
