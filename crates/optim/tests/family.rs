//! SGD, Adam, SOAP and their relatives.

mod common;

use candle_core::{DType, Device, Tensor, Var};
use candle_nn::Optimizer as _;
use common::{assert_close, pin, saved, wave};
use limpid_optim::{
    Block, Config, Decay, Error, Momentum, Optimizer, Rotation, Schedule, VarOptimizer,
};
use std::ops::Range;

const BLOCKS: [Block; 2] = [Block { rows: 2, columns: 2 }, Block { rows: 1, columns: 2 }];

fn pinned() -> [(&'static str, Config); 11] {
    [
        ("sgd", Config::sgd(0.05)),
        ("momentum", Config::momentum(0.05)),
        ("nesterov", Config::nesterov(0.05)),
        ("adagrad", Config::adagrad(0.05)),
        ("adadelta", Config::adadelta(1.0)),
        ("rmsprop", Config::rmsprop(0.05)),
        ("adam", Config::adam(0.05)),
        ("adamw", Config::adamw(0.05)),
        ("amsgrad", Config::amsgrad(0.05)),
        ("nadam", Config::nadam(0.05)),
        ("clipped adam", Config { clip: Some(0.3), ..Config::adam(0.05) }),
    ]
}

/// The noise in the gradient of `pins.py`'s bowl.
fn noise(step: usize) -> Vec<f32> {
    wave(6, 0.1 * (step + 1) as f64)
        .iter()
        .map(|noise| noise / ((step + 1) as f32).powi(2))
        .collect()
}

fn descend(optimizer: &mut Optimizer, parameters: &mut [f32], steps: Range<usize>) {
    for step in steps {
        let gradient: Vec<_> = parameters
            .iter()
            .zip(noise(step).iter().cycle())
            .map(|(p, noise)| 0.1 * p + noise)
            .collect();
        optimizer.step(parameters, &gradient, 1.0).unwrap();
    }
}

#[test]
fn each_rule_matches_pytorch_or_optax() {
    for (name, config) in pinned() {
        let mut parameters = wave(6, 1.0);
        descend(&mut Optimizer::new(config, &BLOCKS).unwrap(), &mut parameters, 0..30);
        assert_close(&parameters, &pin(name), 2e-5, name);
    }
}

#[test]
fn a_block_that_threads_share_gets_the_same_update() {
    for (name, config) in &pinned()[..10] {
        let mut parameters = wave(6, 1.0).repeat(11_111);
        descend(
            &mut Optimizer::new(*config, &[Block { rows: 11_111, columns: 6 }]).unwrap(),
            &mut parameters,
            0..30,
        );
        assert!(parameters.chunks(6).all(|row| *row == parameters[..6]), "{name}");
        assert_close(&parameters[..6], &pin(name), 2e-5, name);
    }
}

#[test]
fn each_rule_matches_them_through_candle_too() {
    for (name, config) in pinned() {
        let start = Tensor::new(wave(6, 1.0), &Device::Cpu).unwrap().to_dtype(DType::F64).unwrap();
        let var = |start: Tensor| Var::from_tensor(&start.copy().unwrap()).unwrap();
        let (head, tail, unused) =
            (var(start.narrow(0, 0, 4).unwrap()), var(start.narrow(0, 4, 2).unwrap()), var(start));
        let vars = vec![head.clone(), unused.clone(), tail.clone()];
        let joined = || Tensor::cat(&[head.as_tensor(), tail.as_tensor()], 0).unwrap();
        let mut optimizer = VarOptimizer::new(vars.clone(), config).unwrap();
        for step in 0..30 {
            let noise =
                Tensor::new(noise(step), &Device::Cpu).unwrap().to_dtype(DType::F64).unwrap();
            let loss = ((joined().sqr().unwrap() * 0.05).unwrap() + (joined() * noise).unwrap())
                .unwrap()
                .sum_all()
                .unwrap();
            optimizer.backward_step(&loss).unwrap();
            let state = saved(&optimizer.state());
            optimizer = VarOptimizer::new(vars.clone(), config).unwrap();
            optimizer.restore(state).unwrap();
        }
        let host = |tensor: &Tensor| tensor.to_dtype(DType::F32).unwrap().to_vec1::<f32>().unwrap();
        assert_close(&host(&joined()), &pin(name), 2e-5, name);
        assert_eq!(host(&unused), wave(6, 1.0));
    }
}

#[test]
fn a_restored_optimizer_goes_on_bit_for_bit() {
    for (name, config) in pinned().into_iter().chain([("soap", Config::soap(0.05))]) {
        let new = || Optimizer::new(config, &BLOCKS).unwrap();
        let (mut unbroken, mut resumed, mut first, mut second) =
            (wave(6, 1.0), wave(6, 1.0), new(), new());
        descend(&mut new(), &mut unbroken, 0..40);
        descend(&mut first, &mut resumed, 0..10);
        second.restore(saved(first.state())).unwrap();
        descend(&mut second, &mut resumed, 10..40);
        assert_eq!(resumed, unbroken, "{name}");
    }
}

#[test]
fn soap_without_bases_is_adam() {
    let config =
        Config { rotation: Some(Rotation { beta: 0.9, longest_side: 1 }), ..Config::adamw(0.05) };
    let mut parameters = wave(6, 1.0);
    descend(&mut Optimizer::new(config, &BLOCKS).unwrap(), &mut parameters, 0..30);
    assert_close(&parameters, &pin("adamw"), 2e-5, "soap");
}

/// Gradients `Q D Pᵀ` with diagonal `D` keep the eigenbases at `Q` and `P`, so SOAP must take
/// Adam's steps on the diagonal. The larger entry changes, which reorders the eigenvectors.
#[test]
fn soap_is_adam_in_the_eigenbases() {
    let (q, p) = ([[0.6, -0.8], [0.8, 0.6]], [[0.28, 0.96], [-0.96, 0.28]]);
    let rotate = |d: &[f32]| -> Vec<f32> {
        (0..4).map(|at| (0..2).map(|k| q[at / 2][k] * d[k] * p[at % 2][k]).sum()).collect()
    };
    let config = Config { epsilon: 1e-2, ..Config::soap(0.05) };
    let mut soap = Optimizer::new(config, &BLOCKS[..1]).unwrap();
    let mut adam = Optimizer::new(Config { rotation: None, ..config }, &BLOCKS[1..]).unwrap();
    let (mut matrix, mut diagonal) = ([0.0; 4], [0.0; 2]);
    for (step, wobble) in wave(40, 0.3).into_iter().enumerate() {
        let gradient = [1.0 + 0.5 * wobble, 0.1 * step as f32 - 0.3];
        soap.step(&mut matrix, &rotate(&gradient), 1.0).unwrap();
        adam.step(&mut diagonal, &gradient, 1.0).unwrap();
    }
    assert_close(&matrix, &rotate(&diagonal), 1e-3, "soap");
}

#[test]
fn schedules_match_optax() {
    for (name, decay) in [("linear", Decay::Linear), ("cosine", Decay::Cosine)] {
        let factors: Vec<_> = (0..=10)
            .map(|step| Schedule { warmup_steps: 0, decay }.factor(step, step as f64 / 10.0))
            .collect();
        assert_close(&factors, &pin(name), 1e-6, name);
    }
    let warming = Schedule { warmup_steps: 4, decay: Decay::None };
    assert_eq!([0, 1, 3, 9].map(|step| warming.factor(step, 0.5)), [0.25, 0.5, 1.0, 1.0]);
}

#[test]
fn bad_settings_lengths_and_states_are_errors() {
    let adam = Config::adam(0.1);
    let bad = [
        Config::sgd(f32::NAN),
        Config::sgd(-1.0),
        Config { momentum: Momentum::Mean(1.0), ..adam },
        Config { epsilon: 0.0, ..adam },
        Config { clip: Some(0.0), ..adam },
    ];
    assert!(
        bad.iter()
            .all(|&config| matches!(Optimizer::new(config, &BLOCKS), Err(Error::Setting { .. })))
    );
    assert!(matches!(
        Optimizer::new(adam, &[Block { rows: usize::MAX, columns: 2 }]),
        Err(Error::Block(_))
    ));
    let mut optimizer = Optimizer::new(adam, &BLOCKS).unwrap();
    assert!(matches!(optimizer.step(&mut [0.0; 6], &[0.0; 5], 1.0), Err(Error::Length { .. })));
    assert_eq!(
        optimizer.restore(Optimizer::new(Config::soap(0.1), &BLOCKS).unwrap().state().clone()),
        Err(Error::OtherState)
    );
    assert_eq!(
        optimizer.restore(Optimizer::new(Config::nadam(0.1), &BLOCKS).unwrap().state().clone()),
        Err(Error::OtherState)
    );
    assert_eq!(optimizer.state().steps, 0);
}

#[test]
fn a_gradient_whose_square_overflows_is_still_clipped() {
    let (mut optimizer, mut parameters) = (
        Optimizer::new(Config { clip: Some(5.0), ..Config::sgd(1.0) }, &BLOCKS[1..]).unwrap(),
        [0.0; 2],
    );
    optimizer.step(&mut parameters, &[3e25, 4e25], 1.0).unwrap();
    assert_close(&parameters, &[-3.0, -4.0], 1e-5, "the step");
}
