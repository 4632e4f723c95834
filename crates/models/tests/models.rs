//! Descriptions, and what the engine promises beside gradients.

use candle_core::{DType, Device};
use limpid_models::{
    Activation, Architecture, CandleNetwork, Engine, Error, Layer, Loss, Network, Rows, Shape, Spec,
};

const DIGIT: Shape = Shape { channels: 1, height: 28, width: 28 };

#[test]
fn the_preset_is_the_papers_table() {
    let counts: Vec<_> =
        Architecture::paper().layers().iter().map(Layer::parameter_count).collect();
    assert_eq!(counts, [160, 1160, 584, 584, 73]);
    for text in ["conv", "conv:16,8,8"] {
        let spec: Spec = text.parse().unwrap();
        assert_eq!(spec.architecture(DIGIT, Loss::CrossEntropy).unwrap(), Architecture::paper());
        assert_eq!(spec.to_string(), "conv:16,8,8");
    }
}

#[test]
fn impossible_models_are_errors() {
    for text in
        ["", "dense", "conv:", "conv:8,", "conv:-1", "lstm:8", "conv:99999999999999999999999"]
    {
        assert!(matches!(text.parse::<Spec>(), Err(Error::Spec(_))), "{text}");
    }
    let build =
        |text: &str, image| text.parse::<Spec>().unwrap().architecture(image, Loss::Squared);
    assert!(matches!(build("conv:8,0", DIGIT), Err(Error::Empty)));
    assert!(matches!(build("dense:8", DIGIT), Err(Error::Empty)));
    assert!(matches!(build("dense:100000,100000", DIGIT), Err(Error::TooLarge)));
    assert!(matches!(
        build("conv", Shape { height: 1 << 28, width: 1 << 28, channels: 1 << 28 }),
        Err(Error::TooLarge)
    ));
    assert!(matches!(
        Network::classifier(&[Network::new(Architecture::paper(), 0)], 10, 0),
        Err(Error::NotStackable)
    ));
}

#[test]
fn a_network_survives_candle_and_refuses_the_wrong_data() {
    let network = Network::new(Architecture::paper(), 3);
    assert_eq!(
        CandleNetwork::new(&network, DType::F32, &Device::Cpu).unwrap().to_network().unwrap(),
        network
    );
    assert!(matches!(
        Engine::new(network.architecture()).outputs(&network, &[0.0; 785]),
        Err(Error::Length { .. })
    ));
    let other = Architecture::conv(DIGIT, &[4], Loss::Squared).unwrap();
    assert!(matches!(
        Engine::new(&other).outputs(&network, &[0.0; 784]),
        Err(Error::OtherArchitecture)
    ));
}

#[test]
fn cross_entropy_stays_finite_when_outputs_saturate() {
    let architecture =
        Architecture::dense(&[1, 2], Activation::Identity, Loss::CrossEntropy).unwrap();
    let network = Network::with_parameters(architecture, vec![500.0, -500.0, 0.0, 0.0]).unwrap();
    let (mut losses, rows) = ([0.0; 2], Rows::new(2, &[1.0, 1.0], &[1.0, 0.0, 0.0, 1.0]).unwrap());
    Engine::new(network.architecture()).losses(&network, &rows, &mut losses).unwrap();
    assert_eq!(losses, [0.0, 500.0]);
}

/// With a squared loss, a neuron's curvature is twice the mean square of the outputs' slopes along
/// its sum. In a dense layer its bias moves that sum; in a 1x1 image it does so too.
#[test]
fn probes_estimate_the_gauss_newton_diagonal() {
    let pixel = Shape { channels: 3, height: 1, width: 1 };
    let models = [
        Architecture::dense(&[3, 4, 3], Activation::Sigmoid, Loss::SigmoidSquared),
        Architecture::conv(pixel, &[4, 5], Loss::Squared),
    ];
    for architecture in models.map(Result::unwrap) {
        let (network, mut engine, input) =
            (Network::new(architecture.clone(), 5), Engine::new(&architecture), [0.9, 0.2, 0.6]);
        let (outputs, inputs) = (engine.outputs(&network, &input).unwrap(), input.repeat(16));
        let probes: Vec<_> = (0..200)
            .map(|seed| {
                engine.probe(&network, &Rows::new(16, &inputs, &inputs).unwrap(), seed).unwrap()
            })
            .collect();
        let mut end = 0;
        for (i, layer) in architecture.layers().iter().enumerate() {
            let ((rows, neurons), first) = (layer.matrix(), &probes[0][i].inputs);
            end += layer.parameter_count();
            assert_eq!((first.len() % rows, first[rows - 1]), (0, 1.0));
            for neuron in 0..neurons {
                let mut moved = network.clone();
                moved.parameters_mut()[end - neurons + neuron] += 1e-3;
                let slopes = engine
                    .outputs(&moved, &input)
                    .unwrap()
                    .into_iter()
                    .zip(&outputs)
                    .map(|(a, b)| (a - b) / 1e-3);
                let exact = slopes.map(|slope| 2.0 * slope * slope / 3.0).sum::<f32>();
                let estimate =
                    probes.iter().map(|probe| probe[i].sensitivity[neuron]).sum::<f32>() / 200.0;
                assert!(
                    (estimate - exact).abs() <= 0.1 * exact + 1e-7,
                    "layer {i}, neuron {neuron}: {estimate} against {exact}"
                );
            }
        }
    }
}

/// A patch times the matrix is the layer's sum somewhere, so it must be among the outputs.
#[test]
fn probed_patches_are_what_the_last_layer_saw() {
    let image = Shape { channels: 1, height: 5, width: 6 };
    let input: Vec<_> = (0..30).map(|at| (at * at % 7) as f32).collect();
    for widths in [&[3][..], &[3, 4]] {
        let network = Network::new(Architecture::conv(image, widths, Loss::Squared).unwrap(), 2);
        let mut engine = Engine::new(network.architecture());
        let outputs = engine.outputs(&network, &input).unwrap();
        let probe = engine
            .probe(&network, &Rows::new(1, &input, &input).unwrap(), 0)
            .unwrap()
            .pop()
            .unwrap();
        let matrix = &network.parameters()
            [network.parameters().len() - (9 * widths[widths.len() - 1] + 1)..];
        for patch in probe.inputs.chunks(matrix.len()) {
            let sum: f32 = patch.iter().zip(matrix).map(|(x, w)| x * w).sum();
            assert!(
                outputs.iter().any(|output| (output - sum).abs() < 1e-5),
                "{sum} is not in {outputs:?}"
            );
        }
    }
}

/// A thread that waits inside `write` takes on other shards meanwhile.
#[test]
fn a_batch_may_use_rayon_itself() {
    struct Nested;
    impl limpid_models::Batch for Nested {
        fn count(&self) -> usize {
            64
        }

        fn widths(&self) -> (usize, usize) {
            (784, 784)
        }

        fn write(&self, _: usize, input: &mut [f32], target: &mut [f32]) {
            rayon::join(|| input.fill(0.5), || target.fill(1.0));
            rayon::yield_now();
        }
    }
    let (network, mut losses) = (Network::new(Architecture::paper(), 1), [0.0; 64]);
    Engine::new(network.architecture()).losses(&network, &Nested, &mut losses).unwrap();
    assert!(losses.iter().all(|&loss| loss > 0.0 && loss == losses[0]), "{losses:?}");
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_typed_model_is_an_error_or_survives_being_written(
        text in r"(conv|unet|dense|):(( ?[0-9]{1,2}|[0-9]{7,21}|-1|)(x[0-9]{0,2})?,){0,9}[0-9]{0,2}",
    ) {
        let image = Shape { channels: 3, height: 5, width: 9 };
        if let Ok(spec) = text.parse::<Spec>() && let Ok(architecture) = spec.architecture(image, Loss::Squared) {
            assert_eq!(architecture.spec().to_string().parse::<Spec>().unwrap(), spec);
            assert!(architecture.reach().is_none_or(|reach| reach.margin % reach.period == 0));
        }
    }
}
