//! The SAOSA paper's other data sets, which we may not ship.

use super::Dataset;
use super::prepare::{Part, deal, scaled, select};
use anyhow::{Context, Result, ensure};
use limpid_data::{Examples, Labelled, npy, table};
use std::path::{Path, PathBuf};

const HAPT_SPLIT: &str =
    "The official split by subject, with every fifth training subject held out for validation.";
const HAPT_ARRAYS: &str = "**Features recomputed** from the raw signals, so scores compare only roughly with published ones.";
const EEG_ARRAYS: &str = "**A stand-in** for the paper's emotions set: Bird and others' mental-state recordings. Split by recording.";
const BLOG_ARRAYS: &str = "**A stand-in** for the paper's blogs-Gender-100: word counts of Mukherjee and Liu's blog posts. Split by post.";

/// Every data set under `folder`: `hapt`, `eeg` and `blog-gender`, and any labelled CSV file.
pub(crate) fn find_tables(folder: &Path) -> Result<Vec<Dataset>> {
    let mut sets = Vec::new();
    let [hapt_folder, eeg, blog] = ["hapt", "eeg", "blog-gender"].map(|name| folder.join(name));
    let mut csv_folders = vec![folder];
    if let Some(official) =
        [&hapt_folder, folder].into_iter().find(|folder| folder.join("Train").is_dir())
    {
        let read = |kind: &str, part: &str| {
            let (subfolder, kind) = (
                if part == "train" { "Train" } else { "Test" },
                kind.replace("subject", "subject_id"),
            );
            table::read_spaced(&official.join(subfolder).join(format!("{kind}_{part}.txt")))
        };
        sets.push(
            hapt(read, "The official features.").with_context(|| official.display().to_string())?,
        );
    } else if hapt_folder.join("X_train.npy").exists() {
        let read =
            |kind: &str, part: &str| npy::read(&hapt_folder.join(format!("{kind}_{part}.npy")));
        sets.push(hapt(read, HAPT_ARRAYS).context("HAPT")?);
    } else {
        csv_folders.push(&hapt_folder);
    }
    for (name, note, folder, groups) in
        [("EEG", EEG_ARRAYS, &eeg, Some("recording.npy")), ("Blog text", BLOG_ARRAYS, &blog, None)]
    {
        if folder.join("X.npy").exists() {
            sets.push(arrays(name, note, folder, groups).context(name)?);
        } else {
            csv_folders.push(folder);
        }
    }
    for folder in csv_folders.into_iter().filter(|folder| folder.is_dir()) {
        for path in csv_files(folder).with_context(|| folder.display().to_string())? {
            sets.push(csv(&path)?);
        }
    }
    ensure!(
        !sets.is_empty(),
        "{}: found no hapt, eeg or blog-gender folder with data, and no CSV file; docs/data.md gives the layout",
        folder.display()
    );
    Ok(sets)
}

/// `read` takes the kind of file (`X`, `y` or `subject`) and the part (`train` or `test`).
fn hapt(
    read: impl Fn(&str, &str) -> Result<Examples, limpid_data::Error>,
    origin: &str,
) -> Result<Dataset> {
    let labelled = |part| -> Result<Labelled> {
        Ok(Labelled::new(read("X", part)?, whole_numbers(&read("y", part)?, 1)?)?)
    };
    let (rows, subjects) = (labelled("train")?, whole_numbers(&read("subject", "train")?, 0)?);
    ensure!(
        subjects.len() == rows.labels().len(),
        "there is not one subject for each training row"
    );
    let pattern = [Part::Train, Part::Train, Part::Validation, Part::Train, Part::Train];
    let parts = deal(&subjects, &vec![0; subjects.len()], &pattern);
    let sets = [
        select(&rows, &parts, Part::Train)?,
        select(&rows, &parts, Part::Validation)?,
        labelled("test")?,
    ];
    scaled("HAPT", &format!("{origin} {HAPT_SPLIT}"), sets)
}

fn arrays(name: &str, note: &str, folder: &Path, groups: Option<&str>) -> Result<Dataset> {
    let numbers = |file: &str| whole_numbers(&npy::read(&folder.join(file))?, 0);
    let rows = Labelled::new(npy::read(&folder.join("X.npy"))?, numbers("y.npy")?)?;
    split(name, note, &rows, groups.map(numbers).transpose()?)
}

fn csv(path: &Path) -> Result<Dataset> {
    let table::Table { rows, groups } = table::read_labelled(path)?;
    let note = match groups {
        Some(_) => "Your CSV file, split by its column of groups.",
        None => {
            "Your CSV file, split by row. If neighbouring rows overlap, that flatters the scores: add a `recording` column."
        }
    };
    split(&path.file_stem().unwrap_or_default().to_string_lossy(), note, &rows, groups)
        .with_context(|| path.display().to_string())
}

/// Five eighths of the groups train, one validates and two test.
fn split(name: &str, note: &str, rows: &Labelled, groups: Option<Vec<usize>>) -> Result<Dataset> {
    use Part::{Test, Train, Validation};
    let groups = groups.unwrap_or_else(|| (0..rows.labels().len()).collect());
    ensure!(groups.len() == rows.labels().len(), "there is not one group for each row");
    let parts =
        deal(&groups, rows.labels(), &[Train, Test, Validation, Train, Train, Test, Train, Train]);
    scaled(
        name,
        note,
        [
            select(rows, &parts, Train)?,
            select(rows, &parts, Validation)?,
            select(rows, &parts, Test)?,
        ],
    )
}

/// A column of classes or groups that are counted from `first`, counted from 0.
fn whole_numbers(column: &Examples, first: u16) -> Result<Vec<usize>> {
    let number = |value: f32| {
        let fits =
            value.fract() == 0.0 && (f32::from(first)..=f32::from(u16::MAX)).contains(&value);
        ensure!(
            fits,
            "a class or group must be a whole number from {first} to {}, not {value}",
            u16::MAX
        );
        Ok(value as usize - usize::from(first))
    };
    column.values(0..column.count())?.into_iter().map(number).collect()
}

fn csv_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !hidden
            && path.extension().is_some_and(|extension| {
                ["csv", "tsv"].iter().any(|known| extension.eq_ignore_ascii_case(known))
            })
    });
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(set: &Dataset) -> [usize; 3] {
        [&set.train, &set.validation, &set.test].map(|part| part.labels().len())
    }

    #[test]
    fn reads_the_official_hapt_layout() {
        let folder = tempfile::tempdir().unwrap();
        for (subfolder, part) in [("Train", "train"), ("Test", "test")] {
            let path = folder.path().join(subfolder);
            std::fs::create_dir(&path).unwrap();
            let write = |kind: &str, row: fn(usize) -> String| {
                std::fs::write(
                    path.join(format!("{kind}_{part}.txt")),
                    (0..10).map(row).collect::<String>(),
                )
                .unwrap();
            };
            write("X", |row| format!("{row}.0e-001 -1\r\n"));
            write("y", |row| format!("{}\r\n", row % 3 + 1));
            write("subject_id", |row| format!("{}\r\n", row / 2 + 1));
        }
        let [set] = &find_tables(folder.path()).unwrap()[..] else {
            panic!("expected one data set")
        };
        assert_eq!((sizes(set), set.validation.labels()), ([8, 2, 10], &[1, 2][..]));
        assert_eq!(set.test.examples().values([0, 9]).unwrap(), [0.0, 0.0, 1.0, 0.0]);
    }

    #[test]
    #[ignore = "needs the arrays of docs/data.md in the folder that LIMPID_DATA names"]
    fn reads_the_real_arrays() {
        let sets = find_tables(Path::new(&std::env::var_os("LIMPID_DATA").unwrap())).unwrap();
        let facts = |set: &Dataset| {
            (sizes(set).iter().sum::<usize>(), set.test.examples().shape().values(), set.classes())
        };
        assert_eq!(
            sets.iter().map(facts).collect::<Vec<_>>(),
            [(10_929, 561, 12), (2363, 988, 3), (3215, 1000, 2)]
        );
    }
}
