//! Training that is stopped, killed or diverges, and files of earlier releases.

use crate::support::Folder;
use std::process::Stdio;

#[cfg(target_os = "linux")]
const TRAIN: &str = "train a.png --arch unet:8x1 --batch 2 --steps 3000 --detector paper";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.waves("a.png", 0.1, 1);
    folder
}

/// Starts a training, and returns once it catches Ctrl-C, which is signal 2.
#[cfg(target_os = "linux")]
fn started(folder: &Folder, arguments: &str) -> std::process::Child {
    let mut child = folder.command(arguments).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        // The test's own handlers are the child's until it has become `limpid`.
        if status.starts_with("Name:\tlimpid")
            && u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
        {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    std::thread::sleep(std::time::Duration::from_millis(30));
    child
}

#[cfg(target_os = "linux")]
#[test]
fn after_ctrl_c_and_a_kill_the_weights_are_those_of_an_unbroken_run() {
    let folder = folder();
    folder.run(&format!("{TRAIN} --out whole"));
    let mut child = started(&folder, &format!("{TRAIN} --out m"));
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.names("."), ["a.png", "m.checkpoint", "whole"]);

    assert!(folder.fail(&format!("{TRAIN} --out m")).contains("--resume"));
    assert!(
        folder
            .fail(&format!("{TRAIN} --out m --resume --seed 2"))
            .contains("--seed was 1, and is now 2")
    );
    folder.waves("a.png", 0.1, 2);
    assert!(folder.fail(&format!("{TRAIN} --out m --resume")).contains("other data"));
    folder.waves("a.png", 0.1, 1);

    let mut child = started(&folder, &format!("{TRAIN} --out m --resume"));
    child.kill().and_then(|()| child.wait()).unwrap();
    for _ in 0..2 {
        folder.run(&format!("{TRAIN} --out m --resume --threads 1"));
        assert!(folder.read("m") == folder.read("whole"));
        assert_eq!(folder.names("."), ["a.png", "m", "whole"]);
    }
}

#[test]
fn a_run_that_diverges_keeps_its_last_good_weights() {
    let folder = folder();
    let flags = "--noise gaussian:0.1 --arch unet:8x1,8x1 --batch 2 --steps 100 --optimizer adam --rate 0.4";
    let message = folder.fail(&format!("train a.png --out m {flags}"));
    assert!(message.contains("diverged") && message.contains("last good weights"), "{message}");
    folder.run("denoise a.png --model m --out out");
    let (before, after) = (folder.samples("a.png"), folder.samples("out/a.png"));
    let change: f32 = before.iter().zip(after).map(|(before, after)| (before - after).abs()).sum();
    assert!(change / 4096.0 < 40.0);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = folder();
    let mut child = folder
        .command("completions bash")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

/// It could not be read again for its checksum.
#[cfg(unix)]
#[test]
fn an_image_from_a_pipe_is_refused() {
    let said = Folder::new().pipe("", "train /dev/stdin --out m").stderr;
    assert!(String::from_utf8(said).unwrap().contains("an image must be a file"));
}
