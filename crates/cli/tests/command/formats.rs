//! Files that earlier releases saved still open. Never regenerate a fixture: add a format.

use crate::support::Folder;

fn format_1() -> Folder {
    let folder = Folder::new();
    for entry in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1")).unwrap()
    {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

#[test]
fn an_image_model_of_format_1_gives_the_same_picture() {
    let folder = format_1();
    folder.run("denoise noisy.png --model images.safetensors --out out");
    let (found, expected) = (folder.samples("out/noisy.png"), folder.samples("denoised.png"));
    assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() <= 1.0));
    assert_ne!(expected, folder.samples("noisy.png"));
}

#[test]
fn a_checkpoint_of_format_1_goes_on() {
    let folder = format_1();
    let flags = "--arch unet:2x1 --batch 1 --steps 2000 --detector cusum --resume";
    let notes = folder.run(&format!("train noisy.png --out stopped.safetensors {flags}")).stderr;
    let notes = String::from_utf8(notes).unwrap();
    assert!(notes.contains("Going on from step") && notes.contains("after 2000 steps"), "{notes}");
}

#[test]
fn a_table_model_of_format_1_gives_the_same_numbers() {
    let folder = format_1();
    let numbers = |bytes: Vec<u8>| -> Vec<f64> {
        String::from_utf8(bytes)
            .unwrap()
            .split([',', '\n'])
            .filter_map(|cell| cell.parse().ok())
            .collect()
    };
    for job in ["impute", "score", "encode", "classify"] {
        let found =
            numbers(folder.run(&format!("{job} table.csv --model table.safetensors")).stdout);
        let expected = numbers(folder.read(&format!("{job}.csv")));
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.02),
            "{job}"
        );
    }
}

#[test]
fn a_watch_state_of_format_1_goes_on() {
    let folder = format_1();
    folder.write("more.csv", "a,b,kind\n1000,0.5,low\n");
    let events = folder.run("watch more.csv --state watch.state").stdout;
    assert!(String::from_utf8(events).unwrap().starts_with(r#"{"event":"anomaly","row":61,"#));
}

#[test]
fn a_saved_state_is_named_when_it_is_given_for_a_model() {
    let folder = format_1();
    assert!(folder.fail("info watch.state").contains("it is a watch state, not a model"));
    assert!(folder.fail("info stopped.safetensors.checkpoint").contains("it is a checkpoint"));
}
