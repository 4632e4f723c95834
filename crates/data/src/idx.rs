//! IDX files of bytes, the format of MNIST. They may be gzipped.

use crate::array::Header;
use crate::error::in_file;
use crate::scalar::Kind;
use crate::{Error, Examples, Labelled, Problem, Shape, gzip};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

/// The most bytes of data that a file may promise.
const MOST_BYTES: u64 = 1 << 34;

/// Reads grey images from one file and their labels from another.
pub fn read_labelled(images: &Path, labels: &Path) -> Result<Labelled, Error> {
    let examples = read_images(images)?;
    in_file(labels, || {
        let ([_], values) = read(labels, "labels")?;
        Ok(Labelled::new(examples, values.into_iter().map(usize::from).collect())?)
    })
}

/// Reads grey images.
pub fn read_images(path: &Path) -> Result<Examples, Error> {
    in_file(path, || {
        let ([_, height, width], values) = read(path, "images")?;
        Ok(Examples::from_bytes(Shape { channels: 1, height, width }, values)?)
    })
}

fn read<const AXES: usize>(path: &Path, what: &str) -> Result<([usize; AXES], Vec<u8>), Problem> {
    let (mut reader, _) = gzip::unpack(BufReader::new(File::open(path)?))?;
    let other = || Problem::Format(format!("not an IDX file of 8-bit {what}"));
    let header = Header::idx(&mut reader)?.filter(|header| header.element.kind == Kind::U8);
    let header = header.ok_or_else(other)?;
    let sizes: [usize; AXES] = header.axes[..].try_into().map_err(|_| other())?;
    let len = sizes.iter().fold(1_u64, |len, &size| len.saturating_mul(size as u64));
    if !(1..=MOST_BYTES).contains(&len) {
        return Err(Problem::Format(format!(
            "its header gives the sizes {sizes:?}; we read from 1 byte to 16 GiB"
        )));
    }
    // Memory grows with what is really there, whatever the header says.
    let mut values = Vec::new();
    if (reader.by_ref().take(len).read_to_end(&mut values)? as u64) < len {
        return Err(Problem::Cut);
    }
    header.expect_end(&mut reader)?;
    values.shrink_to_fit();
    Ok((sizes, values))
}
