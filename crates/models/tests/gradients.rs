//! The engine against the reference, and the reference against finite differences.

use candle_core::{DType, Device, Module, Tensor};
use limpid_models::{
    Activation, Architecture, Batch, CandleNetwork, Engine, Isa, Level, Loss, MixedLoss, Network,
    Rows, Shape,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Debug)]
struct Case {
    network: Network,
    batch: usize,
    inputs: Vec<f32>,
    targets: Vec<f32>,
}

impl Case {
    fn new(architecture: Architecture, batch: usize, seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut network = Network::new(architecture.clone(), seed);
        // Zero biases would leave many sums exactly on ReLU's kink.
        network
            .parameters_mut()
            .iter_mut()
            .for_each(|weight| *weight += rng.random_range(-0.05..0.1));
        let mut random = |len| (0..batch * len).map(|_| rng.random()).collect::<Vec<f32>>();
        let (inputs, mut targets) =
            (random(architecture.input().values()), random(architecture.output().values()));
        if architecture.loss() == Loss::Softmax {
            for row in targets.chunks_mut(architecture.output().values()) {
                let total: f32 = row.iter().sum();
                row.iter_mut().for_each(|target| *target /= total);
            }
        }
        if let Some(mixed) = architecture.mixed_loss() {
            for row in targets.chunks_mut(architecture.output().values()) {
                // Some numbers lie past the knee.
                row[..mixed.numbers].iter_mut().for_each(|target| *target = 14.0 * *target - 7.0);
                for field in (0..mixed.numbers).map(|at| at..at + 1).chain(mixed.runs()) {
                    let total = if field.start < mixed.numbers {
                        1.0
                    } else {
                        row[field.clone()].iter().sum()
                    };
                    let divisor = if rng.random_bool(0.3) { f32::NAN } else { total };
                    row[field].iter_mut().for_each(|target| *target /= divisor);
                }
            }
        }
        Self { network, batch, inputs, targets }
    }

    fn tensor(&self, values: &[f32]) -> Tensor {
        Tensor::from_slice(values, (self.batch, ()), &Device::Cpu)
            .unwrap()
            .to_dtype(DType::F64)
            .unwrap()
    }

    fn reference(&self) -> CandleNetwork {
        CandleNetwork::new(&self.network, DType::F64, &Device::Cpu).unwrap()
    }

    fn losses(&self, reference: &CandleNetwork) -> Tensor {
        reference.losses(&self.tensor(&self.inputs), &self.tensor(&self.targets)).unwrap()
    }

    /// The gradient of each layer's matrix.
    fn gradients(&self, reference: &CandleNetwork) -> Vec<Vec<f64>> {
        let store = self.losses(reference).mean_all().unwrap().backward().unwrap();
        reference.vars().iter().map(|var| flat(store.get(var).unwrap())).collect()
    }

    fn check_engine(&self) {
        let reference = self.reference();
        let (expected_losses, expected_gradients) =
            (flat(&self.losses(&reference)), self.gradients(&reference));
        let expected_outputs = flat(&reference.forward(&self.tensor(&self.inputs)).unwrap());
        let rows = Rows::new(self.batch, &self.inputs, &self.targets).unwrap();
        for isa in Isa::available() {
            let mut engine = Engine::with_isa(self.network.architecture(), isa);
            let (mut losses, mut gradient) =
                (vec![0.0; self.batch], vec![0.0; self.network.parameters().len()]);
            // The second round shows that nothing is left over from the first, or from a probe.
            for _ in 0..2 {
                engine.gradient(&self.network, &rows, &mut losses, &mut gradient).unwrap();
                assert_close(&losses, &expected_losses, 1e-4, isa);
                let mut rest = &gradient[..];
                for expected in &expected_gradients {
                    assert_close(rest.split_off(..expected.len()).unwrap(), expected, 2e-3, isa);
                }
                engine.probe(&self.network, &rows, 0).unwrap();
            }
            engine.losses(&self.network, &rows, &mut losses).unwrap();
            assert_close(&losses, &expected_losses, 1e-4, isa);
            assert_close(
                &engine.outputs(&self.network, &self.inputs).unwrap(),
                &expected_outputs,
                1e-4,
                isa,
            );
        }
    }

    fn check_reference(&self) {
        const STEP: f64 = 1e-6;
        let reference = self.reference();
        for (var, gradient) in reference.vars().iter().zip(self.gradients(&reference)) {
            let original = flat(var);
            let loss_at = |index: usize, shift: f64| {
                let mut values = original.clone();
                values[index] += shift;
                var.set(&Tensor::from_vec(values, var.shape(), &Device::Cpu).unwrap()).unwrap();
                self.losses(&reference).mean_all().unwrap().to_scalar::<f64>().unwrap()
            };
            for (index, exact) in gradient.iter().enumerate() {
                let slope = (loss_at(index, STEP) - loss_at(index, -STEP)) / (2.0 * STEP);
                assert!((slope - exact).abs() < 1e-7, "parameter {index}: {slope} against {exact}");
            }
            loss_at(0, 0.0);
        }
    }
}

fn flat(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f64], tolerance: f64, isa: Isa) {
    assert_eq!(found.len(), expected.len());
    let allowed = tolerance * expected.iter().fold(1e-4, |most, value| value.abs().max(most));
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(found) - expected).abs() <= allowed,
            "value {index} on {}: {found} against {expected}",
            isa.name()
        );
    }
}

fn conv(side: usize, width: usize) -> impl Strategy<Value = Architecture> {
    let losses = select(vec![Loss::CrossEntropy, Loss::SigmoidSquared, Loss::Squared]);
    (1..=3_usize, 1..=side, 1..=side, prop::collection::vec(1..=width, 1..=4), losses).prop_map(
        |(channels, height, width, widths, loss)| {
            Architecture::conv(Shape { channels, height, width }, &widths, loss).unwrap()
        },
    )
}

fn unet(side: usize, width: usize) -> impl Strategy<Value = Architecture> {
    let level = (1..=width, 0..=2_usize).prop_map(|(width, blocks)| Level { width, blocks });
    let losses = select(vec![Loss::CrossEntropy, Loss::Squared]);
    (1..=3_usize, 1..=side, 1..=side, prop::collection::vec(level, 1..=3), losses).prop_map(
        |(channels, height, width, levels, loss)| {
            Architecture::unet(Shape { channels, height, width }, &levels, loss).unwrap()
        },
    )
}

fn dense(width: usize) -> impl Strategy<Value = Architecture> {
    let losses =
        select(vec![Loss::CrossEntropy, Loss::SigmoidSquared, Loss::Squared, Loss::Softmax]);
    let activations = select(vec![Activation::Identity, Activation::Relu, Activation::Sigmoid]);
    (prop::collection::vec(1..=width, 2..=4), activations, losses)
        .prop_map(|(widths, hidden, loss)| Architecture::dense(&widths, hidden, loss).unwrap())
}

fn mixed(width: usize) -> impl Strategy<Value = Architecture> {
    let categories = prop::collection::vec(1..=width, 0..4);
    (1..=width, 1..=width, 0..=width, categories).prop_filter_map(
        "it needs an output",
        |(inputs, units, numbers, categories)| {
            let hidden = [(units, Activation::Relu), (2, Activation::Identity)];
            Architecture::mixed(inputs, &hidden, MixedLoss { numbers, categories }).ok()
        },
    )
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn conv_engine_equals_the_reference(architecture in conv(23, 26), batch in 1..5_usize, seed: u64) {
        Case::new(architecture, batch, seed).check_engine();
    }

    #[test]
    fn conv_engine_sums_shards_of_any_batch(architecture in conv(5, 9), batch in 1..140_usize, seed: u64) {
        Case::new(architecture, batch, seed).check_engine();
    }

    #[test]
    fn unet_engine_equals_the_reference(architecture in unet(27, 12), batch in 1..6_usize, seed: u64) {
        Case::new(architecture, batch, seed).check_engine();
    }

    #[test]
    fn mixed_engine_equals_the_reference(architecture in mixed(20), batch in 1..40_usize, seed: u64) {
        Case::new(architecture, batch, seed).check_engine();
    }

    #[test]
    fn dense_engine_equals_the_reference(architecture in dense(70), batch in 1..40_usize, seed: u64) {
        Case::new(architecture, batch, seed).check_engine();
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn conv_reference_equals_finite_differences(architecture in conv(7, 2), seed: u64) {
        Case::new(architecture, 2, seed).check_reference();
    }

    #[test]
    fn unet_reference_equals_finite_differences(architecture in unet(5, 1), seed: u64) {
        Case::new(architecture, 1, seed).check_reference();
    }

    #[test]
    fn mixed_reference_equals_finite_differences(architecture in mixed(4), seed: u64) {
        Case::new(architecture, 3, seed).check_reference();
    }

    #[test]
    fn dense_reference_equals_finite_differences(architecture in dense(5), seed: u64) {
        Case::new(architecture, 3, seed).check_reference();
    }
}

#[test]
fn larger_shapes_equal_the_reference() {
    let wide_image = Shape { channels: 1, height: 45, width: 70 };
    Case::new(Architecture::paper(), 3, 1).check_engine();
    // Wide layers on few tiles take several images at once, and the last pass here is not full.
    let small_image = Shape { channels: 2, height: 11, width: 18 };
    Case::new(Architecture::conv(small_image, &[30, 33, 40], Loss::CrossEntropy).unwrap(), 43, 4)
        .check_engine();
    Case::new(Architecture::conv(wide_image, &[33, 5, 16], Loss::CrossEntropy).unwrap(), 1, 2)
        .check_engine();
    Case::new(
        Architecture::dense(&[300, 140, 1100], Activation::Sigmoid, Loss::CrossEntropy).unwrap(),
        600,
        3,
    )
    .check_engine();
}

#[test]
fn a_unet_of_many_chunks_and_passes_equals_the_reference() {
    let levels = [Level { width: 17, blocks: 1 }, Level { width: 24, blocks: 1 }];
    let image = Shape { channels: 1, height: 45, width: 70 };
    Case::new(Architecture::unet(image, &levels, Loss::Squared).unwrap(), 5, 1).check_engine();
}

#[test]
fn wide_layers_on_tiny_planes_equal_the_reference() {
    // Weights in panels of 32 columns, of 48, and in one piece; planes from 4 x 3 down to 1 x 1.
    let image = Shape { channels: 1, height: 8, width: 5 };
    let architecture = Architecture::conv(image, &[91, 144, 72, 96], Loss::Squared).unwrap();
    Case::new(architecture, 3, 1).check_engine();
}

#[test]
fn a_unet_on_large_images_equals_the_reference() {
    // Outputs of these reuse a few rows of hidden features, with chunks below and above a row's tiles.
    for (height, width) in [(301, 21), (51, 230)] {
        let image = Shape { channels: 1, height, width };
        let spec: limpid_models::Spec = "unet:5x1,3x1".parse().unwrap();
        let case = Case::new(spec.architecture(image, Loss::Squared).unwrap(), 2, 1);
        let expected = flat(&case.reference().forward(&case.tensor(&case.inputs)).unwrap());
        for isa in Isa::available() {
            let mut engine = Engine::with_isa(case.network.architecture(), isa);
            let found = engine.outputs(&case.network, &case.inputs).unwrap();
            assert_close(&found, &expected, 1e-4, isa);
        }
    }
}

#[test]
fn one_engine_serves_images_of_any_size() {
    for spec in ["conv:5,4", "unet:5,4"] {
        let image = Shape { channels: 2, height: 6, width: 6 };
        let spec: limpid_models::Spec = spec.parse().unwrap();
        let case = Case::new(spec.architecture(image, Loss::Squared).unwrap(), 9, 1);
        let mut engine = Engine::new(case.network.architecture());
        for (height, width) in [(4, 9), (1, 1), (17, 19), (6, 6)] {
            let input = &case.inputs[..2 * height * width];
            let tensor = Tensor::from_slice(input, (1, 2, height, width), &Device::Cpu).unwrap();
            let expected = case.reference().forward(&tensor.to_dtype(DType::F64).unwrap()).unwrap();
            let found = engine.outputs_at(&case.network, height, width, input).unwrap();
            assert_close(&found, &flat(&expected), 1e-4, Isa::best());
        }
    }
}

#[test]
fn a_weight_scales_the_gradient_and_not_the_loss() {
    struct Halved<'a>(Rows<'a>);
    impl Batch for Halved<'_> {
        fn count(&self) -> usize {
            self.0.count()
        }
        fn widths(&self) -> (usize, usize) {
            self.0.widths()
        }
        fn write(&self, position: usize, input: &mut [f32], target: &mut [f32]) {
            self.0.write(position, input, target);
        }
        fn weight(&self, _: &[f32]) -> f32 {
            0.5
        }
    }
    for spec in ["conv:3", "unet:3", "dense:9,4,9"] {
        let image = Shape { channels: 1, height: 3, width: 3 };
        let spec: limpid_models::Spec = spec.parse().unwrap();
        let case = Case::new(spec.architecture(image, Loss::Squared).unwrap(), 3, 1);
        let rows = Rows::new(3, &case.inputs, &case.targets).unwrap();
        let [whole, half] = [&rows as &dyn Batch, &Halved(rows)].map(|batch| {
            let (mut losses, mut gradient) = ([0.0; 3], vec![0.0; case.network.parameters().len()]);
            Engine::new(case.network.architecture())
                .gradient(&case.network, batch, &mut losses, &mut gradient)
                .unwrap();
            (losses, gradient)
        });
        assert_eq!(whole, (half.0, half.1.iter().map(|value| 2.0 * value).collect()));
    }
}
