//! Writing back: only what was asked for changes.

use crate::support::*;
use limpid_data::table::{Edits, Format, RowStream, Value};
use std::io::Read;

fn plain(bytes: Vec<u8>) -> Vec<u8> {
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&bytes[..])
        .read_to_end(&mut unpacked)
        .map_or(bytes.clone(), |_| unpacked)
}

fn second_row(value: Value) -> Edits {
    Edits::new().replace(move |row, column| (row == 1 && column == 0).then_some(value))
}

#[test]
fn every_form_comes_back_byte_for_byte_and_takes_edits() {
    for bytes in saved_forms() {
        let read = sheet(&bytes);
        assert_eq!(plain(written_as(&read, read.format(), &Edits::new())), plain(bytes.clone()));
        let edits = Edits::new()
            .replace(|row, column| (row == 1 && column == 1).then_some(Value::Number(4321.4)))
            .add("score", |row| Value::Number(row as f64 - 0.5));
        let out = written_as(&read, read.format(), &edits);
        let expected = ["1.5 -0.25 3", "1200 4321 7", "red blue red", "-0.5 0.5 1.5"];
        assert_eq!(columns(&out).unwrap(), expected, "{}", String::from_utf8_lossy(&out));
    }
}

#[test]
fn other_cells_keep_their_quotes_and_spaces() {
    let text = "\u{feff}Title\r\n\r\nx; y ;\r\n1,50; \"a;b\" ;\r\n NA;'q';\r\n;;\r\n2,25;c;";
    let edits = second_row(Value::Number(-1.0)).add("y", |_| Value::Text("p;q"));
    let expected = "\u{feff}Title\r\n\r\nx; y ;y_2;\r\n1,50; \"a;b\" ;\"p;q\";\r\n -1,00;'q';\"p;q\";\r\n;;\r\n2,25;c;\"p;q\";";
    assert_eq!(written(text, &edits), expected);
}

#[test]
fn a_new_number_looks_like_its_neighbours() {
    for (above, value, expected) in [
        ("41", 2.5, "3"),
        ("41", -0.2, "0"),
        ("41.0", 7.7, "8.0"),
        ("0.125", 2.0 / 3.0, "0.667"),
        ("0.5", -0.01, "0.0"),
        ("1.5e-20", 2.5e-20, "2.5e-20"),
        ("12.5%", 0.0712, "7.1%"),
        ("$3.50", -2.0, "-$2.00"),
        ("\"3,50 €\"", 2.0, "\"2,00 €\""),
        ("41", f64::NAN, ""),
    ] {
        let out = written(&format!("x,y\n{above},1\nNA,2\n"), &second_row(Value::Number(value)));
        assert_eq!(out, format!("x,y\n{above},1\n{expected},2\n"));
    }
    assert_eq!(written("x\n1\n\n3\n", &second_row(Value::Number(2.0))), "x\n1\n2\n3\n");
}

#[test]
fn added_text_stays_text_and_added_numbers_stay_numbers() {
    for (value, expected) in [
        (Value::Text("=1+1"), "'=1+1"),
        (Value::Text("@home"), "'@home"),
        (Value::Text(" -A1"), "' -A1"),
        (Value::Text("\t+cmd|x"), "\"'\t+cmd|x\""),
        (Value::Text("a;=B1"), "\"a;=B1\""),
        (Value::Text("say \"hi\""), "\"say \"\"hi\"\"\""),
        (Value::Text("-1"), "-1"),
        (Value::Number(-0.1_f32 as f64), "-0.1"),
    ] {
        assert_eq!(
            written("x,y\n1,2\n", &Edits::new().add("=name", |_| value)),
            format!("x,y,'=name\n1,2,{expected}\n")
        );
    }
    let guarded = sheet("'=name,y\n'=1+1,2\n");
    assert_eq!(
        (guarded.names()[0].as_str(), guarded.categories(0).names[0].as_str()),
        ("=name", "=1+1")
    );
}

#[test]
fn a_filled_category_equals_one_that_occurs() {
    let text = "c,y\n\"-ve\",1\n,2\n";
    assert_eq!(written(text, &second_row(Value::Text("-ve"))), "c,y\n\"-ve\",1\n\"-ve\",2\n");
    assert_eq!(written(text, &second_row(Value::Text("+ve"))), "c,y\n\"-ve\",1\n'+ve,2\n");
}

#[test]
fn a_new_table_keeps_the_dialect() {
    let edits = Edits::new().keep_only([1]).add("code", |_| Value::Number(0.5));
    assert_eq!(
        written("\u{feff}Title\r\nx;id\r\n1,5;\"a\"\r\n;\r\n2;b", &edits),
        "\u{feff}id;code\r\n\"a\";0,5\r\nb;0,5\r\n"
    );
    assert_eq!(written("1\t2\n3\t4\n", &edits.keep_only([])), "0.5\n0.5\n");
}

#[test]
fn a_long_table_keeps_its_order() {
    let rows = |extra: &dyn Fn(usize) -> String| {
        (0..50_000).map(|row| format!("{row},7{}\n", extra(row))).collect::<String>()
    };
    let edits = Edits::new().add("copy", |row| Value::Number(row as f64));
    let out = written_as(&sheet(rows(&|_| String::new())), Format::Gzip, &edits);
    assert!(plain(out) == rows(&|row| format!(",{row}")).as_bytes());
}

#[test]
fn fractions_are_kept_on_request() {
    let edits = || Edits::new().replace(|row, _| (row == 1).then_some(Value::Number(2.25)));
    let mut read = sheet("a,b\n1,1\n2,2\n");
    assert_eq!(
        written_as(&read, Format::Text, &edits().keep_fractions(true)),
        b"a,b\n1,1\n2.25,2.25\n"
    );
    read.keep_fractions(1);
    assert_eq!(written_as(&read, Format::Text, &edits()), b"a,b\n1,1\n2,2.25\n");
}

#[test]
fn the_header_above_row_names_stays_one_name_short() {
    for separator in ["\t", " ", ","] {
        let saved = |text: &str| text.replace('|', separator).replace('\'', "\"");
        let text = saved("'x'|'town'\n'1'|1.5|'Bath, UK'\n'2'|NA|'Troy, NY'\n'3'|4|'Bath, UK'\n");
        assert_eq!(sheet(&text).names(), ["column 1", "x", "town"]);
        let fill = |row, column| ((row, column) == (1, 1)).then_some(Value::Number(2.5));
        assert_eq!(written(&text, &Edits::new().replace(fill)), text.replace("NA", "2.5"));
        let added = written(&text, &Edits::new().add("y", |_| Value::Number(7.0)));
        assert_eq!(sheet(added).names(), ["column 1", "x", "town", "y"]);
        let stream = RowStream::new("t", text.as_bytes(), Default::default()).unwrap();
        assert_eq!(stream.names(), ["column 1", "x", "town"]);
    }
    assert_refused("x\ty\nTP53\t1\t2\nMYC\t3\t4\n", "name each column");
}
