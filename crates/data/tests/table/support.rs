//! Reading and writing tables in memory.

use limpid_data::table::{Edits, Format, Kind, ReadOptions, Sheet};
use std::io::Write;

pub(crate) fn try_sheet(bytes: impl AsRef<[u8]>) -> Result<Sheet, String> {
    Sheet::read("t.csv", bytes.as_ref(), ReadOptions::default()).map_err(|error| error.to_string())
}

#[track_caller]
pub(crate) fn sheet(bytes: impl AsRef<[u8]>) -> Sheet {
    try_sheet(bytes).unwrap()
}

/// Each column as a model would get it: `1.5 NaN`, `red _` or `(date)`.
pub(crate) fn columns(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let sheet = try_sheet(bytes)?;
    let column = |column| {
        let cells: Vec<_> = match sheet.kind(column)? {
            Kind::Number { .. } => sheet.numbers(column)?.iter().map(f64::to_string).collect(),
            Kind::Category => {
                let found = sheet.categories(column);
                let name = |code: &Option<u32>| {
                    code.map_or("_", |code| &found.names[code as usize]).to_owned()
                };
                found.codes.iter().map(name).collect()
            }
            unused => vec![format!("({unused})")],
        };
        Ok::<_, limpid_data::Error>(cells.join(" "))
    };
    (0..sheet.names().len())
        .map(column)
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())
}

#[track_caller]
pub(crate) fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) {
    let message = columns(bytes).unwrap_err();
    assert!(message.contains(cause), "`{message}` does not say `{cause}`");
}

pub(crate) fn written_as(sheet: &Sheet, format: Format, edits: &Edits) -> Vec<u8> {
    let mut out = Vec::new();
    sheet.write(&mut out, format, edits).unwrap();
    out
}

pub(crate) fn written(text: &str, edits: &Edits) -> String {
    String::from_utf8(written_as(&sheet(text), Format::Text, edits)).unwrap()
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

pub(crate) fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

pub(crate) fn npy(kind: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

/// One table, saved in many ways. Its columns are `x`, `n` and `kind`.
pub(crate) fn saved_forms() -> Vec<Vec<u8>> {
    let clean = "x,n,kind\n1.5,1200,red\n-0.25,,blue\n3,7,red\n";
    let texts = [
        clean,
        "\u{feff}x;n;kind\r\n1,5;1.200;red\r\n-0,25;NA;blue\r\n3;7;red",
        "x\tn\tkind\n 1.5 \t1 200\t red\n\t\t\n\u{2212}2.5e-1\t#N/A\tblue\n\n3\t7\tred\n\n",
        "x|n|kind\r1.5|1'200|red\r-.25|null|blue\r+3|7|red\r",
        "x,n,kind\r\r\n1.5,1200,red\r\r\n-0.25,?,blue\r\r\n3,7,red\r\r\n",
        "\"x\", \"n\", \"kind\"\n\"1.5\", \"1,200\", \"red\"\n\"-0.25\", \"\", \"blue\"\n\"3\", \"7\", \"red\"\n",
        "Survey,,,\n\"Exported, in full\",,,\n,,,\nx,n,kind,\n1.5,1200,red,\n-0.25,N/A,blue,\n3,7,red,\n,,,\n",
        "Exported,2024-01-31\n# a remark, with, two commas\nx,n,kind\n1.5,1200,red,,\n-0.25,NaN,blue\n3,7,red\n",
        "sep=;\nx;n;kind\n1,5;1200;red\n-0,25;-;blue\n3;7;red\n",
        "x,n,kind\n150%,\"$1,200\",red\n-25%,,blue\n300%,$7.00,red\n",
        "x;n;kind\n1,50 €;1\u{a0}200;red\n(0,25 €);;blue\n3,00 €;7;red\n",
        "x n kind\n  1.5  1200 red\n-0.25   nan blue\n    3     7 red\n",
    ];
    let encoded =
        [gzip(clean), utf16(clean, u16::to_le_bytes), gzip(utf16(clean, u16::to_be_bytes))];
    texts.into_iter().map(Vec::from).chain(encoded).collect()
}
