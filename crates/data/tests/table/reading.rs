//! Finding the table and its numbers.

use crate::support::*;
use limpid_data::table::{DecimalMark, Header, MAX_COLUMNS, ReadOptions, Sheet};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_xoshiro::Xoshiro256PlusPlus;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for bytes in saved_forms() {
        let shown = String::from_utf8_lossy(&bytes);
        assert_eq!(
            columns(&bytes),
            Ok(["1.5 -0.25 3", "1200 NaN 7", "red blue red"].map(String::from).into()),
            "{shown}"
        );
        assert_eq!(sheet(&bytes).names(), ["x", "n", "kind"], "{shown}");
    }
}

#[test]
fn cells_equal_those_of_the_csv_crate() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for round in 0..200 {
        let separator = b",;\t|"[round % 4];
        let mut cell = || -> String {
            let length = rng.random_range(0..6);
            let inner: String = ['a', 'é', '"', ',', ';', '\n', ' ', '7']
                .choose_iter(&mut rng)
                .unwrap()
                .take(length)
                .collect();
            format!("<{inner}>")
        };
        let rows: Vec<[String; 3]> = (0..5).map(|_| std::array::from_fn(|_| cell())).collect();
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let sheet = sheet(writer.into_inner().unwrap());
        let read: Vec<[String; 3]> = (0..sheet.rows())
            .map(|row| std::array::from_fn(|column| sheet.cell(row, column).into()))
            .collect();
        assert_eq!(read, rows);
    }
}

#[test]
fn numbers_equal_those_of_the_standard_library() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let cell = |_| {
        let value = rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-6..18));
        let decimals = rng.random_range(0..18);
        if rng.random_bool(0.2) {
            format!("{value:.decimals$e}")
        } else {
            format!("{value:.decimals$}")
        }
    };
    let cells: Vec<_> = (0..20_000).map(cell).collect();
    let expected: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
    let text = format!("x;y\n{};1\n", cells.join(";1\n"));
    for text in [text.replace('.', ","), text] {
        assert!(sheet(text).numbers(0).unwrap() == expected);
    }
}

#[test]
fn lines_count_titles_blanks_and_quoted_breaks() {
    let sheet = sheet("Title\r\n\r\nx,note\r\n1,\"two\r\nlines\"\r\n,\r\n2,b\r\n");
    assert_eq!((sheet.line(0), sheet.line(1), sheet.empty_rows()), (4, 7, 1));
    assert_eq!(sheet.cell(0, 1), "two\nlines");
}

#[test]
fn a_row_of_separators_is_data_where_gaps_are_common_enough_to_make_it() {
    for (rows, expected) in [("1,\n,2\n3,4\n", (31, 0)), ("1,\n2,2\n3,4\n", (30, 1))] {
        let sheet = sheet(format!("x,y\n{rows},\n\n{}", rows.repeat(9)));
        assert_eq!((sheet.rows(), sheet.empty_rows()), expected);
    }
}

#[test]
fn totals_and_notes_below_the_table_are_not_rows() {
    let table = "name,x,y\na,1,2\nb,3,4\n";
    for (below, rows) in [
        ("Total,4,6\n", 2),
        ("\nSource: a survey,,\n# end\n", 2),
        ("Total,9,9\n", 3),
        ("\nc,,\n", 3),
    ] {
        let text = format!("{table}{below}");
        assert_eq!((sheet(&text).rows(), written(&text, &Default::default())), (rows, text));
    }
}

#[test]
fn a_header_is_told_from_data() {
    for (text, names) in [
        ("1.5,2,a\n3,4,b\n", "column 1|column 2|column 3"),
        ("2024-01-01,5\n2024-01-02,6\n", "column 1|column 2"),
        ("a,x\nb,x\na,y\n", "column 1|column 2"),
        ("1,2,3\n5,1,7\n2,4,1\n3,3,3\n", "column 1|column 2|column 3"),
        ("colour,size\nred,big\nred,small\n", "colour|size"),
        (",x,x,x_2,\"y\n(mm)\"\n0,1,2,3,4\n", "column 1|x|x_3|x_2|y (mm)"),
        ("0,1,2\n0,5,1\n3,1,0\n", "0|1|2"),
        ("land,2019,2020\na,5,7\nb,6,9\nc,1,2\n", "land|2019|2020"),
        ("land,2019,2020,2021\na,1682,2065,1667\nb,2048,1926,2040\n", "land|2019|2020|2021"),
        ("2019,2020,2021\n1990,1991,1992\n2001,2002,2003\n", "column 1|column 2|column 3"),
        ("\"x\" \"town\"\n1 \"Bath, UK\"\n2 \"Troy, NY\"\n", "x|town"),
        ("0,1\n0.5,2.5\n1.5,3.5\n", "0|1"),
        ("land,2019,2020,2021\na,1.5,2.5,3.5\nb,4.5,5.5,6.5\n", "land|2019|2020|2021"),
        ("x,y,\n1,2,3\n4,5,6\n", "x|y|column 3"),
        ("x,tags\n1,a;b\n2,c;d\n3,a;d\n", "x|tags"),
        ("Sales, north\n\nx,y\n1,2\n", "x|y"),
    ] {
        assert_eq!(sheet(text).names().join("|"), names, "{text}");
    }
    let read =
        |header| Sheet::read("t", &b"1,2\n3,4\n"[..], ReadOptions { header, ..Default::default() });
    assert_eq!(
        [Header::Present, Header::Absent].map(|header| read(header).unwrap().rows()),
        [1, 2]
    );
}

#[test]
fn in_one_column_a_blank_line_is_a_gap() {
    for text in [
        "x\n65\n\n0.5\n\"\"\n\n\n",
        "65\r\nNA\r\n0.5\r\nNA",
        "x\n65\n\n0,5\nNA\n",
        "Title\n\nx\n65\n \n0.5\nnan\n",
    ] {
        assert_eq!(columns(text).unwrap(), ["65 NaN 0.5 NaN"], "{text}");
    }
    assert_eq!(
        columns("city\nNew York\nSan Jose\nNew York\n").unwrap(),
        ["New York San Jose New York"]
    );
}

#[test]
fn what_is_in_doubt_names_file_line_column_and_cause() {
    assert_refused(
        "x,y\n1,2\n3,oops\n5,6\n",
        "t.csv: line 3: column 2 (`y`): `oops` is not a finite number",
    );
    assert_refused("1,2,oops\n4,5,6\n7,8,9\n", "line 1: column 3: `oops`");
    assert_refused("x\n1\ninf\n2\n", "line 3: column 1 (`x`): `inf`");
    assert_refused(
        "x\ty\n1,234\t5\n",
        "line 2: column 1 (`x`): the comma in `1,234` may mark decimals or thousands",
    );
    assert_refused("x;y\n750;1\n1.250;2\n", "line 3: column 1 (`x`): the point in `1.250`");
    assert_refused(
        "x;y\n1,5;1\n2,5;1\n3.5;1\n",
        "line 4: column 1 (`x`): `3.5` has another decimal mark",
    );
    assert_refused("x,y\n$5,1\n€5,1\n", "line 3: column 1 (`x`): `€5` has another unit");
    assert_refused("x,y\n5%,1\n7,1\n", "line 3: column 1 (`x`): `7` has another unit");
    assert_refused("x,y\n1,2\n3,4\n5,6,7\n", "line 4: it has 3 cells, but the first row has 2");
    assert_refused("x,y,z\n1,2,3\n4,5\n", "line 3: it has 2 cells");
    assert_refused("x,y\na,1,2\nb,3,4\nc,5,6\n", "line 2: it has 3 cells");
    assert_refused(
        "x,y\n1,2\n3,\"a\n4,b\n",
        "line 3: column 2: the quote that opens this cell is not closed",
    );
    assert_refused("x,y\n1,2\n3,\"a\n4,\"b\n", "line 3: column 2: the quote");
    assert_refused(b"x,y\n1,caf\xe9\n", "line 2: it is not UTF-8");
    assert_refused(&gzip("x\n1\n")[..15], "cut short");
    assert_refused("x,y\n", "no row");
    assert_refused("", "no row");
}

#[test]
fn a_given_mark_settles_the_doubt() {
    for (mark, value) in [(DecimalMark::Point, 1234.0), (DecimalMark::Comma, 1.234)] {
        let options = ReadOptions { decimal_mark: Some(mark), ..Default::default() };
        assert_eq!(
            Sheet::read("t", &b"x\ty\n1,234\t5\n"[..], options).unwrap().numbers(0).unwrap(),
            [value]
        );
    }
}

#[test]
fn wide_tables_work_and_limits_are_refused_at_once() {
    let row = |cell: &str, count| vec![cell; count].join(",") + "\n";
    let wide = sheet(row("x", 20_000) + &row("1.5", 20_000).repeat(3));
    assert_eq!(
        (wide.names()[19_999].as_str(), wide.numbers(19_999).unwrap()),
        ("x_20000", vec![1.5; 3])
    );
    assert_refused(
        row("1", MAX_COLUMNS + 1),
        "line 1: it has more than the limit of 100000 columns",
    );
    let endless = Sheet::read("t", std::io::repeat(b'7'), ReadOptions::default());
    assert_eq!(
        endless.unwrap_err().to_string(),
        "t: line 1: it is longer than the limit of 16 MiB"
    );
}

#[test]
fn an_accountants_dash_is_zero() {
    assert_eq!(columns("x,y\n $-   ,1\n\" $1,200.50 \",2\n").unwrap()[0], "0 1200.5");
    assert_eq!(columns("x;y\n-   €;1\n2,50 €;2\n-;3\n").unwrap()[0], "0 2.5 NaN");
}
