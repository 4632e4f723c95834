//! What the user is told. Standard output carries only data and `--json`.

use crate::progress::Progress;
use anyhow::Result;
use clap::Args;
use serde_json::Value;
use std::fmt::Display;
use std::io::{self, Write};

#[derive(Args)]
pub(crate) struct Console {
    /// Print a summary as one line of JSON on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only warnings and errors
    #[arg(long, short, global = true)]
    quiet: bool,
}

impl Console {
    /// A line about the run, unless `--quiet` or `--json` is given.
    pub(crate) fn note(&self, line: impl Display) {
        if !self.quiet && !self.json {
            say(line);
        }
    }

    /// A line that the user should not miss.
    pub(crate) fn warn(&self, line: impl Display) {
        say(format_args!("warning: {line}"));
    }

    pub(crate) fn error(&self, error: &anyhow::Error) {
        say(format_args!("error: {error:#}"));
    }

    /// A bar with the time left. It is drawn only on a terminal.
    pub(crate) fn progress(&self, doing: &str) -> Progress {
        if self.quiet { Progress::hidden() } else { Progress::new(doing) }
    }

    /// Ends a run: `line` for people or `summary` for programs, each with the device.
    pub(crate) fn summary(&self, line: impl Display, mut summary: Value) -> Result<()> {
        let device = crate::machine::device();
        self.note(format_args!("{line}, on {device}"));
        if self.json {
            summary["device"] = device.into();
            writeln!(io::stdout(), "{summary}")?;
        }
        Ok(())
    }
}

/// Unlike `eprintln!`, this survives a closed standard error.
fn say(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Whether whoever was reading our output has stopped, as `head` does.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// `1 file` or `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
