//! Rows as they arrive.

use crate::support::*;
use limpid_data::table::{MAX_ROW_BYTES, ReadOptions, RowStream};
use std::io::{self, Read};

/// Gives one byte at a time, as the slowest pipe does.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

/// Each row as `line: values`, and then each fault.
pub(crate) fn rows(reader: impl Read) -> Result<Vec<String>, limpid_data::Error> {
    let mut stream = RowStream::new("t", reader, ReadOptions::default())?;
    let (mut good, mut bad) = (Vec::new(), Vec::new());
    while let Some(rows) = stream.next_rows()? {
        let values = rows.values.chunks(stream.names().len().max(1));
        good.extend(
            rows.lines.iter().zip(values).map(|(line, values)| format!("{line}: {values:?}")),
        );
        bad.extend(rows.skipped.iter().map(ToString::to_string));
    }
    Ok([good, bad].concat())
}

#[test]
fn every_form_gives_the_same_rows_at_any_pace() {
    for bytes in saved_forms() {
        for found in [rows(&bytes[..]).unwrap(), rows(Trickle(&bytes)).unwrap()] {
            let values: Vec<_> = found.iter().map(|row| row.split_once(": ").unwrap().1).collect();
            let expected = ["[1.5, 1200.0, NaN]", "[-0.25, NaN, NaN]", "[3.0, 7.0, NaN]"];
            assert_eq!(values, expected, "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn a_row_comes_without_waiting_for_the_next() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("it waited for more")
        }
    }
    for text in ["5\n", "x\n5\n", "Title\nx,y\n5,6\n", "5,6\r"] {
        let mut stream =
            RowStream::new("t", Trickle(text.as_bytes()).chain(Stalled), ReadOptions::default())
                .unwrap();
        assert_eq!(stream.next_rows().unwrap().unwrap().values[0], 5.0, "{text}");
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let start = "x,note\r\n".to_owned() + &"1,a\r\n".repeat(9);
    let text = start + "oops,a\r\n2\r\n\"3,a\r\n4,\"two\r\nlines\"\r\nx,note\r\n5,a\r\n";
    let expected = [
        "14: [4.0, NaN]",
        "17: [5.0, NaN]",
        "t: line 11: column 1 (`x`): `oops` is not a finite number",
        "t: line 12: it has 1 cells, but the first row has 2",
        "t: line 13: column 1: the quote that opens this cell is not closed",
    ];
    assert_eq!(rows(text.as_bytes()).unwrap()[9..], expected);
    assert_eq!(rows(Trickle(text.as_bytes())).unwrap()[9..], expected);
}

#[test]
fn an_endless_line_is_dropped() {
    let long = io::repeat(b'7').take(2 * MAX_ROW_BYTES as u64);
    let found = rows(b"x\n1\n".chain(long).chain(&b"\n2\n"[..])).unwrap();
    assert_eq!(found, ["2: [1.0]", "4: [2.0]", "t: line 3: it is longer than the limit of 16 MiB"]);
}

#[test]
fn times_and_identifiers_are_left_out() {
    let found = rows(&b"id,timestamp,day,time\n7,1700000000,2024-01-31,0.25\n"[..]).unwrap();
    assert_eq!(found, ["2: [NaN, NaN, NaN, 0.25]"]);
}

#[test]
fn a_column_that_turns_to_words_does_not_silence_the_others() {
    let text =
        "x,y\n".to_owned() + &"1,2\n".repeat(100) + &"ERR,3\n".repeat(100) + &"4,5\n".repeat(100);
    let found = rows(text.as_bytes()).unwrap();
    let count = |part| found.iter().filter(|row| row.contains(part)).count();
    assert_eq!((count("`ERR`"), count("[NaN, 3.0]"), count("[4.0, 5.0]")), (16, 84, 96));
}

#[test]
fn an_early_word_is_a_bad_line() {
    let found = rows(&b"host,load\na,0.5\nb,oops\nc,0.7\n"[..]).unwrap();
    let fault = "t: line 3: column 2 (`load`): `oops` is not a finite number";
    assert_eq!(found, ["2: [NaN, 0.5]", "4: [NaN, 0.7]", fault]);
}
