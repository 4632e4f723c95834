//! From the paths that the user gave to a list of image files.

use anyhow::{Context, Result, bail};
use limpid_data::image::ImageFile;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

#[derive(Clone)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// Its path below the folder that was given, or its own name.
    pub name: PathBuf,
    pub bytes: u64,
}

/// The files among `inputs`, and the images in and below its folders, with the number of other
/// files there. Hidden files and the folder `except` are passed over.
pub(crate) fn find(inputs: &[PathBuf], except: Option<&Path>) -> Result<(Vec<Found>, usize)> {
    let except = except.and_then(|folder| folder.canonicalize().ok());
    let wanted = |entry: &DirEntry| {
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let excepted = || entry.file_type().is_dir() && entry.path().canonicalize().ok() == except;
        entry.depth() == 0 || !(hidden || excepted())
    };
    let (mut files, mut others) = (Vec::new(), 0);
    for input in inputs {
        std::fs::metadata(input).with_context(|| input.display().to_string())?;
        for entry in WalkDir::new(input)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(wanted)
        {
            // A broken link is an unreadable file like any other, and is named when it is read.
            let (path, is_file) = match &entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => (entry.path(), entry.file_type().is_file()),
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => (error.path().unwrap_or(input), true),
            };
            let named = path == input;
            if !(named || is_file && (ImageFile::is_image_name(path) || path.is_dir())) {
                others += 1;
                continue;
            }
            let name = if named {
                Path::new(path.file_name().unwrap_or_default())
            } else {
                path.strip_prefix(input)?
            };
            let bytes = path.metadata().map_or(0, |metadata| metadata.len());
            files.push(Found { path: path.to_owned(), name: name.to_owned(), bytes });
        }
    }
    if files.is_empty() {
        bail!("{} holds no PNG, JPEG, TIFF, IDX or .npy file", inputs[0].display());
    }
    Ok((files, others))
}

/// The targets or references of some images, matched by name.
pub(crate) struct Partners {
    given: PathBuf,
    /// By their names without the extension.
    files: HashMap<PathBuf, Vec<Found>>,
    /// One file was named for one image, so their names need not match.
    sole: bool,
}

impl Partners {
    pub(crate) fn new(given: &Path, images: &[Found]) -> Result<Self> {
        let mut files = HashMap::<_, Vec<_>>::new();
        for file in find(&[given.to_owned()], None)?.0 {
            files.entry(file.name.with_extension("")).or_default().push(file);
        }
        Ok(Self { given: given.to_owned(), files, sole: images.len() == 1 && given.is_file() })
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values().flatten().map(|file| &file.path)
    }

    /// The file of the same name or, failing that, the only one that differs in its extension.
    pub(crate) fn of(&self, image: &Found) -> Result<&Path> {
        let alike = self.files.get(&image.name.with_extension("")).map_or(&[][..], Vec::as_slice);
        match (alike.iter().find(|file| file.name == image.name), alike) {
            _ if self.sole => Ok(&self.given),
            (Some(file), _) | (None, [file]) => Ok(&file.path),
            _ => bail!("{} has no file named like {}", self.given.display(), image.name.display()),
        }
    }
}
