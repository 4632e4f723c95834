//! `impute`, `score`, `encode`, `classify`, and `train` on a table.

use crate::support::Folder;

/// Parcels at ten cents a gram.
fn parcels(rows: usize) -> String {
    let line = |row: usize| {
        let grams = 1 + row * 37 % 100;
        format!(
            "p{row},{grams},{:.1},{}\n",
            grams as f64 / 10.0,
            if grams < 50 { "small" } else { "large" }
        )
    };
    format!("id,grams,price,size\n{}", (0..rows).map(line).collect::<String>())
}

fn with_parcels(rows: usize) -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", parcels(rows));
    folder
}

/// The table that a command prints, and what it says.
fn outputs(folder: &Folder, arguments: &str) -> (String, String) {
    let output = folder.run(arguments);
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).into()
}

fn cells(table: &str, line: usize) -> Vec<&str> {
    table.lines().nth(line).unwrap().split(',').collect()
}

/// MIDASverse/MIDASpy#17
#[test]
fn every_gap_is_filled_and_an_empty_column_is_reported() {
    let folder = Folder::new();
    let given = "a,b,c\n65,1.50,\n43,NaN,\n,2.5,\n0,3.25,\n327457,+4,\n";
    folder.write("t.csv", given);
    let (table, said) = outputs(&folder, "impute t.csv");
    let (a, b) = (cells(&table, 3)[0], cells(&table, 2)[1]);
    assert!((0..=65).contains(&a.parse::<i64>().unwrap()), "{table}");
    assert!((1.5..=4.0).contains(&b.parse::<f64>().unwrap()), "{table}");
    assert_eq!(table, given.replace("NaN", b).replace("\n,", &format!("\n{a},")));
    assert!(said.contains("warning: nothing can be learnt of a wholly empty column: c"), "{said}");
}

/// yzhao062/pyod#88
#[test]
fn a_saved_model_scores_alike_in_a_new_process() {
    let folder = with_parcels(50);
    folder.run("train t.csv --out m --steps 20");
    for command in ["score", "encode"] {
        let (fresh, _) = outputs(&folder, &format!("{command} t.csv --steps 20"));
        assert_eq!(outputs(&folder, &format!("{command} t.csv --model m")).0, fresh);
        assert_ne!(outputs(&folder, &format!("{command} t.csv --steps 20 --seed 2")).0, fresh);
    }
}

#[test]
fn a_spreadsheets_file_gets_the_clean_files_values_and_keeps_its_form() {
    let folder = Folder::new();
    let clean = parcels(60) + "p60,30,,small\np61,90,9.0,\n";
    let saved = |text: &str| {
        format!("\u{feff}{}", text.replace(',', ";").replace('.', ",").replace('\n', "\r\n"))
    };
    folder.write("clean.csv", &clean);
    folder.write("saved.csv", saved(&clean));
    let (filled, said) = outputs(&folder, "impute clean.csv --steps 100");
    assert!(matches!(cells(&filled, 61)[2].parse(), Ok(2.5..=3.5)), "{filled}");
    assert_eq!(cells(&filled, 62)[3], "large");
    assert_eq!(outputs(&folder, "impute saved.csv --steps 100").0, saved(&filled));
    for fact in ["identifier, so passed through: id", "whole number: grams", "by the column mean"] {
        assert!(said.contains(fact), "{said}");
    }
}

#[test]
fn a_model_finds_its_columns_by_name_and_reports_new_categories() {
    let folder = with_parcels(100);
    folder.run("train t.csv --out m --jobs impute --steps 100");
    folder.write("new.csv", "size,note,price,grams\nhuge,first one,8.0,\n,,2.0,20\n");
    let (table, said) = outputs(&folder, "impute new.csv --model m");
    assert!(
        matches!(cells(&table, 1)[..], ["huge", "first one", "8.0", grams] if matches!(grams.parse(), Ok(70..=90))),
        "{table}"
    );
    assert_eq!(cells(&table, 2), ["small", "", "2.0", "20"]);
    assert!(said.contains("warning: size has 1 cell") && said.contains("huge"), "{said}");

    folder.write("whole.csv", "size,price,grams\nsmall,2,20\nsmall,,35\n");
    let (table, _) = outputs(&folder, "impute whole.csv --model m");
    assert!(matches!(cells(&table, 2)[1].parse(), Ok(3.1..=3.9)), "{table}");

    folder.write("short.csv", "size,grams\nsmall,3\n");
    assert!(folder.fail("impute short.csv --model m").contains("no column named \"price\""));
    assert!(folder.fail("score new.csv --model m").contains("--jobs score"));
    assert!(folder.fail("classify new.csv --model m").contains("--label"));
}

#[test]
fn scores_name_their_columns_as_text_and_replace_none_of_the_users() {
    let folder = Folder::new();
    let table = parcels(80).replacen("id,grams,price", "anomaly_score,grams,=price", 1);
    folder.write("t.csv", table + "p80,20,900.0,small\n");
    let summary = folder.json("score t.csv --out s.csv --steps 50");
    assert_eq!((&summary["oddest"][0]["line"], &summary["rows"]), (&82.into(), &81.into()));
    let scored = String::from_utf8(folder.read("s.csv")).unwrap();
    assert_eq!(cells(&scored, 0)[4..], ["anomaly_score_2", "anomaly_columns"]);
    assert!(
        matches!(cells(&scored, 81)[..], ["p80", "20", "900.0", "small", _, "'=price"]),
        "{scored}"
    );
}

#[test]
fn codes_take_the_place_of_the_used_columns() {
    let folder = with_parcels(40);
    let (table, _) = outputs(&folder, "encode t.csv --dims 2 --ignore size --steps 10");
    assert_eq!(cells(&table, 0), ["id", "size", "code_1", "code_2"]);
    assert_eq!((table.lines().count(), cells(&table, 1)[1]), (41, "small"));
    folder.run("encode t.csv --dims 3 --steps 10 --out codes.npy");
    assert_eq!(limpid_data::npy::read(&folder.path("codes.npy")).unwrap().shape().values(), 3);

    folder.run("train codes.npy --dims 2 --steps 10 --out m");
    assert_eq!(cells(&outputs(&folder, "encode codes.npy --model m --dims 1").0, 0).len(), 1);
    assert!(folder.fail("encode codes.npy --model m --dims 3").contains("gives 2 codes"));
}

#[test]
fn a_classifier_leaves_out_unlabelled_rows_and_adds_class_and_probability() {
    let folder = Folder::new();
    folder.write("t.csv", parcels(100) + "p100,5,0.5,\n");
    let (_, said) = outputs(&folder, "train t.csv --label size --out m --steps 60");
    assert!(said.contains("leaves out 1 row with no label"), "{said}");
    folder.write("new.csv", "grams,price\n10,1.0\n95,9.5\n");
    let (table, _) = outputs(&folder, "classify new.csv --model m");
    assert_eq!(cells(&table, 0), ["grams", "price", "predicted_size", "probability"]);
    assert_eq!([1, 2].map(|line| cells(&table, line)[2]), ["small", "large"]);
    assert!(matches!(cells(&table, 1)[3].parse(), Ok(0.8..=1.0)), "{table}");
    let accuracy = folder.json("classify t.csv --model m --out c.csv")["accuracy"].as_f64();
    assert!(accuracy > Some(0.9));
}

#[test]
fn flags_override_how_columns_are_read() {
    let folder = Folder::new();
    folder.write("t.csv", "zone,\"a, b\",x\n1,5,1\n9,6,oops\n,7,3\n9,8,4\n1,9,5\n9,10,6\n");
    let message = folder.fail("impute t.csv");
    assert!(message.contains("line 3") && message.contains("--categories"), "{message}");
    let summary = folder.json("impute t.csv --categories zone --ignore 3 --out f.csv");
    let kinds = [0, 1, 2].map(|at| summary["columns"][at]["kind"].as_str().unwrap());
    assert_eq!(kinds, ["category", "whole number", "ignored"]);
    assert!(["1", "9"].contains(&cells(&String::from_utf8(folder.read("f.csv")).unwrap(), 3)[0]));
    assert!(folder.fail("impute t.csv --ignore y").contains("no column \"y\"; it has zone"));
    assert!(folder.fail("impute t.csv --ignore 1,2,3").contains("no column holds numbers"));
    assert!(folder.fail("impute t.csv --ignore x --numbers x").contains("under two of"));
}

#[test]
fn tables_go_through_pipes_and_files_are_not_replaced() {
    let folder = with_parcels(3);
    let filled = folder.pipe("a,b\n1,x\n,x\n3,\n", "impute - --out -");
    assert_eq!(filled.stdout, b"a,b\n1,x\n2,x\n3,x\n");

    assert!(folder.fail("impute t.csv --out t.csv --force").contains("is an input"));
    folder.write("old.csv", "kept");
    assert!(folder.fail("score t.csv --out old.csv").contains("--force"));
    assert!(folder.fail("score t.csv --json").contains("--out FILE"));
    assert!(folder.fail("train t.csv --noise gaussian:0.1 --out m").contains("for images"));
    assert_eq!((folder.read("t.csv"), folder.read("old.csv")), (parcels(3).into(), "kept".into()));
}

#[test]
fn a_model_of_other_data_is_not_resumed_through_a_pipe() {
    let folder = with_parcels(20);
    for input in ["-", "/dev/stdin"].into_iter().filter(|&input| cfg!(unix) || input == "-") {
        let flags = "--jobs encode --steps 5 --out m --resume";
        let said = |rows| {
            let output = folder.pipe(&parcels(rows), &format!("train {input} {flags}"));
            (output.status.success(), String::from_utf8(output.stderr).unwrap())
        };
        assert!(matches!(said(20), (true, said) if said.contains("Saved m")));
        assert!(matches!(said(21), (false, said) if said.contains("m is of other data")));
        assert!(matches!(said(20), (true, said) if said.contains("already trained")));
        assert!(outputs(&folder, &format!("train t.csv {flags}")).1.contains("already trained"));
        std::fs::remove_file(folder.path("m")).unwrap();
    }
}

#[test]
fn an_array_with_two_axes_is_a_table_unless_it_is_called_an_image() {
    let folder = with_parcels(40);
    folder.run("encode t.csv --dims 24 --steps 5 --out x.npy");
    let (_, said) = outputs(&folder, "train x.npy --steps 2 --out m");
    assert!(said.contains("Taking x.npy for a table; if it is an image, give --image"), "{said}");
    for (flags, kind) in [("", "tables"), ("--image", "images"), ("--arch unet:4x1", "images")] {
        let summary = folder.json(&format!("train x.npy {flags} --steps 2 --out m --force"));
        assert_eq!(summary["kind"], kind);
    }
}

/// `.ci/export.py` runs the graphs.
#[test]
fn export_says_which_jobs_the_graph_does() {
    let folder = with_parcels(20);
    folder.run("train t.csv --steps 2 --out m");
    let (_, said) = outputs(&folder, "export m --out m.onnx");
    assert!(
        said.contains("impute has no ONNX form") && said.contains("for score, encode"),
        "{said}"
    );
    assert!(folder.fail("export m --out n.onnx --network grey").contains("for images"));
    folder.run("train t.csv --steps 2 --jobs impute --out m --force");
    assert!(folder.fail("export m --out n.onnx").contains("only imputes"));
}
