//! IDX files of bytes, the format of MNIST. They may be gzipped.

use crate::error::in_file;
use crate::{Error, Examples, Labelled, Problem, Shape};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// The most bytes of data that a file may promise.
const MOST_BYTES: u64 = 1 << 34;

/// How a gzipped file starts.
pub(crate) const GZIP: [u8; 2] = [0x1F, 0x8B];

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
    let mut file = BufReader::new(File::open(path)?);
    let mut reader: Box<dyn Read> = if file.fill_buf()?.starts_with(&GZIP) {
        Box::new(flate2::bufread::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut word = || {
        let mut bytes = [0; 4];
        reader.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes) as usize)
    };
    let (magic, expected) = (word()?, 0x0800 + AXES);
    if magic != expected {
        return Err(Problem::Format(format!(
            "not an IDX file of 8-bit {what}: it starts with {magic:#010x}, not {expected:#010x}"
        )));
    }
    let mut sizes = [0; AXES];
    for size in &mut sizes {
        *size = word()?;
    }
    let len = sizes.iter().fold(1_u64, |len, &size| len.saturating_mul(size as u64));
    if !(1..=MOST_BYTES).contains(&len) {
        return Err(Problem::Format(format!(
            "its header gives the sizes {sizes:?}; we read from 1 byte to 16 GiB"
        )));
    }
    // Memory grows with what is really there, whatever the header says.
    let mut values = Vec::new();
    reader.take(len + 1).read_to_end(&mut values)?;
    values.shrink_to_fit();
    match (values.len() as u64).cmp(&len) {
        std::cmp::Ordering::Less => Err(Problem::Cut),
        std::cmp::Ordering::Equal => Ok((sizes, values)),
        std::cmp::Ordering::Greater => {
            Err(Problem::Format(format!("it holds more than the sizes {sizes:?} in its header")))
        }
    }
}
