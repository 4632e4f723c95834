//! `limpid watch`.

use crate::support::Folder;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::process::{Child, Stdio};

const HEADER: &str = "when,site,flow,heat\n";

/// `flow` has a spike in row 400, and `heat` rises after row 700.
fn rows(range: Range<u64>) -> String {
    let noise = |seed: u64| {
        let stir = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (stir(stir(stir(seed))) >> 54) as f64 / 1024.0
    };
    let row = |row: u64| {
        let flow = noise(2 * row) + if row == 400 { 20.0 } else { 0.0 };
        let heat = noise(2 * row + 1) + if row > 700 { 0.5 } else { 0.0 };
        format!("2024-01-31 10:{:02},north,{flow:.4},{heat:.4}\n", row % 60)
    };
    range.map(row).collect()
}

fn events(output: &[u8]) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

fn start(folder: &Folder, arguments: &str) -> Child {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn send(child: &mut Child, text: &str) {
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
}

fn next_event(child: &mut Child) -> Value {
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    serde_json::from_str(&line.unwrap().unwrap()).unwrap()
}

#[test]
fn events_name_rows_and_columns_and_bad_lines_are_skipped() {
    let folder = Folder::new();
    folder
        .write("a.csv", [HEADER, &rows(1..100), "noon,north,oops,1\n", &rows(100..1000)].concat());
    let output = folder.run("watch a.csv");
    let [spike, drift] = &events(&output.stdout)[..] else { panic!("{output:?}") };
    assert_eq!(
        json!([spike["event"], spike["row"], spike["line"], spike["columns"]]),
        json!(["anomaly", 400, 402, ["flow"]])
    );
    assert_eq!(
        json!([drift["event"], drift["columns"], drift["changes"]]),
        json!(["drift", ["heat"], ["rise"]])
    );
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("watching 2 columns, and not when, site"), "{said}");
    assert!(
        said.contains("a.csv: line 101: column 3 (`flow`): `oops` is not a finite number; skipped")
    );

    let all = events(&folder.run("watch a.csv --ignore heat --json").stdout);
    let [_, summary] = &all[..] else { panic!("{all:?}") };
    let counts = ["event", "rows", "drifts", "anomalies", "skipped"].map(|key| &summary[key]);
    assert_eq!(json!(counts), json!(["summary", 999, 0, 1, 1]));
}

#[test]
fn a_state_goes_on_as_if_unbroken() {
    let folder = Folder::new();
    folder.write("whole.csv", HEADER.to_owned() + &rows(1..1000));
    folder.write("first.csv", HEADER.to_owned() + &rows(1..390));
    // `tail -f` leaves out the header, and another export may order the columns otherwise.
    folder.write("second.csv", rows(390..710));
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n";
    folder.write(
        "third.csv",
        (HEADER.to_owned() + &rows(710..1000)).lines().map(reversed).collect::<String>(),
    );
    let run = |arguments: String| {
        let mut events = events(&folder.run(&arguments).stdout);
        events.iter_mut().for_each(|event| event["line"] = Value::Null);
        events
    };
    let parts = ["first", "second", "third"].map(|part| run(format!("watch {part}.csv --state s")));
    assert_eq!(parts.concat(), run("watch whole.csv".into()));
    assert_eq!(parts.map(|events| events.len()), [0, 1, 1]);
}

#[test]
fn a_state_that_does_not_fit_is_refused_and_kept() {
    let folder = Folder::new();
    folder.write("a.csv", "flow,heat\n1,2\n");
    folder.write("b.csv", "flow,load\n1,2\n");
    folder.run("watch a.csv --state s");
    let saved = folder.read("s");
    assert!(folder.fail("watch b.csv --state s").contains("the input lacks heat and adds load"));
    assert!(folder.fail("watch a.csv --state a.csv").contains("not a Limpid watch state"));
    folder.run("watch --state s");
    assert!(folder.read("s") == saved && folder.read("a.csv") == b"flow,heat\n1,2\n");
    folder.write("cut", &saved[..saved.len() / 2]);
    assert!(folder.fail("watch a.csv --state cut").contains("damaged"));
}

#[test]
fn input_that_cannot_be_watched_is_an_error() {
    let folder = Folder::new();
    folder.write("words.csv", "a,b\nx,y\nz,w\n");
    assert!(folder.fail("watch words.csv").contains("no number to watch in words.csv"));
    assert!(folder.fail("watch absent.csv").contains("absent.csv: "));
    assert!(folder.fail("watch words.csv --ignore c").contains("--ignore names c,"));
}

#[cfg(unix)]
#[test]
fn an_event_comes_at_once_and_a_signal_saves() {
    for signal in ["INT", "TERM"] {
        let folder = Folder::new();
        let mut child = start(&folder, "watch --state s");
        send(&mut child, &(HEADER.to_owned() + &rows(1..401)));
        assert_eq!(next_event(&mut child)["row"], 400);
        // Waiting would close the input, which saves too.
        let _open = child.stdin.take();
        let kill = format!("kill -s {signal} {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(child.wait().unwrap().success());
        folder.write("rest.csv", rows(401..1000));
        let drift = &events(&folder.run("watch rest.csv --state s").stdout)[0];
        assert!((701..800).contains(&drift["row"].as_u64().unwrap()), "{drift}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_saves() {
    let folder = Folder::new();
    let mut child = start(&folder, "watch --quiet --state s");
    drop(child.stdout.take());
    send(&mut child, &(HEADER.to_owned() + &rows(1..401)));
    let _open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty() && folder.path("s").exists(),
        "{output:?}"
    );
}
