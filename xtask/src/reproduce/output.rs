//! The output folder: figures, `results.json` and `report.md`.

use super::plan::Plan;
use super::verdict::{RULE, Verdict};
use crate::datasets::Dataset;
use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(super) struct Output {
    folder: PathBuf,
    started: Instant,
    results: Value,
    opening: String,
    claims: Vec<Vec<String>>,
    body: String,
}

impl Output {
    /// Writes at once, so that a folder that cannot be written fails before any training.
    pub(super) fn create(folder: &Path, plan: &Plan, sets: &[Dataset]) -> Result<Self> {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder {}", folder.display()))?;
        let mut system = sysinfo::System::new();
        system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
        let processor =
            system.cpus().first().map_or("an unknown processor", |cpu| cpu.brand().trim());
        let (isa, threads) = (limpid_models::Isa::best().name(), rayon::current_num_threads());
        let machine = json!({"processor": processor, "isa": isa, "threads": threads, "os": std::env::consts::OS});
        let results = json!({"version": env!("CARGO_PKG_VERSION"), "finished": false, "machine": machine, "settings": plan, "experiments": {}});

        let length = if plan.shortened {
            "**These runs are shortened**; `--full` gives the whole ones."
        } else {
            "Full runs."
        };
        let gpu = plan.gpu.map(|name| format!("; trained on {name}")).unwrap_or_default();
        let mut opening = format!(
            "# Reproduction report\n\n{length} Seeds: {}. Machine: {processor}, {isa}, {threads} threads{gpu}. \
             With several seeds, a figure is their mean, with their range in brackets.\n\n",
            plan.seeds
        );
        let describe = |set: &Dataset| {
            let counts = [&set.train, &set.validation, &set.test]
                .map(|part| part.labels().len().to_string());
            vec![escape(&set.name), counts.join(" / "), set.note.clone()]
        };
        opening += &table(
            &["Data set", "Training / validation / test", "Origin and split"],
            sets.iter().map(describe),
        );
        let missing: Vec<_> = ["HAPT", "EEG", "Blog text"]
            .into_iter()
            .filter(|name| sets.iter().all(|set| set.name != *name))
            .collect();
        if !missing.is_empty() {
            opening += &format!(
                "**Left out**, unless one of your CSV files above is that set: {}. They do not ship with Limpid; `--data DIR` adds them.\n\n",
                missing.join(", ")
            );
        }
        let output = Self {
            folder: folder.to_owned(),
            started: Instant::now(),
            results,
            opening,
            claims: Vec::new(),
            body: String::new(),
        };
        output.save()?;
        Ok(output)
    }

    pub(super) fn text(&mut self, paragraph: &str) {
        self.body += &format!("{paragraph}\n\n");
    }

    pub(super) fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        self.body += &table(header, rows);
    }

    /// Writes `NAME.svg` now, and shows it in the report.
    pub(super) fn figure(&mut self, name: &str, svg: &[u8]) -> Result<()> {
        self.text(&format!("![{}]({name}.svg)", name.replace('-', " ")));
        self.write(&format!("{name}.svg"), svg)
    }

    /// Adds a row to the table of claims at the top of the report.
    pub(super) fn claim(&mut self, claim: &str, measured: &str, verdict: Verdict) {
        self.claims.push([claim, measured, verdict.words()].map(String::from).to_vec());
    }

    pub(super) fn record(&mut self, name: &str, results: &impl Serialize) -> Result<()> {
        self.results["experiments"][name] = serde_json::to_value(results)?;
        Ok(())
    }

    pub(super) fn save(&self) -> Result<()> {
        let claims = table(&["Claim", "Measured", "Verdict"], self.claims.iter().cloned());
        let unfinished =
            if self.results["finished"] == true { "" } else { "**The run has not finished.**\n\n" };
        let report = format!(
            "{}{unfinished}## Claims\n\nEach pair of runs draws as many examples. {RULE}\n\n{claims}{}",
            self.opening, self.body
        );
        self.write("report.md", format!("{}\n", report.trim_end()).as_bytes())?;
        self.write("results.json", format!("{}\n", self.results).as_bytes())
    }

    /// Returns the report's path.
    pub(super) fn finish(mut self) -> Result<PathBuf> {
        self.results["finished"] = true.into();
        self.results["seconds"] = self.started.elapsed().as_secs_f64().into();
        self.save()?;
        Ok(self.folder.join("report.md"))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}\n", header.join(" | "), " --- |".repeat(header.len()))
}

/// Keeps a name that came from a user's file from being read as Markdown.
pub(super) fn escape(name: &str) -> String {
    let plain = |c: char| {
        if c.is_control() {
            " ".into()
        } else if "\\`*_[]<>|&#!~".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    name.chars().map(plain).collect()
}
