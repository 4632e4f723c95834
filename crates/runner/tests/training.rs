//! Whole runs on small data.

use limpid_data::{Examples, Labelled, Noise, Shape};
use limpid_drift::Direction;
use limpid_models::{Activation, Architecture, Loss, Network};
use limpid_optim::Config;
use limpid_runner::{
    Budget, DriftDetector, Error, Method, Recipe, Sampler, Settings, Signal, Stack, Step, Task,
    Updates, Watch, train,
};
use limpid_sampling::Reading;
use std::num::NonZeroU64;
use std::ops::ControlFlow;
use std::time::Duration;

const IMAGE: Shape = Shape { channels: 1, height: 7, width: 9 };

/// Fires at any change.
const RESTLESS: DriftDetector = DriftDetector::PaperCusum { alpha: 0.0, lambda: 1e-9 };

/// Images with one bright row, which is their class.
fn stripes(count: usize, brightness: f32) -> Labelled {
    let pixels = (0..count).flat_map(|image| {
        (0..IMAGE.values()).map(move |at| brightness * f32::from(at / 9 == image % 7))
    });
    Labelled::new(
        Examples::from_floats(IMAGE, pixels.collect()).unwrap(),
        (0..count).map(|image| image % 7).collect(),
    )
    .unwrap()
}

fn conv() -> Architecture {
    Architecture::conv(IMAGE, &[8, 6], Loss::CrossEntropy).unwrap()
}

fn dense(hidden: usize, loss: Loss) -> Architecture {
    Architecture::dense(&[63, hidden, 63], Activation::Sigmoid, loss).unwrap()
}

fn settings(recipe: Recipe, steps: u64) -> Settings {
    Settings { recipe, budget: Budget::Steps(steps), seed: 1 }
}

fn trained(
    architecture: &Architecture,
    task: &Task,
    settings: &Settings,
) -> Result<Network, Error> {
    let mut network = Network::new(architecture.clone(), settings.seed);
    train(&mut network, task, settings, &mut ()).map(|_| network)
}

/// What `note` makes of each step.
fn observed<T: Send>(task: &Task, settings: &Settings, note: impl Fn(&Step) -> T + Sync) -> Vec<T> {
    let mut notes = Vec::new();
    let mut observer = |step: &Step| {
        notes.push(note(step));
        ControlFlow::Continue(())
    };
    train(&mut Network::new(conv(), 1), task, settings, &mut observer).unwrap();
    notes
}

fn pods(watch: Watch) -> Sampler {
    Sampler::Pods { reading: Reading::OneScale, watch: Some(watch) }
}

#[test]
fn five_whole_steps_match_pytorch() {
    let wave = |count: usize, pace: f64| (1..=count).map(move |i| (pace * (i * i) as f64).sin());
    let pins: serde_json::Value = serde_json::from_str(include_str!("pins.json")).unwrap();
    let architecture = Architecture::paper();
    let images = wave(4 * 784, 0.11).map(|x| (0.5 + 0.5 * x).powi(3) as f32).collect();
    let examples = Examples::from_floats(architecture.input(), images).unwrap();
    let mut network =
        Network::with_parameters(architecture, wave(2561, 0.37).map(|x| 0.2 * x as f32).collect())
            .unwrap();
    let recipe =
        Recipe { method: Method::Gradient(Config::adam(0.01)), batch: 4, ..Recipe::classic() };
    let mut observer = |step: &Step| {
        let expected = pins["losses"][step.number as usize - 1].as_f64().unwrap();
        assert!(
            (f64::from(step.loss) - expected).abs() < 2e-5,
            "step {}: {} against {expected}",
            step.number,
            step.loss
        );
        ControlFlow::Continue(())
    };
    assert_eq!(
        train(
            &mut network,
            &Task::denoise(&examples, Noise::None),
            &settings(recipe, 5),
            &mut observer
        )
        .unwrap()
        .steps,
        5
    );
    let mut rest = network.parameters();
    for (layer, expected) in
        network.architecture().layers().iter().zip(pins["squares"].as_array().unwrap())
    {
        let squares: f64 = rest
            .split_off(..layer.parameter_count())
            .unwrap()
            .iter()
            .map(|&w| f64::from(w * w))
            .sum();
        assert!(
            (squares / expected.as_f64().unwrap() - 1.0).abs() < 1e-3,
            "{squares} against {expected}"
        );
    }
}

#[test]
fn the_seed_alone_decides_the_weights() {
    let data = stripes(100, 1.0);
    let task = Task::denoise(data.examples(), Noise::Clipped(0.3));
    // The dense model is wide enough for its products to be shared between threads.
    for architecture in [conv(), dense(600, Loss::CrossEntropy)] {
        for method in
            [Recipe::classic().method, Method::Gradient(Config::soap(0.01)), Method::Saosa]
        {
            let run = |threads, seed| {
                let settings = Settings {
                    seed,
                    ..settings(Recipe { method, batch: 250, ..Recipe::bbtadd() }, 5)
                };
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| trained(&architecture, &task, &settings).unwrap())
            };
            let first = run(1, 1);
            assert!(first == run(2, 1) && first == run(5, 1) && first != run(1, 2), "{method:?}");
        }
    }
}

#[test]
fn every_method_learns_with_every_sampler() {
    let (data, held_out) = (stripes(70, 1.0), stripes(7, 1.0));
    let validation = Task::denoise(held_out.examples(), Noise::Clipped(0.1));
    let task = Task::denoise(data.examples(), Noise::Clipped(0.1)).with_validation(&validation);
    let signal = Signal::Validation { every: NonZeroU64::new(3).unwrap() };
    let samplers = [
        Sampler::Epochs,
        Sampler::Uniform,
        Sampler::Pods { reading: Reading::Printed, watch: Some(Watch::PAPER) },
        pods(Watch {
            detector: DriftDetector::PageHinkley { slack: 0.01, threshold: 0.1 },
            signal,
            ..Watch::PAPER
        }),
    ];
    let (squared, adam) = (dense(16, Loss::SigmoidSquared), Method::Gradient(Config::adam(0.03)));
    let ways = [
        (conv(), adam, Updates::PerBatch),
        (conv(), Method::Gradient(Config::nesterov(0.05)), Updates::PerExample),
        (conv(), Method::Gradient(Config::soap(0.03)), Updates::PerBatch),
        (conv(), Method::Saosa, Updates::PerBatch),
        (squared.clone(), Method::Saosa, Updates::PerExample),
        (squared, Method::PublishedSaosa(Default::default()), Updates::PerBatch),
    ];
    for ((architecture, method, updates), sampler) in
        ways.iter().flat_map(|way| samplers.map(|sampler| (way.clone(), sampler)))
    {
        let recipe = Recipe { method, updates, sampler, batch: 16, ..Recipe::classic() };
        let first = validation.loss(&Network::new(architecture.clone(), 1)).unwrap();
        let last = validation
            .loss(&trained(&architecture, &task, &settings(recipe, 100)).unwrap())
            .unwrap();
        assert!(last < 0.2 * first, "{recipe:?}: from {first} to {last}");
    }
}

#[test]
fn an_epoch_draws_every_example_once() {
    let data = stripes(10, 1.0);
    let settings = settings(Recipe { batch: 4, ..Recipe::classic() }, 5);
    let mut drawn = observed(&Task::denoise(data.examples(), Noise::None), &settings, |step| {
        step.drawn.to_vec()
    })
    .concat();
    assert_ne!(drawn[..10], drawn[10..]);
    drawn.chunks_mut(10).for_each(<[usize]>::sort_unstable);
    assert_eq!(drawn, (0..20).map(|at| at % 10).collect::<Vec<_>>());
}

#[test]
fn pods_dwell_on_hard_examples_until_they_are_reset() {
    let mut examples = stripes(200, 1.0).examples().clone();
    (10..200).for_each(|index| examples.blank(index).unwrap());
    let hard_share = |sampler| {
        let recipe = Recipe {
            method: Method::Gradient(Config::adam(0.03)),
            sampler,
            batch: 32,
            ..Recipe::classic()
        };
        let hard = observed(
            &Task::denoise(&examples, Noise::Clipped(0.3)),
            &settings(recipe, 80),
            |step| step.drawn.iter().filter(|&&index| index < 10).count(),
        );
        hard.iter().sum::<usize>() as f64 / (80.0 * 32.0)
    };
    let restless = Watch { detector: RESTLESS, direction: Direction::Both, ..Watch::PAPER };
    let (steady, reset) = (
        hard_share(Sampler::Pods { reading: Reading::OneScale, watch: None }),
        hard_share(pods(restless)),
    );
    assert!(steady > 0.1 && reset < 0.08, "{steady} and {reset}, where even draws give 0.05");
}

#[test]
fn a_validation_watch_looks_only_at_its_steps() {
    let data = stripes(20, 1.0);
    let validation = Task::denoise(data.examples(), Noise::None);
    let signal = Signal::Validation { every: NonZeroU64::new(3).unwrap() };
    let recipe = Recipe {
        sampler: pods(Watch { detector: RESTLESS, signal, ..Watch::PAPER }),
        ..Recipe::classic()
    };
    let resets =
        observed(&validation.with_validation(&validation), &settings(recipe, 12), |step| {
            step.reset.then_some(step.number)
        });
    assert_eq!(resets.into_iter().flatten().collect::<Vec<_>>(), [6, 12]);
    assert!(matches!(
        trained(&conv(), &validation, &settings(recipe, 1)),
        Err(Error::NoValidation)
    ));
}

#[test]
fn a_time_budget_is_spent_to_its_end_and_no_further() {
    let (data, budget) = (stripes(20, 1.0), Duration::from_millis(30));
    let settings = Settings { budget: Budget::Time(budget), ..settings(Recipe::fast(&conv()), 0) };
    let mut times = observed(&Task::denoise(data.examples(), Noise::None), &settings, |step| {
        (step.elapsed, step.spent)
    });
    assert!(times.pop().is_some_and(|(elapsed, spent)| elapsed >= budget && spent == 1.0));
    assert!(times.iter().all(|&(elapsed, spent)| elapsed < budget && spent < 1.0));
}

#[test]
fn saosa_is_stable_on_tiny_and_huge_inputs() {
    for (scale, seed) in
        [0.01, 100.0].into_iter().flat_map(|scale| (0..20).map(move |seed| (scale, seed)))
    {
        let data = stripes(50, scale);
        let task = Task::denoise(data.examples(), Noise::Gaussian(0.1 * scale));
        let settings = Settings {
            seed,
            ..settings(Recipe { method: Method::Saosa, batch: 16, ..Recipe::classic() }, 60)
        };
        for architecture in
            [dense(16, Loss::Squared), Architecture::conv(IMAGE, &[8, 6], Loss::Squared).unwrap()]
        {
            let first = task.loss(&Network::new(architecture.clone(), seed)).unwrap();
            let last = task.loss(&trained(&architecture, &task, &settings).unwrap()).unwrap();
            assert!(last < first, "scale {scale}, seed {seed}: from {first} to {last}");
        }
    }
}

#[test]
fn a_stack_learns_to_classify() {
    let data = stripes(70, 1.0);
    let settings = settings(Recipe::fast(&dense(16, Loss::Squared)), 80);
    let stack =
        Stack { widths: vec![20, 10], activation: Activation::Sigmoid, noise: Noise::Mask(0.2) };
    let layers = stack.pretrain(data.examples(), &settings, &mut ()).unwrap();
    assert!(Task::denoise(data.examples(), Noise::None).loss(&layers[0]).unwrap() < 0.01);
    let mut classifier = Network::classifier(&layers, 7, 1).unwrap();
    assert_eq!(classifier.parameters()[..64 * 20], layers[0].parameters()[..64 * 20]);
    train(&mut classifier, &Task::classify(&data, Noise::Gaussian(0.1)), &settings, &mut ())
        .unwrap();
    assert_eq!(Task::accuracy(&classifier, &data).unwrap(), 1.0);
}

#[test]
fn what_cannot_be_trained_says_why() {
    let (plain, bright) = (stripes(20, 1.0), stripes(20, 255.0));
    let [plain_task, bright_task] =
        [&plain, &bright].map(|data| Task::denoise(data.examples(), Noise::None));
    let failure = |architecture, task, recipe| {
        trained(&architecture, task, &settings(recipe, 200)).unwrap_err()
    };
    let with = |method| Recipe { method, ..Recipe::bbtadd() };
    let diverged =
        failure(dense(4, Loss::Squared), &bright_task, with(Method::Gradient(Config::sgd(1e6))));
    assert!(diverged.to_string().starts_with("training diverged"), "{diverged}");
    assert!(matches!(
        failure(conv(), &bright_task, Recipe::classic()),
        Error::Range { high: 255.0, .. }
    ));
    let clipped = Task::denoise(bright.examples(), Noise::Clipped(0.1));
    assert!(matches!(
        failure(dense(4, Loss::Squared), &clipped, Recipe::classic()),
        Error::Range { .. }
    ));
    assert!(matches!(
        failure(dense(4, Loss::Softmax), &plain_task, Recipe::classic()),
        Error::NoLabels
    ));
    let turned =
        Architecture::conv(Shape { height: 9, width: 7, ..IMAGE }, &[4], Loss::Squared).unwrap();
    assert_eq!(
        failure(turned, &plain_task, Recipe::classic()).to_string(),
        "the model reads 9 x 7 x 1, but the examples are 7 x 9 x 1"
    );
    let huge = stripes(20, 1e30);
    let huge_task = Task::denoise(huge.examples(), Noise::None);
    assert!(matches!(
        failure(dense(4, Loss::Squared), &huge_task, with(Method::Saosa)),
        Error::Diverged { step: 1 }
    ));
    assert!(matches!(
        failure(conv(), &plain_task, Recipe { batch: 0, ..Recipe::classic() }),
        Error::BatchSize(0)
    ));
    assert!(matches!(
        failure(conv(), &plain_task, with(Method::PublishedSaosa(Default::default()))),
        Error::NotForPublishedSaosa
    ));
    assert!(matches!(
        failure(Architecture::paper(), &plain_task, Recipe::classic()),
        Error::Model(_)
    ));
    let (labelled, two_classes) = (
        Task::classify(&plain, Noise::None),
        Architecture::dense(&[63, 2], Activation::Relu, Loss::Softmax).unwrap(),
    );
    assert!(matches!(
        failure(two_classes, &labelled, Recipe::classic()),
        Error::TooManyClasses { classes: 7, outputs: 2 }
    ));
}

#[test]
fn every_detector_sees_the_loss_fall() {
    let data = stripes(70, 1.0);
    for detector in [
        DriftDetector::PaperCusum { alpha: 0.001, lambda: 0.05 },
        DriftDetector::PageHinkley { slack: 0.01, threshold: 0.1 },
        DriftDetector::Cusum { level: 0.6, slack: 0.05, threshold: 1.0 },
        DriftDetector::AutoCusum { interval: 100, shift: 1.0 },
        DriftDetector::AutoPageHinkley { interval: 100, shift: 1.0 },
        DriftDetector::Adwin { delta: 0.5, clock: 1 },
        DriftDetector::Wstd { significance: 0.01, recent: 30, older: 100 },
    ] {
        let recipe = Recipe {
            sampler: pods(Watch { detector, ..Watch::PAPER }),
            batch: 8,
            ..Recipe::classic()
        };
        let resets = observed(
            &Task::denoise(data.examples(), Noise::Clipped(0.1)),
            &settings(recipe, 1000),
            |step| step.reset,
        );
        assert!(resets.contains(&true), "{detector:?}");
    }
}

#[test]
fn a_classifier_with_broken_weights_has_no_accuracy() {
    let architecture = Architecture::dense(&[63, 7], Activation::Relu, Loss::Softmax).unwrap();
    let broken = Network::with_parameters(architecture, vec![f32::NAN; 64 * 7]).unwrap();
    assert!(Task::accuracy(&broken, &stripes(7, 1.0)).is_err());
}

#[test]
fn memory_does_not_grow_with_the_steps() {
    let data = stripes(50, 1.0);
    let task = Task::denoise(data.examples(), Noise::Clipped(0.1));
    // Allocations are counted on one thread, so the pool has no other.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let peak = |steps| {
        let settings = settings(Recipe { batch: 4, ..Recipe::bbtadd() }, steps);
        pool.install(|| {
            allocation_counter::measure(|| _ = trained(&conv(), &task, &settings).unwrap())
                .bytes_max
        })
    };
    let (short, long) = (peak(200), peak(2000));
    assert!(short > 10_000 && long <= short + short / 20, "{short} bytes, then {long}");
}

/// Stops its first run at step 10, and hands the snapshot to its second by way of JSON.
struct Interruption(Option<String>);

impl limpid_runner::Observer for Interruption {
    fn observe(&mut self, step: &Step) -> ControlFlow<()> {
        if step.number != 10 {
            return ControlFlow::Continue(());
        }
        self.0 = Some(serde_json::to_string(&step.snapshot()).unwrap());
        ControlFlow::Break(())
    }

    fn resume(&mut self) -> Option<limpid_runner::Snapshot> {
        self.0.take().map(|text| serde_json::from_str(&text).unwrap())
    }
}

#[test]
fn a_resumed_run_ends_with_the_same_weights() {
    let data = stripes(70, 1.0);
    let task = Task::denoise(data.examples(), Noise::Clipped(0.1));
    let squared = dense(16, Loss::SigmoidSquared);
    let ways = [
        (conv(), Method::Gradient(Config::amsgrad(0.03))),
        (conv(), Method::Gradient(Config::soap(0.03))),
        (conv(), Method::Saosa),
        (squared, Method::PublishedSaosa(Default::default())),
    ];
    let eager =
        Watch { detector: DriftDetector::PaperCusum { alpha: 0.0, lambda: 0.01 }, ..Watch::PAPER };
    for (architecture, method) in ways {
        for sampler in [Sampler::Epochs, Sampler::Uniform, pods(eager)] {
            let settings =
                settings(Recipe { method, sampler, batch: 16, ..Recipe::fast(&architecture) }, 30);
            let mut interruption = Interruption(None);
            let [first, second] = [1, 2].map(|seed| {
                let mut network = Network::new(architecture.clone(), seed);
                (train(&mut network, &task, &settings, &mut interruption).unwrap().steps, network)
            });
            assert_eq!((first.0, second.0), (10, 30));
            assert_eq!(second.1, trained(&architecture, &task, &settings).unwrap(), "{settings:?}");
        }
    }
}

#[test]
fn a_snapshot_of_other_data_is_refused() {
    let (settings, mut interruption) = (settings(Recipe::classic(), 30), Interruption(None));
    let [first, second] = [70, 71].map(|count| {
        let data = stripes(count, 1.0);
        let task = Task::denoise(data.examples(), Noise::None);
        train(&mut Network::new(conv(), 1), &task, &settings, &mut interruption)
    });
    assert!(first.is_ok() && matches!(second, Err(Error::OtherSnapshot)));
}
