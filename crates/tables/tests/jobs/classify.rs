use crate::support::{brief, sheet, text};
use limpid_tables::{Error, Job, Model, Training};

#[test]
fn classes_that_no_line_parts_are_learnt_and_unlabelled_rows_are_left_out() {
    let table = sheet(&text("x,y,kind", 600, |row, draw| {
        let (x, y) = (draw(), draw());
        format!(
            "{x:.3},{y:.3},{}",
            if row % 2 == 0 {
                ""
            } else if x * y > 0.0 {
                "even"
            } else {
                "odd"
            }
        )
    }));
    let model = Model::train(&table, brief(&[Job::Classify], 200).label("kind")).unwrap();
    assert!(model.checks(Job::Classify)[0].error < 0.15);
    let new = sheet("y,x\n0.7,0.6\n-0.5,0.8\n,0.8\n");
    let rows = model.apply(&new).unwrap().classify().unwrap().rows;
    assert!(
        matches!(rows[..], [("even", 0.9..=1.0), ("odd", 0.9..=1.0), (_, 0.5..0.85)]),
        "{rows:?}"
    );
}

#[test]
fn probabilities_show_how_noisy_the_labels_are() {
    // The label is that of the sign three times in four.
    let table = sheet(&text("x,sign", 3000, |_, draw| {
        let x = draw();
        format!("{x:.3},{}", (x > 0.0) == (draw() < 0.5))
    }));
    let model = Model::train(&table, brief(&[Job::Classify], 150).label("sign")).unwrap();
    let rows = model.apply(&sheet("x\n0.6\n-0.6\n")).unwrap().classify().unwrap().rows;
    assert!(matches!(rows[..], [("true", 0.68..0.82), ("false", 0.68..0.82)]), "{rows:?}");
}

#[test]
fn labels_that_cannot_be_learnt_are_refused() {
    let table = sheet(&text("x,price,same", 50, |row, draw| format!("{:.2},{row}.5,a", draw())));
    let train = |label| Model::train(&table, Training::new(&[Job::Classify]).label(label));
    assert!(matches!(train("price"), Err(Error::Classes { classes: 50, .. })));
    assert!(matches!(train("same"), Err(Error::Classes { classes: 1, .. })));
    assert!(matches!(train("other"), Err(Error::MissingColumns(_))));
    assert!(matches!(Model::train(&table, Training::new(&[Job::Classify])), Err(Error::NoLabel)));
}
