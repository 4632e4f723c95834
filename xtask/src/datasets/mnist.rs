//! MNIST, or any set in its layout.

use super::Dataset;
use anyhow::{Result, bail, ensure};
use limpid_data::{Labelled, idx};
use std::path::{Path, PathBuf};

/// Ten examples leave at least one for each part of every split.
const FEWEST_IMAGES: usize = 10;

/// The two halves of an IDX set, as the BBTADD paper uses them.
pub(crate) struct Digits {
    pub name: String,
    pub train: Labelled,
    pub test: Labelled,
}

/// Reads the four IDX files in `folder`, or the MNIST that ships with the workspace.
pub(crate) fn mnist(folder: Option<&Path>) -> Result<Digits> {
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("mnist");
    let name = folder.map_or("MNIST".into(), |folder| {
        format!("IDX set {}", folder.file_name().unwrap_or(folder.as_os_str()).display())
    });
    let folder = folder.unwrap_or(&shipped);
    let read = |part: &str| -> Result<Labelled> {
        let images = find(folder, &format!("{part}-images"), 3)?;
        Ok(idx::read_labelled(&images, &find(folder, &format!("{part}-labels"), 1)?)?)
    };
    let (train, test) = (read("train")?, read("t10k")?);
    let [a, b] = [&train, &test].map(|part| part.examples().shape());
    ensure!(
        a == b,
        "{}: the training images are {}x{} but the test images {}x{}",
        folder.display(),
        a.width,
        a.height,
        b.width,
        b.height
    );
    let count = train.examples().count();
    ensure!(
        count >= FEWEST_IMAGES,
        "{}: {count} training images are too few; the experiments need {FEWEST_IMAGES}",
        folder.display()
    );
    Ok(Digits { name, train, test })
}

/// Downloads name the files with a dash or a dot before `idx`, gzipped or not.
fn find(folder: &Path, stem: &str, axes: u8) -> Result<PathBuf> {
    let names = ["-", "."]
        .map(|mark| ["", ".gz"].map(|suffix| format!("{stem}{mark}idx{axes}-ubyte{suffix}")));
    match names.as_flattened().iter().map(|name| folder.join(name)).find(|path| path.is_file()) {
        Some(path) => Ok(path),
        None => bail!("{}: found neither {} nor {}", folder.display(), names[0][0], names[0][1]),
    }
}

impl Digits {
    /// Holds the last training images out for validation: a tenth of them, up to 2,000.
    pub(crate) fn split(&self) -> Result<Dataset> {
        let count = self.train.examples().count();
        let cut = count - (count / 10).min(2000);
        Ok(Dataset {
            name: self.name.clone(),
            note: format!(
                "The given test set. The last {} training images are the validation set.",
                count - cut
            ),
            train: self.train.select(0..cut)?,
            validation: self.train.select(cut..count)?,
            test: self.test.clone(),
        })
    }
}
