use crate::support::{brief, parabola, sheet, text};
use limpid_tables::{Job, Model, Training};

#[test]
fn a_broken_relation_and_a_wild_value_are_found_and_explained() {
    let table = sheet(&(parabola(400) + "0.1,0.9,0,right\n0.5,0.25,40,right\n-0.7,0.49,0,right\n"));
    let model = Model::train(&table, Training::new(&[Job::Score])).unwrap();
    let scores = model.apply(&table).unwrap().score().unwrap();
    let mut sound = scores.all()[..400].to_vec();
    sound.sort_by(f32::total_cmp);
    assert!((sound[200] - 1.0).abs() < 0.02);
    assert!(scores.all()[400..].iter().all(|&score| score > sound[399]));
    assert!(scores.reasons(400).any(|name| name == "square"));
    assert_eq!(Vec::from_iter(scores.reasons(401)), ["noise"]);
    assert!(scores.reasons(402).all(|name| name == "x" || name == "side"));
}

#[test]
fn a_crowd_of_odd_rows_does_not_pass_for_normal() {
    let table = sheet(&text("a,b,c,d", 500, |row, draw| {
        let shared = draw();
        let cells = if row < 30 { [0.8, -0.8, 0.8, -0.8] } else { [shared; 4] };
        cells.map(|cell| format!("{:.3}", cell + 0.1 * draw())).join(",")
    }));
    let model = Model::train(&table, brief(&[Job::Score], 300)).unwrap();
    let scores = model.apply(&table).unwrap().score().unwrap();
    let (odd, sound) = scores.all().split_at(30);
    let highest = sound.iter().copied().fold(0.0, f32::max);
    assert!(odd.iter().all(|&score| score > highest), "{odd:?} against {highest}");
}

#[test]
fn gaps_are_not_odd_but_a_new_category_and_a_moved_constant_are() {
    let table = sheet(&text("x,unit,volts", 100, |_, draw| format!("{:.2},kg,230", draw())));
    let model = Model::train(&table, brief(&[Job::Score], 100)).unwrap();
    let new = sheet("x,unit,volts\n,kg,\n0.1,lb,230\n0.1,kg,231\n");
    let rows = model.apply(&new).unwrap();
    let scores = rows.score().unwrap();
    assert!(matches!(scores.all(), [0.0..1.5, 3.0..1e3, 3.0..1e3]), "{scores:?}");
    assert_eq!([1, 2].map(|row| Vec::from_iter(scores.reasons(row))), [["unit"], ["volts"]]);
    assert_eq!(rows.unseen()[0].categories, ["lb"]);
}
