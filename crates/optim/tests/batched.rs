//! Our SAOSA for batches. The runner's tests train whole networks with it.

#[allow(dead_code, reason = "the pins are for the other tests")]
mod common;

use common::{assert_close, saved, wave};
use limpid_optim::saosa::{Sample, Saosa};
use limpid_optim::{Block, Error};

const LAYER: Block = Block { rows: 4, columns: 3 };

#[test]
fn one_example_moves_an_output_layer_by_equation_48() {
    let (h, slopes, errors) =
        ([0.2_f32, 0.9, 0.4, 1.0], [0.25_f32, 0.1, 0.02], [0.5_f32, -0.3, 0.8]);
    let gradient: Vec<_> = (0..12).map(|at| -errors[at % 3] * slopes[at % 3] * h[at / 3]).collect();
    let (mut saosa, mut weights) = (Saosa::new(&[LAYER]).unwrap(), [0.0; 12]);
    saosa.observe(&[Sample { inputs: &h, sensitivity: &slopes.map(|g| g * g) }]).unwrap();
    saosa.step(&mut weights, &gradient, errors.iter().map(|e| e * e / 2.0).sum(), 1.0).unwrap();

    // The c_j of eq. 48 follows from the starting c of 1, the floor and the bound on the promise.
    let h_squared = h.iter().map(|h| h * h).sum::<f32>();
    let floor = 0.3 * slopes.iter().map(|g| g * g).sum::<f32>() / 3.0;
    let curvature = |j: usize| (slopes[j] * slopes[j] + floor) * h_squared * (1.0 + 1.0 / 4.0);
    let promise: f32 =
        (0..3).map(|j| (errors[j] * slopes[j]).powi(2) * h_squared / curvature(j)).sum();
    let bound = (0.3 * errors.iter().map(|e| e * e / 2.0).sum::<f32>() / promise).min(1.0);
    let c = [0, 1, 2].map(|j| curvature(j) / bound - slopes[j] * slopes[j] * h_squared);
    assert!(c.iter().all(|&c| c > 0.0), "{c:?}");
    let rate = |j: usize| 1.0 / (slopes[j] * slopes[j] * h_squared + c[j]);
    let expected: Vec<_> =
        (0..12).map(|at| rate(at % 3) * errors[at % 3] * slopes[at % 3] * h[at / 3]).collect();
    assert_close(&weights, &expected, 1e-5, "the step");
}

/// Least squares on correlated inputs times `scale`. Returns the last loss.
fn regress(
    saosa: &mut Saosa,
    weights: &mut [f32],
    scale: f32,
    steps: std::ops::Range<usize>,
) -> f32 {
    let (truth, mut loss) = (wave(12, 0.8), 0.0);
    for step in steps {
        let inputs: Vec<_> =
            wave(32, 0.1 + step as f64).iter().map(|x| scale * (x + 1.0)).collect();
        let mut gradient = [0.0; 12];
        loss = 0.0;
        for (x, j) in inputs.chunks(4).flat_map(|x| (0..3).map(move |j| (x, j))) {
            let error: f32 = (0..4).map(|i| x[i] * (weights[3 * i + j] - truth[3 * i + j])).sum();
            loss += error * error / 16.0;
            (0..4).for_each(|i| gradient[3 * i + j] += error * x[i] / 8.0);
        }
        if saosa.wants_samples() {
            saosa.observe(&[Sample { inputs: &inputs, sensitivity: &[1.0; 3] }]).unwrap();
        }
        saosa.step(weights, &gradient, loss, 1.0).unwrap();
    }
    loss
}

#[test]
fn solves_least_squares_at_any_scale() {
    for scale in [1e-6, 1e-2, 1.0, 1e2, 1e6] {
        let mut weights = [0.0; 12];
        regress(&mut Saosa::new(&[LAYER]).unwrap(), &mut weights, scale, 0..200);
        assert_close(&weights, &wave(12, 0.8), 1e-3, &format!("scale {scale}"));
    }
}

#[test]
fn a_restored_state_goes_on_bit_for_bit() {
    let new = || Saosa::new(&[LAYER]).unwrap();
    let (mut unbroken, mut resumed, mut first, mut second) = ([0.0; 12], [0.0; 12], new(), new());
    regress(&mut new(), &mut unbroken, 1.0, 0..40);
    regress(&mut first, &mut resumed, 1.0, 0..31);
    second.restore(saved(first.state())).unwrap();
    regress(&mut second, &mut resumed, 1.0, 31..40);
    assert_eq!((resumed, second.state().steps), (unbroken, 40));
    assert_ne!(second.state().layers[0].c, 1.0, "c should have adapted");
}

#[test]
fn misuse_is_an_error_and_zeros_are_harmless() {
    let (mut saosa, mut weights) = (Saosa::new(&[LAYER]).unwrap(), [1.0; 12]);
    assert_eq!(saosa.step(&mut weights, &[0.0; 12], 1.0, 1.0), Err(Error::NothingObserved));
    assert!(matches!(
        saosa.observe(&[Sample { inputs: &[1.0; 5], sensitivity: &[1.0; 3] }]),
        Err(Error::Length { .. })
    ));
    assert_eq!(
        saosa.observe(&[Sample { inputs: &[f32::NAN; 4], sensitivity: &[1.0; 3] }]),
        Err(Error::NotFinite)
    );
    assert_eq!(
        saosa.restore(Saosa::new(&[LAYER; 2]).unwrap().state().clone()),
        Err(Error::OtherState)
    );
    saosa.observe(&[Sample { inputs: &[0.0; 4], sensitivity: &[0.0; 3] }]).unwrap();
    saosa.step(&mut weights, &[0.0; 12], 0.0, 1.0).unwrap();
    assert_eq!(weights, [1.0; 12]);
}
