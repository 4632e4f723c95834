use crate::support::{sheet, text};
use limpid_runner::Budget;
use limpid_tables::{Error, Job, Model, Training};

#[test]
fn codes_are_centred_and_ordered_and_keep_the_hidden_cause() {
    let mut causes = Vec::new();
    let table = sheet(&text("a,b,c,d,e,f", 300, |_, draw| {
        let (major, minor) = (draw(), draw());
        causes.push(major as f32);
        [major, -major, 2.0 * major, major, major + 5.0, minor].map(|x| format!("{x:.3}")).join(",")
    }));
    let training = Training::new(&[Job::Encode]).dims(2).budget(Budget::Steps(150)).hidden(&[24]);
    let model = Model::train(&table, training).unwrap();
    let codes = model.apply(&table).unwrap().encode().unwrap();
    assert_eq!((codes.dims, codes.values.len()), (2, 600));
    let [first, second] =
        [0, 1].map(|at| Vec::from_iter(codes.values[at..].iter().step_by(2).copied()));
    let mean = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / 300.0;
    assert!(mean(&first, &[1.0; 300]).abs() < 1e-3 && mean(&first, &second).abs() < 1e-3);
    let variances = [mean(&first, &first), mean(&second, &second)];
    assert!(variances[0] > variances[1] && (variances[0] + variances[1] - 2.0).abs() < 1e-2);
    let explained = mean(&first, &causes).powi(2) / variances[0]
        + mean(&second, &causes).powi(2) / variances[1];
    assert!(explained > 0.95 * mean(&causes, &causes));
}

#[test]
fn no_codes_is_an_error() {
    let result = Model::train(&sheet("a\n1\n2\n"), Training::new(&[Job::Encode]).dims(0));
    assert!(matches!(result, Err(Error::Dims(0))));
}
