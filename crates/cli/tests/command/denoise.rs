//! `limpid denoise`, and `train` and `export` on images.

use crate::pictures::{QUICK, png, waves};
use crate::support::Folder;

fn gain(summary: &serde_json::Value) -> f64 {
    summary["scores"]["psnr"].as_f64().unwrap() - summary["scores"]["psnr_before"].as_f64().unwrap()
}

#[test]
fn a_mixed_folder_is_denoised_from_itself() {
    let folder = Folder::new();
    let files =
        [("a.PNG", 100, 120, 255), ("deep/12 bits.png", 97, 131, 4095), ("<b>.png", 29, 31, 255)];
    for (name, height, width, peak) in files {
        folder.write(&format!("in/{name}"), png(&waves(height, width, 0.08, 1), width, peak));
    }
    folder.write("in/dot.png", png(&[0.3], 1, 255));
    folder.write("in/flat.png", png(&[0.3; 400], 20, 65535));
    folder.write("in/notes.txt", "stray");
    folder.write("in/._a.PNG", "a resource fork");

    let summary = folder.json(&format!("denoise in --out in/clean --report r.html {QUICK}"));
    assert!(summary["device"].as_str().unwrap().starts_with("cpu"));
    assert_eq!(folder.names("in/clean"), ["<b>.png", "a.PNG", "deep", "dot.png", "flat.png"]);
    for (name, height, width, peak) in files {
        let (found, clean) =
            (folder.samples(&format!("in/clean/{name}")), waves(height, width, 0.0, 0));
        let squares: f32 = found
            .iter()
            .zip(&clean)
            .map(|(found, clean)| (found / f32::from(peak) - clean).powi(2))
            .sum();
        assert!(
            found.len() == clean.len() && (squares / clean.len() as f32).sqrt() < 0.05,
            "{name}"
        );
    }
    assert_eq!(folder.read("in/clean/flat.png"), folder.read("in/flat.png"));
    let report = String::from_utf8(folder.read("r.html")).unwrap();
    assert!(
        report.contains("&lt;b&gt;.png") && !report.contains("<b>") && report.contains("<polyline")
    );
    assert_eq!(report.matches("data:image/png").count(), 15);
    // The results inside the input folder are not inputs of the next run.
    assert_eq!(folder.json("denoise in --out in/clean --resume")["skipped"], 5);
}

#[test]
fn a_saved_model_serves_another_process_and_another_bit_depth() {
    let folder = Folder::with_model();
    folder.write("in/a.png", png(&waves(100, 100, 0.1, 1), 100, 4095));
    folder.write("truth/a.png", png(&waves(100, 100, 0.0, 1), 100, 4095));
    let gain = gain(&folder.json("denoise in --model m --out out --reference truth"));
    assert!(gain > 4.0, "{gain} dB");
    assert_eq!(folder.json("info m")["training"]["flags"]["noise"], "gaussian:0.1");
    folder.run("export m --out m.onnx");
    assert!(folder.read("m.onnx").windows(12).any(|bytes| bytes == b"SpaceToDepth"));
}

#[test]
fn pairs_are_matched_by_name() {
    let folder = Folder::new();
    folder.waves("in/a.png", 0.1, 1);
    folder.waves("truth/a.PNG", 0.0, 0);
    folder.run(&format!("train in --target truth --out m --report r.html {QUICK}"));
    let gain = gain(&folder.json("denoise in --model m --out out --reference truth"));
    assert!(gain > 4.0, "{gain} dB");
    folder.waves("in/b.png", 0.1, 2);
    assert!(
        folder
            .fail(&format!("train in --target truth --out m2 {QUICK}"))
            .contains("no file named like b.png")
    );
}

#[test]
fn every_optimizer_sampler_and_detector_trains_the_unet() {
    let folder = Folder::new();
    folder.write("a.png", png(&waves(16, 16, 0.0, 0), 16, 255));
    let optimizers =
        "soap saosa sgd momentum nesterov adagrad adadelta rmsprop adam adamw nadam amsgrad";
    let detectors = "none paper cusum page-hinkley adwin wstd";
    let draws = detectors.split(' ').map(|name| format!("--detector {name}"));
    let draws = draws.chain(["pods", "epochs", "uniform"].map(|name| format!("--sampler {name}")));
    for (optimizer, draw) in optimizers.split(' ').zip(draws.cycle()) {
        let flags =
            format!("--arch unet:8x1,8x1 --steps 150 --batch 4 --optimizer {optimizer} {draw}");
        folder.run(&format!("train a.png --noise gaussian:0.1 --out m --force {flags}"));
        let losses = folder.json("info m")["training"]["curve"]["losses"].clone();
        assert!(losses[149].as_f64().unwrap() < 0.7 * losses[0].as_f64().unwrap(), "{flags}");
    }
}

#[test]
fn an_unreadable_file_is_named_and_the_rest_are_done() {
    let folder = Folder::with_model();
    folder.waves("in/a.png", 0.1, 1);
    folder.write("in/b.png", &folder.read("in/a.png")[..300]);
    folder.waves("in/c.png", 0.1, 2);
    for (out, flags) in [("applied", "--model m"), ("learnt", QUICK)] {
        assert_eq!(
            folder.fail(&format!("denoise in --out {out} {flags}")).matches("b.png").count(),
            1
        );
        assert_eq!(folder.names(out), ["a.png", "c.png"]);
    }
}

#[test]
fn inputs_are_never_replaced_nor_other_files_without_force() {
    let folder = Folder::with_model();
    folder.waves("in/a.png", 0.1, 1);
    let input = folder.read("in/a.png");
    for flags in [
        "--out in --force",
        "--out in/../in --resume",
        "--out out --report in/a.png -f",
        "--out out --report m -f",
    ] {
        assert!(
            folder.fail(&format!("denoise in --model m {flags}")).contains("is an input"),
            "{flags}"
        );
    }
    assert!(folder.fail("train in --out in/a.png --force").contains("is an input"));
    assert!(folder.fail("denoise in photos --model m --out out").contains("would both become"));
    folder.write("out/a.png", "mine");
    assert!(folder.fail("denoise in --model m --out out").contains("--force"));
    assert_eq!((folder.read("in/a.png"), folder.read("out/a.png")), (input, b"mine".to_vec()));
    folder.run("denoise in --model m --out out --force");
    assert_eq!(folder.samples("out/a.png").len(), 64 * 64);
}

#[test]
fn shards_cover_the_files_once() {
    let folder = Folder::with_model();
    (0..7).for_each(|seed| folder.waves(&format!("in/{seed}.png"), 0.1, seed));
    let shard = |index| {
        folder.json(&format!("denoise in --model m --out out --shard {index}/3"))["written"].clone()
    };
    assert_eq!([1, 2, 3].map(shard), [3, 2, 2]);
    std::fs::remove_file(folder.path("out/4.png")).unwrap();
    assert_eq!(folder.json("denoise in --model m --out out --resume")["written"], 1);
    assert_eq!(folder.names("out"), folder.names("in"));
    assert!(folder.fail("denoise in --model m --out out --shard 0/3").contains("from 1 to N"));
}

#[test]
fn bad_values_of_flags_are_errors() {
    let folder = Folder::new();
    folder.waves("a.png", 0.1, 1);
    for (flags, cause) in [
        ("--noise gaussian", "not a noise"),
        ("--noise gaussian:NaN", "out of range"),
        ("--noise poisson:0", "out of range"),
        ("--noise gaussian:25", "0.098"),
        ("--target a.png", "themselves"),
        ("--arch dense:5", "dense network"),
        ("--arch unet:", "not a model"),
        ("--arch unet:0", "zero"),
        ("--arch unet:99999999", "too large"),
        ("--arch unet:8x99999999999", "32 blocks"),
        ("--arch dense:5,5", "dense network"),
        ("--loss bce", "squared loss"),
        ("--seconds inf", "above 0"),
        ("--optimizer saosa --rate 1", "its own rate"),
        ("--rate NaN", "learning rate"),
    ] {
        let message = folder.fail(&format!("train a.png --out m {flags}"));
        assert!(message.contains(cause), "{flags}: {message}");
    }
    assert_eq!(folder.names("."), ["a.png"]);
}

#[test]
#[ignore = "needs LIMPID_DATA"]
fn real_image_files_keep_their_form() {
    let (folder, data) = (Folder::with_model(), std::env::var("LIMPID_DATA").unwrap());
    for set in ["tiff-variants", "jpeg-exif", "microscopy-16bit"] {
        let input = std::path::Path::new(&data).join(set);
        assert!(
            folder.command("denoise --model m --out out").arg(&input).status().unwrap().success()
        );
        for name in folder.names("out").iter().filter(|name| input.join(name).exists()) {
            let [before, after] = [input.join(name), folder.path("out").join(name)].map(|path| {
                let file = limpid_data::image::ImageFile::read(&path).unwrap();
                file.pages()
                    .iter()
                    .map(|page| (page.shape(), page.depth_range()))
                    .collect::<Vec<_>>()
            });
            assert_eq!(before, after, "{name}");
        }
    }
}

#[test]
fn a_report_replaces_only_a_report() {
    let folder = Folder::with_model();
    assert!(
        folder.fail(&format!("train photos --out n --report ./n {QUICK}")).contains("is a result")
    );
    assert!(
        folder
            .fail("denoise photos --model m --out out --report out/a.png")
            .contains("is a result")
    );
    for _ in 0..2 {
        folder.run("denoise photos --model m --out out --report r.html --resume");
    }
    folder.write("r.html", "mine");
    assert!(
        folder
            .fail("denoise photos --model m --out out --report r.html --resume")
            .contains("--force")
    );
}

#[test]
fn nothing_is_written_after_learning_explodes() {
    let folder = Folder::new();
    folder.waves("a.png", 0.1, 1);
    assert!(
        folder.fail(&format!("denoise a.png --out out --rate 10 {QUICK}")).contains("diverged")
    );
    assert!(folder.names("out").is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn names_need_not_be_text() {
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9");
    let folder = Folder::with_model();
    for command in
        [&format!("train photos --noise mask:0.1 {QUICK}"), "export m", "denoise photos --model m"]
    {
        let out = folder.path(&command[..5]).join(name);
        assert!(
            folder
                .command(command)
                .args(["--json", "--out"])
                .arg(&out)
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(out.exists());
    }
}

#[test]
fn light_that_rounding_takes_is_told() {
    let folder = Folder::with_model();
    // A photon in about one pixel in five.
    let photon = |value: &f32| f32::from(*value > 0.75) / 255.0;
    let photons: Vec<_> = waves(100, 100, 0.25, 1).iter().map(photon).collect();
    folder.write("in/dim.png", png(&photons, 100, 255));
    folder.waves("in/bright.png", 0.005, 1);
    let said = String::from_utf8(folder.run("denoise in --model m --out out").stderr).unwrap();
    assert!(
        said.contains("dim.png: the result is too faint") && !said.contains("bright"),
        "{said}"
    );
}
