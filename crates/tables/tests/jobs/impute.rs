use crate::support::{brief, filled_number, parabola, sheet, text};
use limpid_data::table::Value;
use limpid_tables::{Job, Model, Training};

#[test]
fn curves_and_categories_are_learnt_and_noise_is_not() {
    let model = Model::train(&sheet(&parabola(400)), brief(&[Job::Impute], 300)).unwrap();
    let gappy = sheet("x,square,noise,side\n0.8,,,right\n,0.25,0.1,left\n-0.6,0.36,0.9,\n");
    assert!((filled_number(&model, &gappy, 0, 1) - 0.64).abs() < 0.08);
    assert!((filled_number(&model, &gappy, 1, 0) + 0.5).abs() < 0.08);
    assert!(filled_number(&model, &gappy, 0, 2).abs() < 0.15);
    let filled = model.apply(&gappy).unwrap().impute().unwrap();
    assert_eq!((filled.get(2, 3), filled.get(2, 0)), (Some(Value::Text("left")), None));
    assert_eq!(filled.count(), 4);

    let checks = model.checks(Job::Impute);
    let ratios: Vec<_> = checks.iter().map(|check| check.error / check.baseline).collect();
    assert!(ratios[1] < 0.2 && (0.95..1.05).contains(&ratios[2]), "{ratios:?}");
    // That of an even spread from -1 to 1.
    assert!((checks[2].baseline - 0.577).abs() < 0.06);
}

#[test]
fn a_gap_is_not_taken_for_zero() {
    // Most of `b` is missing, and none of it is near zero.
    let table = sheet(&text("a,b", 300, |row, draw| match (draw(), row % 3) {
        (a, 0) => format!("{a:.3},{:.3}", 100.0 + a),
        (a, _) => format!("{a:.3},"),
    }));
    let model = Model::train(&table, brief(&[Job::Impute], 200)).unwrap();
    let a = table.numbers(0).unwrap();
    for row in [1, 2, 4, 5] {
        assert!((filled_number(&model, &table, row, 1) - 100.0 - a[row]).abs() < 0.2);
    }
}

#[test]
fn a_gross_outlier_spoils_neither_its_column_nor_its_row() {
    let table = sheet(&(parabola(300) + "0.5,1e12,0,right\n-9e9,,0,left\n0.7,,0,right\n"));
    let model = Model::train(&table, brief(&[Job::Impute], 300)).unwrap();
    assert!((0.0..=1.0).contains(&filled_number(&model, &table, 301, 1)));
    assert!((filled_number(&model, &table, 302, 1) - 0.49).abs() < 0.1);
}

#[test]
fn the_smallest_tables_get_their_mean() {
    let cases = [
        ("a,b\n4,\n,x\n", 4.0),
        ("a,b\n1,x\n,x\n3,x\n", 2.0),
        ("a,b\n7,1\n,2\n7,3\n7,4\n7,5\n7,6\n", 7.0),
    ];
    for (table, mean) in cases {
        let table = sheet(table);
        let model = Model::train(&table, Training::new(&[Job::Impute])).unwrap();
        assert_eq!(filled_number(&model, &table, 1, 0), mean);
    }
}

#[test]
fn levels_that_share_an_output_are_never_the_answer() {
    // Past 1,023 levels the rest share a slot, and here that is the likeliest by far.
    let table = sheet(&text("code,x", 4500, |row, draw| match row {
        0 => format!(",{:.2}", draw()),
        _ => format!("k{},{:.2}", row % 1500, draw()),
    }));
    let model = Model::train(&table, brief(&[Job::Impute], 5)).unwrap();
    let filled = model.apply(&table).unwrap().impute().unwrap();
    let Some(Value::Text(code)) = filled.get(0, 0) else { panic!("it was not filled") };
    let mut levels = table.categories(0).names;
    levels.retain(|name| name != "k0");
    assert!(levels[..1023].iter().any(|name| name == code), "{code}");
}
