//! A Python process that runs river's detectors on our streams.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::engine::Outcome;

const SCRIPT: &str = include_str!("../../../peers/drift.py");

pub(super) struct River {
    child: Child,
    replies: BufReader<ChildStdout>,
    version: String,
}

impl River {
    pub(super) fn start(python: &Path) -> Result<Self> {
        let mut child = Command::new(python)
            .args(["-c", SCRIPT])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", python.display()))?;
        let replies = BufReader::new(child.stdout.take().context("Python has no output")?);
        let mut river = Self { child, replies, version: String::new() };
        river.version = river.reply().with_context(|| {
            format!("{} must be a Python with river installed", python.display())
        })?;
        Ok(river)
    }

    pub(super) fn version(&self) -> &str {
        &self.version
    }

    pub(super) fn run(
        &mut self,
        class: &str,
        settings: &Value,
        streams: &[&[f64]],
    ) -> Result<Outcome> {
        let mut file = tempfile::NamedTempFile::new()?;
        let bytes: Vec<u8> =
            streams.iter().copied().flatten().flat_map(|x| x.to_le_bytes()).collect();
        file.write_all(&bytes)?;
        let lengths: Vec<usize> = streams.iter().map(|stream| stream.len()).collect();
        let request =
            json!({"class": class, "settings": settings, "file": file.path(), "lengths": lengths});
        writeln!(self.child.stdin.as_mut().context("Python has no input")?, "{request}")?;
        self.reply().with_context(|| format!("river's {class} failed with {settings}"))
    }

    fn reply<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "Python stopped without an answer");
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for River {
    fn drop(&mut self) {
        // `wait` closes the script's input, which ends it.
        let _ = self.child.wait();
    }
}
