//! Image files as they come: PNG, JPEG, TIFF, IDX and `.npy`.
//!
//! An [`ImageFile`] is a list of [`Page`]s and whatever it takes to write them back in the form
//! in which they were read. The format is told from the content, whatever the file's name.

mod array;
mod bits;
mod jpeg;
mod limits;
mod page;
mod palette;
mod png;
mod sample;
mod tiff;
mod view;

pub use page::Page;
pub use sample::Scale;

use crate::error::in_file;
use crate::{Error, Problem};
use limits::Allowance;
use page::Layout;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

/// The fastest level that fits its code to the data. Level 1 makes noisy samples larger.
const DEFLATE_LEVEL: flate2::Compression = flate2::Compression::new(2);

/// The pages of a file, with its format and metadata.
#[derive(Clone, Debug)]
pub struct ImageFile {
    pages: Vec<Page>,
    /// The pages' layouts when they were read, which the metadata describes.
    layouts: Vec<Layout>,
    form: Form,
}

/// All of a file but its pages.
#[derive(Clone, Debug)]
enum Form {
    Png(png::Form),
    Jpeg(jpeg::Form),
    Tiff(tiff::Form),
    Array(array::Form),
}

/// What the formats read from.
type Source = BufReader<File>;

/// What the formats write to. A trait object, so that they are compiled once, in this crate.
trait Sink: Write + Seek {}

impl<T: Write + Seek> Sink for T {}

impl ImageFile {
    /// Reads every page of the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        in_file(path, || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            // Its length is what keeps a false header from being believed.
            if !metadata.is_file() {
                return Err(Problem::Format(
                    "an image must be a file, not a pipe or folder".into(),
                ));
            }
            let allowance = Allowance::new(metadata.len());
            let mut source = BufReader::new(file);
            let (pages, form) = match source.fill_buf()? {
                [] => return Err(Problem::Format("the file is empty".into())),
                [0x89, b'P', b'N', b'G', ..] => {
                    png::read(source, allowance).map(|(pages, form)| (pages, Form::Png(form)))?
                }
                [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
                    tiff::read(source, allowance).map(|(pages, form)| (pages, Form::Tiff(form)))?
                }
                [0xFF, 0xD8, 0xFF, ..] => {
                    jpeg::read(source, allowance).map(|(pages, form)| (pages, Form::Jpeg(form)))?
                }
                _ => array::read(source, allowance)
                    .map(|(pages, form)| (pages, Form::Array(form)))?,
            };
            Ok(Self { layouts: pages.iter().map(Page::layout).collect(), pages, form })
        })
    }

    /// Whether `path` is named like an image, in any case: `.png`, `.jpg`, `.jpeg`, `.tif`,
    /// `.tiff`, `.npy`, or like an IDX file, as `x.idx` and `train-images-idx3-ubyte.gz` are.
    /// IDX files of labels, named with `idx1`, are not images.
    pub fn is_image_name(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let unzipped = name.strip_suffix(".gz").unwrap_or(&name);
        [".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy"].iter().any(|end| name.ends_with(end))
            || [".idx", ".idx3", "idx3-ubyte", "idx4-ubyte"]
                .iter()
                .any(|end| unzipped.ends_with(end))
    }

    /// The pages, in the file's order. There is at least one.
    pub fn pages(&self) -> &[Page] {
        &self.pages
    }

    /// The pages, to change in place or to replace by changed clones.
    pub fn pages_mut(&mut self) -> &mut [Page] {
        &mut self.pages
    }

    /// Writes the file in the format in which it was read, to an empty `out`, which need not be
    /// buffered. Fails if a page was replaced by one of another size or sample type.
    pub fn write(&self, out: &mut (impl Write + Seek)) -> Result<(), Problem> {
        self.write_to(out)
    }

    fn write_to(&self, out: &mut dyn Sink) -> Result<(), Problem> {
        if !self.pages.iter().map(Page::layout).eq(self.layouts.iter().copied()) {
            return Err(Problem::Format(
                "a page was replaced by one of another size or sample type".into(),
            ));
        }
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match &self.form {
            Form::Png(form) => form.write(&self.pages, &mut out)?,
            Form::Jpeg(form) => form.write(&self.pages[0], &mut out)?,
            Form::Tiff(form) => form.write(&self.pages, &mut out)?,
            Form::Array(form) => form.write(&self.pages, &mut out)?,
        }
        Ok(out.flush()?)
    }
}
