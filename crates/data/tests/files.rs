//! Files as people save them, and files that are wrong.

use limpid_data::table::{self, Table};
use limpid_data::{Error, Examples, Shape, idx, npy};
use std::io::Write;
use std::path::Path;

fn read<T>(
    name: &str,
    bytes: impl AsRef<[u8]>,
    reader: fn(&Path) -> Result<T, Error>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    reader(&folder.path().join(name)).map_err(|error| error.to_string())
}

fn all(examples: &Examples) -> Vec<f32> {
    examples.values(0..examples.count()).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, cause: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(cause), "`{message}` does not say `{cause}`");
}

const IMAGES: [u8; 20] = [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 255, 255, 0];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn idx_reads_plain_and_gzipped() {
    let plain = read("a", IMAGES, idx::read_images).unwrap();
    assert_eq!(
        (plain.shape(), all(&plain)),
        (Shape { channels: 1, height: 1, width: 2 }, vec![0.0, 1.0, 1.0, 0.0])
    );
    assert_eq!(read("a.GZ", gzip(&IMAGES), idx::read_images).unwrap(), plain);
}

#[test]
fn idx_faults_name_the_file_and_the_cause() {
    for (name, whole) in [("a", IMAGES.to_vec()), ("a.gz", gzip(&IMAGES))] {
        for cut in 0..whole.len() {
            assert_refused(
                read(name, &whole[..cut], idx::read_images),
                &format!("{name}: the file is cut short"),
            );
        }
    }
    assert_refused(
        read("a", [0, 0, 8, 1, 0, 0, 0, 1, 7], idx::read_images),
        "not an IDX file of 8-bit images",
    );
    assert_refused(
        read("a", [&IMAGES[..], &[9]].concat(), idx::read_images),
        "more than the sizes",
    );
    assert_refused(read("a", [&IMAGES[..4], &[255; 12]].concat(), idx::read_images), "16 GiB");
    assert!(idx::read_images(Path::new("absent")).unwrap_err().to_string().starts_with("absent: "));
}

#[test]
fn npy_reads_either_order_and_any_real_type() {
    let file = |kind: &str, fortran: &str, data: &[u8]| {
        let header =
            format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': (2, 3), }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
            .concat()
    };
    let doubles: Vec<_> =
        [1.0_f64, 4.0, 2.0, 5.0, 3.0, 6.0].iter().flat_map(|x| x.to_be_bytes()).collect();
    for bytes in [file("|u1", "False", &[1, 2, 3, 4, 5, 6]), file(">f8", "True", &doubles)] {
        let examples = read("a", bytes, npy::read).unwrap();
        assert_eq!((examples.count(), all(&examples)), (2, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    }
    assert_refused(read("a", file("|u1", "False", &[1, 2]), npy::read), "cut short");
    assert_refused(read("a", file("<c8", "False", &doubles), npy::read), "real numbers");
}

fn csv(text: impl AsRef<[u8]>) -> Result<Table, String> {
    read("a.csv", text, table::read_labelled)
}

#[test]
fn a_csv_reads_the_same_however_it_was_saved() {
    let clean = csv("x,y,label\n1.5,-2,yes\n3,0.25,no\n4,5,yes\n").unwrap();
    assert_eq!(
        (all(clean.rows.examples()), clean.rows.labels()),
        (vec![1.5, -2.0, 3.0, 0.25, 4.0, 5.0], &[1, 0, 1][..])
    );
    for text in [
        "\u{feff}x;y;Label\r\n1,5;-2;yes\r\n3;0,25;no\r\n4;5;Yes",
        "x\ty\tkind\n 1.5 \t\u{2212}2\t yes\n\t\t\n3\t2.5e-1\tno\n\n4\t5\tyes\n",
        "Sensor readings,,\nExported, in full\n\nx,y,label,\n\"1,5\",-2,yes,\n3,\"0,25\",no,\n4,5,yes,\n",
        ",class,\"x\n(mm)\",y\n0,1.0,1.5,-2\n1,0,3,0.25\n2,1,4,5\n",
        "1.5,-2,yes\n3,0.25,no\n4,5,yes\n",
        "x,y,label\n1.5,-2,s\u{ed}\n3,0.25,no\n4,5,\u{ff53}i\u{301}.\n",
        "0,1,label\n1.5,-2,yes\n3,0.25,no\n4,5,yes\n",
    ] {
        assert_eq!(csv(text).as_ref(), Ok(&clean), "{text}");
    }
    let utf16: Vec<_> = "\u{feff}x\ty\tlabel\n1.5\t-2\tyes\n3\t0.25\tno\n4\t5\tyes"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(csv(utf16).as_ref(), Ok(&clean));
    let grouped = csv("x,Subject,y,label\n1.5,b,-2,yes\n3,a,0.25,no\n4,b,5,yes\n").unwrap();
    assert_eq!((grouped.rows, grouped.groups), (clean.rows, Some(vec![1, 0, 1])));
}

#[test]
fn a_doubtful_csv_names_the_line_and_the_cause() {
    assert_refused(
        csv("x,y,label\r\n1,2,a\r\n\r\n3,,b\r\n"),
        "line 4: column 2: a number is missing",
    );
    assert_refused(csv("x,y,label\n1,NaN,a\n"), "line 2: column 2: `NaN` is not");
    assert_refused(csv("1,2,oops,a\n1,2,3,a\n"), "line 1: column 3: `oops`");
    assert_refused(
        csv("x,y,label\n1,2,a\n1,2,NA\n"),
        "line 3: column 3: the class or group is missing",
    );
    assert_refused(csv("x,y,label\n1,2,a\n1,2,a\n1,2,5,a\n"), "line 4: it has 4 cells");
    assert_refused(
        csv("x;label\n1,234;a\n5;b\n"),
        "line 2: the comma in `1,234` may mark decimals or thousands",
    );
    assert_refused(
        csv("x;label\n1,5;a\n1.234;b\n"),
        "line 3: column 1: `1.234` has another decimal mark",
    );
    assert_refused(csv(b"x,label\n1,caf\xe9\n"), "not UTF-8");
    assert_refused(csv("0,1,target\n1,2,a\n3,4,a\n"), "line 1: this may be a header");
    assert_refused(csv("x,label\n"), "no numbers");
    assert_refused(csv(""), "no row");
}

#[test]
fn spaced_text_reads_as_hapt_writes_it() {
    assert_eq!(
        all(&read("a", "  2.5e-001 -1\r\n0 1\r\n\r\n", table::read_spaced).unwrap()),
        [0.25, -1.0, 0.0, 1.0]
    );
    assert_refused(read("a", "1 2\n3\n", table::read_spaced), "line 2: it has 1 numbers");
}
