//! SAOSA as published, against a naive transcription of its equations.

mod common;

use common::{assert_close, pin, saved, wave};
use limpid_optim::saosa::{Activation, AutoEncoder, Published, PublishedConfig, Reading};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SIGMOID: AutoEncoder = AutoEncoder {
    inputs: 5,
    hidden: 3,
    outputs: 5,
    hidden_activation: Activation::Sigmoid,
    output_activation: Activation::Sigmoid,
};
const PARAMETERS: usize = 6 * 3 + 4 * 5;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A sigmoid auto-encoder in `f64`, with a row of weights for each neuron.
#[derive(Clone)]
struct Naive {
    hidden: Vec<Vec<f64>>,
    output: Vec<Vec<f64>>,
    c_h: Vec<f64>,
    c_o: Vec<f64>,
}

#[derive(Clone)]
struct Pass {
    x: Vec<f64>,
    h: Vec<f64>,
    d: Vec<f64>,
    u: Vec<Vec<f64>>,
    eta_h: Vec<f64>,
    eta_o: Vec<f64>,
    error: f64,
}

impl Naive {
    fn new(parameters: &[f32], c: f64) -> Self {
        let neurons = |matrix: &[f32], count| {
            (0..count)
                .map(|j| matrix[j..].iter().step_by(count).map(|&w| w.into()).collect())
                .collect()
        };
        Self {
            hidden: neurons(&parameters[..18], 3),
            output: neurons(&parameters[18..], 5),
            c_h: vec![c; 5],
            c_o: vec![c; 5],
        }
    }

    fn pass(&self, example: &[f32]) -> Pass {
        let layer = |rows: &[Vec<f64>], input: &[f64]| {
            rows.iter().map(|w| 1.0 / (1.0 + (-dot(w, input)).exp())).collect::<Vec<_>>()
        };
        let slopes = |outputs: &[f64]| outputs.iter().map(|y| y * (1.0 - y)).collect::<Vec<_>>();
        let x: Vec<f64> = example.iter().map(|&x| x.into()).chain([1.0]).collect();
        let h = [layer(&self.hidden, &x), vec![1.0]].concat();
        let r = layer(&self.output, &h);
        let (f, g, e) =
            (slopes(&h[..3]), slopes(&r), (0..5).map(|j| x[j] - r[j]).collect::<Vec<_>>());
        let w = |j: usize| &self.output[j][..3];
        Pass {
            d: (0..5).map(|j| e[j] * g[j]).collect(),
            u: (0..5).map(|j| (0..3).map(|k| w(j)[k] * f[k]).collect()).collect(),
            eta_o: (0..5).map(|j| 1.0 / (g[j] * g[j] * dot(&h, &h) + self.c_o[j])).collect(),
            eta_h: (0..5)
                .map(|j| {
                    1.0 / (g[j] * g[j] * dot(&f, &f) * dot(w(j), w(j)) * dot(&x, &x) + self.c_h[j])
                })
                .collect(),
            error: dot(&e, &e) / 2.0,
            x,
            h,
        }
    }

    fn descend(&mut self, example: &[f32]) -> Pass {
        let pass = self.pass(example);
        for j in 0..5 {
            self.output[j]
                .iter_mut()
                .zip(&pass.h)
                .for_each(|(w, h)| *w += pass.eta_o[j] * pass.d[j] * h);
            for (row, u) in self.hidden.iter_mut().zip(&pass.u[j]) {
                row.iter_mut()
                    .zip(&pass.x)
                    .for_each(|(w, x)| *w += pass.eta_h[j] * pass.d[j] * u * x);
            }
        }
        pass
    }
}

/// The derivatives of this example's error with respect to the previous `c_o[j]` and `c_h[j]`.
fn hypergradients(before: &Pass, now: &Pass, j: usize, reading: Reading) -> [f64; 2] {
    let terms = (0..5).filter(|&l| reading == Reading::Corrected || l == j);
    let overlap: f64 = terms.map(|l| now.d[l] * dot(&before.u[j], &now.u[l])).sum();
    [
        before.eta_o[j].powi(2) * before.d[j] * now.d[j] * dot(&before.h, &now.h),
        before.eta_h[j].powi(2) * before.d[j] * dot(&before.x, &now.x) * overlap,
    ]
}

fn examples(count: usize) -> Vec<f32> {
    wave(5 * count, 0.23).iter().map(|x| x.max(0.0)).collect()
}

#[test]
fn both_readings_match_the_transcription() {
    for (reading, sign) in [(Reading::Corrected, -1.0), (Reading::Printed, 1.0)] {
        let mut parameters = wave(PARAMETERS, 0.9);
        let config = PublishedConfig { start: 1.0, rho: 2.0, floor: 0.97, reading };
        let (mut rule, mut naive, mut before) =
            (Published::new(config, SIGMOID).unwrap(), Naive::new(&parameters, 1.0), None);
        for example in examples(40).chunks(5) {
            let now = naive.pass(example);
            for j in 0..5 {
                let [output, hidden] = before
                    .as_ref()
                    .map_or([0.0; 2], |before| hypergradients(before, &now, j, reading));
                naive.c_o[j] = (naive.c_o[j] + sign * 2.0 * output).max(0.97);
                naive.c_h[j] = (naive.c_h[j] + sign * 2.0 * hidden).max(0.97);
            }
            before = Some(naive.descend(example));
            let error = rule.step(&mut parameters, example, example).unwrap();
            assert!((f64::from(error) - now.error * 2.0 / 5.0).abs() < 1e-5);
            // A state that has been saved and restored must serve as well as the original.
            let state = saved(rule.state());
            rule = Published::new(config, SIGMOID).unwrap();
            rule.restore(state).unwrap();
        }
        let single = |values: &[f64]| values.iter().map(|&x| x as f32).collect::<Vec<_>>();
        let found = Naive::new(&parameters, 0.0);
        assert_close(
            &single(&found.hidden.concat()),
            &single(&naive.hidden.concat()),
            2e-5,
            "hidden weights",
        );
        assert_close(
            &single(&found.output.concat()),
            &single(&naive.output.concat()),
            2e-5,
            "output weights",
        );
        assert_close(&rule.state().output_c, &single(&naive.c_o), 5e-6, "c_o");
        assert_close(&rule.state().hidden_c, &single(&naive.c_h), 5e-6, "c_h");
        assert!(
            naive.c_h.iter().any(|c| (c - 1.0).abs() > 1e-3),
            "c_h hardly moved, so the test shows little"
        );
    }
}

#[test]
fn the_corrected_hypergradients_are_the_true_derivatives() {
    let (examples, start) = (examples(2), Naive::new(&wave(PARAMETERS, 0.9), 0.5));
    let run = |mut naive: Naive| (naive.descend(&examples[..5]), naive.pass(&examples[5..]));
    let (before, now) = run(start.clone());
    for (j, which) in (0..5).flat_map(|j| [(j, 0), (j, 1)]) {
        let error_at = |shift: f64| {
            let mut naive = start.clone();
            [&mut naive.c_o, &mut naive.c_h][which][j] += shift;
            run(naive).1.error
        };
        let slope = (error_at(1e-5) - error_at(-1e-5)) / 2e-5;
        assert!(
            (slope - hypergradients(&before, &now, j, Reading::Corrected)[which]).abs() < 1e-9,
            "{j} {which}"
        );
    }
}

/// Three inputs copied to three hidden units, and one linear output.
const LINEAR: AutoEncoder = AutoEncoder {
    inputs: 3,
    hidden: 3,
    outputs: 1,
    hidden_activation: Activation::Identity,
    output_activation: Activation::Identity,
};

/// A step of the output neuron alone: the encoder is the identity each time.
fn step_output(rule: &mut Published, weights: &mut [f32], x: &[f32], target: f32) -> f32 {
    let mut parameters: Vec<_> =
        (0..12).map(|at| f32::from(at % 4 == 0)).chain(weights.iter().copied()).collect();
    let error = rule.step(&mut parameters, x, &[target]).unwrap();
    weights.copy_from_slice(&parameters[12..]);
    error
}

#[test]
fn a_linear_output_is_padasips_gngd_filter() {
    let config = PublishedConfig { start: 2.0, rho: 0.5, ..PublishedConfig::default() };
    let (mut rule, mut weights) = (Published::new(config, LINEAR).unwrap(), vec![0.0; 4]);
    for (x, target) in wave(120, 0.3).chunks(3).zip(wave(40, 0.7)) {
        step_output(&mut rule, &mut weights, x, target);
    }
    assert_close(
        &[weights, rule.state().output_c.clone()].concat(),
        &pin("gngd"),
        1e-5,
        "weights and c",
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_linear_step_never_raises_its_examples_error(
        stream in prop::collection::vec(prop::array::uniform4(-1.0..1.0_f32), 1..30),
        log_scale in -3.0..3.0_f32,
        log_c in -3.0..2.0_f32,
        rho in 0.0..10.0_f32,
    ) {
        let config = PublishedConfig { start: 10_f32.powf(log_c), rho, ..PublishedConfig::default() };
        let (mut rule, mut weights) = (Published::new(config, LINEAR).unwrap(), [0.0; 4]);
        for row in stream {
            let [x @ .., target] = row.map(|value| value * 10_f32.powf(log_scale));
            let before = step_output(&mut rule, &mut weights, &x, target);
            let after = step_output(&mut rule.clone(), &mut weights.clone(), &x, target);
            prop_assert!(after <= before * 1.001 + 1e-10 * target * target, "{after} after {before}");
        }
    }
}
