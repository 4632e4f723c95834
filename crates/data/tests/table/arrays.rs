//! `.npy` tables.

use crate::support::*;
use limpid_data::table::{Edits, Format, Value};
use npyz::NpyFile;

fn parts<T: npyz::Deserialize>(bytes: &[u8]) -> (String, Vec<u64>, Vec<T>) {
    let file = NpyFile::new(bytes).unwrap();
    (file.dtype().descr(), file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn nan_is_a_gap_and_the_type_is_kept() {
    let data: Vec<_> = [0.1_f32, f32::NAN, 2.0, 4.0].iter().flat_map(|x| x.to_be_bytes()).collect();
    let read = sheet(npy(">f4", "True", "(2, 2)", &data));
    assert!(read.format() == Format::Npy && read.numbers(0).unwrap()[1].is_nan());
    let edits = Edits::new()
        .replace(|row, column| (row == 1 && column == 0).then_some(Value::Number(0.75)));
    let expected = ("'>f4'".into(), vec![2, 2], vec![0.1_f32, 2.0, 0.75, 4.0]);
    assert_eq!(parts(&written_as(&read, Format::Npy, &edits)), expected);
    assert_eq!(written_as(&read, Format::Text, &Edits::new()), b"0.1,2.0\n,4.0\n");
}

#[test]
fn whole_numbers_stay_exact_and_results_widen_them() {
    let data: Vec<_> = [i64::MAX - 1, -3].iter().flat_map(|x| x.to_le_bytes()).collect();
    let read = sheet(npy("<i8", "False", "(2,)", &data));
    let same = parts(&written_as(&read, Format::Npy, &Edits::new()));
    assert_eq!(same, ("'<i8'".into(), vec![2], vec![i64::MAX - 1, -3]));
    let scored = written_as(&read, Format::Npy, &Edits::new().add("score", |_| Value::Number(0.5)));
    assert_eq!(parts::<f64>(&scored).2[1..], [0.5, -3.0, 0.5]);
}

#[test]
fn text_becomes_an_array_only_if_it_is_numbers() {
    assert_eq!(
        parts::<f64>(&written_as(&sheet("x;y\n1,5;2\n"), Format::Npy, &Edits::new())).2,
        [1.5, 2.0]
    );
    let error = sheet("x,y\n1,red\n").write(Vec::new(), Format::Npy, &Edits::new()).unwrap_err();
    assert!(error.to_string().contains("holds only numbers: t.csv: line 2: column 2"), "{error}");
}

#[test]
fn a_wrong_array_is_refused() {
    assert_refused(npy("<f8", "False", "(1000000000, 1000)", &[0; 8]), "cut short");
    assert_refused(npy("<f8", "False", "(99999999999, 99999999999)", &[0; 8]), "t.csv: ");
    assert_refused(npy("<f8", "False", "(1, 1, 1)", &[0; 8]), "expected a table");
    assert_refused(npy("<f8", "False", "(5, 0)", &[]), "no row");
    assert_refused(
        npy("<f8", "False", "(1,)", &f64::INFINITY.to_le_bytes()),
        "row 1: column 1: `inf`",
    );
}

#[test]
fn every_type_is_kept_and_takes_the_nearest_number_it_has() {
    for (name, size, nearest) in [
        ("|b1", 1, "0\n1\n"),
        ("|u1", 1, "0\n255\n"),
        ("|i1", 1, "-3\n127\n"),
        (">u2", 2, "0\n300\n"),
        (">i4", 4, "-3\n300\n"),
        ("<u8", 8, "0\n300\n"),
        (">f2", 2, "-3.0\n300.0\n"),
        ("<f4", 4, "-2.75\n300.25\n"),
    ] {
        let read = sheet(npy(name, "False", "(2,)", &vec![0; 2 * size]));
        let edits = Edits::new().replace(|row, _| Some(Value::Number([-2.75, 300.25][row])));
        let written = written_as(&read, Format::Npy, &edits.keep_fractions(true));
        assert_eq!(NpyFile::new(&written[..]).unwrap().dtype().descr(), format!("'{name}'"));
        assert_eq!(written_as(&sheet(written), Format::Text, &Edits::new()), nearest.as_bytes());
    }
}
