//! The whole command, on small data that the tests make.

use super::*;
use std::fs;
use std::path::Path;
use tempfile::{TempDir, tempdir};

fn tiny_plan() -> Plan {
    Plan {
        points: 3,
        paper_steps: 16,
        addition_steps: 10,
        single_steps: 128,
        recipe_steps: vec![5, 20],
        dense_steps: 12,
        race_seconds: 0.005,
        stack_steps: [3, 30],
        ..Plan::short(2)
    }
}

/// Images of 6x5 pixels in which the class says which half is bright.
fn idx_set() -> TempDir {
    let folder = tempdir().unwrap();
    for (part, count) in [("train", 60), ("t10k", 12)] {
        let header =
            |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>();
        let pixels = (0..count).flat_map(|image| {
            (0..30).map(move |at| if at / 15 == image % 2 { 200 + image as u8 % 50 } else { 0 })
        });
        let images: Vec<_> = header(&[0x803, count, 6, 5]).into_iter().chain(pixels).collect();
        let labels: Vec<_> = header(&[0x801, count])
            .into_iter()
            .chain((0..count).map(|image| image as u8 % 2))
            .collect();
        fs::write(folder.path().join(format!("{part}-images-idx3-ubyte")), images).unwrap();
        fs::write(folder.path().join(format!("{part}-labels.idx1-ubyte")), labels).unwrap();
    }
    folder
}

fn args(mnist: &Path, out: &Path) -> Args {
    Args {
        full: false,
        seeds: 2,
        out: out.into(),
        mnist: Some(mnist.into()),
        data: None,
        device: Default::default(),
    }
}

#[test]
fn writes_every_figure_the_results_and_the_report() {
    let (images, data, out) = (idx_set(), tempdir().unwrap(), tempdir().unwrap());
    let rows: String = (0..40)
        .map(|row| format!("{},{},{}\n", row % 2 * 5 + row % 3, row % 7, ["a", "b"][row % 2]))
        .collect();
    fs::write(data.path().join("my_[table].csv"), format!("x,y,label\n{rows}")).unwrap();
    reproduce(
        &Args { data: Some(data.path().into()), ..args(images.path(), out.path()) },
        &tiny_plan(),
    )
    .unwrap();

    let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap();
    let report = read("report.md");
    let figures: Vec<_> = report
        .lines()
        .filter_map(|line| line.strip_prefix("![")?.split_once("](")?.1.strip_suffix(')'))
        .collect();
    assert_eq!(
        figures[..5],
        ["figure-1.svg", "figure-2.svg", "figure-3.svg", "figure-4.svg", "figure-5.svg"]
    );
    assert_eq!(figures.len(), 18);
    assert!(figures[1..].iter().all(|name| read(name).contains("Shortened run")));
    assert!(read("figure-1.svg").contains("2561") && read("figure-2.svg").contains("<polygon"));
    assert!(
        report.contains("**Left out**")
            && report.contains(r"## SAOSA on my\_\[table\]")
            && !report.contains("not finished")
    );

    let results: serde_json::Value = serde_json::from_str(&read("results.json")).unwrap();
    let classic = &results["experiments"]["bbtadd"][0]["runs"][1];
    assert_eq!((&classic["seed"], &classic["curve"][2]["step"]), (&2.into(), &16.into()));
    assert_eq!(classic["curve"][2]["loss"], classic["loss"]);
    assert_eq!(results["experiments"]["stacks"][0]["accuracies"][0], 100.0);
}

#[test]
fn bad_input_and_output_each_get_one_clear_message() {
    let (images, out) = (idx_set(), tempdir().unwrap());
    let message = |args: Args| format!("{:#}", reproduce(&args, &tiny_plan()).unwrap_err());
    let file = images.path().join("t10k-images-idx3-ubyte");
    assert!(
        message(args(images.path(), &file.join("under"))).starts_with("cannot create the folder")
    );
    assert!(
        message(Args { data: Some(out.path().into()), ..args(images.path(), out.path()) })
            .contains("no CSV file")
    );
    fs::write(&file, &fs::read(&file).unwrap()[..100]).unwrap();
    assert!(
        message(args(images.path(), out.path()))
            .ends_with("t10k-images-idx3-ubyte: the file is cut short; copy or download it again")
    );
    fs::remove_file(&file).unwrap();
    assert!(
        message(args(images.path(), out.path()))
            .contains("found neither t10k-images-idx3-ubyte nor")
    );
}

#[test]
fn the_shipped_mnist_is_whole() {
    let digits = mnist(None).unwrap();
    assert_eq!((digits.train.labels().len(), digits.test.labels().len()), (60_000, 10_000));
    assert_eq!(digits.test.labels()[..5], [7, 2, 1, 0, 4]);
}
