//! Public collections of files, in the folder that `LIMPID_DATA` names.

use crate::{all_values, assert_round_trip, change, open, values, written};
use limpid_data::image::ImageFile;
use std::collections::HashMap;
use std::path::PathBuf;

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LIMPID_DATA").expect("LIMPID_DATA is not set")).join(name)
}

fn read(name: &str) -> ImageFile {
    ImageFile::read(&path(name)).unwrap()
}

fn mean(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}

#[test]
#[ignore = "needs LIMPID_DATA"]
fn real_pngsuite_goes_back_and_its_twins_agree() {
    let (mut files, mut twins) = (0, 0);
    for entry in path("pngsuite").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !ImageFile::is_image_name(name.as_ref()) {
            continue;
        }
        let file = ImageFile::read(&path("pngsuite").join(&name));
        assert_eq!(file.is_err(), name.starts_with('x'), "only the corrupt ones fail: {name}");
        let Ok(file) = file else { continue };
        assert_round_trip(&file);
        files += 1;
        let twin = format!("pngsuite/{}n{}", &name[..3], &name[4..]);
        if &name[3..4] == "i" && path(&twin).exists() {
            assert_eq!(file.pages(), read(&twin).pages(), "{name}");
            twins += 1;
        }
    }
    assert!(files > 150 && twins > 30, "{files} files and {twins} twins");
}

#[test]
#[ignore = "needs LIMPID_DATA"]
fn real_tiff_variants_match_their_index() {
    let mut index = csv::Reader::from_path(path("tiff-variants/index.csv")).unwrap();
    let rows: Vec<HashMap<String, String>> = index.deserialize().map(Result::unwrap).collect();
    assert!(rows.len() > 30);
    for row in rows {
        let (name, number) = (&row["file"], |column: &str| row[column].parse::<f64>().unwrap());
        let file = read(&format!("tiff-variants/{name}"));
        assert_round_trip(&file);
        let (page, shape) = (&file.pages()[0], file.pages()[0].shape());
        let sizes = [file.pages().len(), shape.width, shape.height].map(|size| size as f64);
        assert_eq!(sizes, ["pages", "width", "height"].map(number), "{name}");
        let found = mean(&values(page));
        if row["photometric"] == "palette" {
            // The index counts palette entries. These are the picture of rgb-3c-8b.tiff.
            assert!(shape.channels == 3 && (found - 110.26).abs() < 3.0, "{name}: {found}");
        } else if shape.channels as f64 == number("samples") {
            let range = page.value_range().unwrap();
            for (found, column) in [(*range.start(), "min"), (*range.end(), "max"), (found, "mean")]
            {
                let expected = number(&format!("first_page_{column}"));
                assert!(
                    (found - expected).abs() <= 1e-6 * expected.abs(),
                    "{name}: {column} {found}"
                );
            }
        } else {
            assert_eq!(shape.channels as f64 + 1.0, number("samples"), "{name} has alpha");
        }
    }
}

#[test]
#[ignore = "needs LIMPID_DATA"]
fn real_portraits_stand_upright_after_writing() {
    let upright = read("jpeg-exif/Portrait_1.jpg");
    let expected = values(&upright.pages()[0]);
    for orientation in 1..=8 {
        let mut file = read(&format!("jpeg-exif/Portrait_{orientation}.jpg"));
        change(&mut file, |value| value + 1.0);
        let after = open(&written(&file)).unwrap();
        let shown = after.pages()[0].displayed();
        assert_eq!(after.pages()[0].shape(), file.pages()[0].shape());
        assert_eq!(shown.shape(), upright.pages()[0].shape());
        let gaps: Vec<_> =
            values(&shown).iter().zip(&expected).map(|(a, b)| (a - b).abs()).collect();
        // The pictures differ in a printed digit.
        assert!(mean(&gaps) < 4.0, "{orientation}: {}", mean(&gaps));
    }
}

#[test]
#[ignore = "needs LIMPID_DATA"]
fn real_microscope_images_match_their_notes() {
    for (name, pages, low, high, expected) in [
        ("two-photon-stack", 20, 0.0, 4094.0, 1095.8),
        ("pc12-stack", 5, 234.0, 22732.0, 1012.1),
        ("convallaria", 1, 324.0, 6184.0, 822.6),
        ("nuclei-low-snr", 1, 0.0, 6237.0, 569.3),
        ("nuclei-high-snr", 1, 1198.0, 65535.0, 4487.5),
        ("worms", 1, 86.0, 3004.0, 947.2),
    ] {
        let file = read(&format!("microscopy-16bit/{name}.tif"));
        let all = all_values(&file).concat();
        let range = all.iter().fold((f32::MAX, 0.0), |(low, high), &x| (x.min(low), x.max(high)));
        assert_eq!((file.pages().len(), range), (pages, (low, high)), "{name}");
        assert!((mean(&all) - expected).abs() < 0.06, "{name}");
        assert_round_trip(&file);
    }
}
