//! `limpid watch`.

mod event;
mod feed;

use crate::console::{Console, count};
use crate::tables::{Dialect, input, list};
use anyhow::{Result, bail};
use clap::Args;
use feed::Feed;
use limpid_store::StateFormat;
use limpid_watch::{Event, Watcher};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

const STATE: StateFormat = StateFormat { kind: "watch state", version: Watcher::FORMAT };

#[derive(Args)]
#[command(after_help = "\
Examples:
  tail -n +1 -f readings.csv | limpid watch
  limpid watch today.csv --state plant.state

Each line printed is one event:
  {\"event\":\"anomaly\",\"row\":512,\"line\":513,\"columns\":[\"flow\"],\"score\":1.9}
  {\"event\":\"drift\",\"row\":970,\"line\":971,\"columns\":[\"heat\"],\"changes\":[\"rise\"],\"since\":901}")]
pub(crate) struct Watch {
    /// A CSV or TSV file or pipe, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Go on from this file if it exists, and save to it on exit
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Columns to leave unwatched, by name
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    dialect: Dialect,
}

/// What `--state` holds.
#[derive(Serialize, Deserialize)]
struct State {
    names: Vec<String>,
    watcher: Watcher,
}

#[derive(Default, Serialize)]
struct Counts {
    rows: usize,
    drifts: usize,
    anomalies: usize,
    skipped: usize,
}

impl Watch {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let mut state = self.state.as_deref().map(load).transpose()?.flatten();
        let names = state.as_ref().map(|state| state.names.clone()).unwrap_or_default();
        if input::is_standard(&self.input) && io::stdin().is_terminal() {
            console.note("reading rows from the terminal; end with Ctrl-D");
        }
        let feed = Feed::start(self.input.clone(), self.dialect.options(), names)?;

        let mut counts = Counts::default();
        // A step of learning is over sooner than another thread could be woken for it.
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let outcome = feed.map_or(Ok(()), |feed| {
            one_thread.install(|| self.follow(feed, &mut state, &mut counts, console))
        });
        if let (Some(path), Some(state), 1..) = (&self.state, &state, counts.rows) {
            STATE.save(path, state)?;
        }
        outcome?;
        let Counts { rows, drifts, anomalies, skipped } = counts;
        let line = format!(
            "watched {}: {}, {}, {} skipped",
            count(rows, "row"),
            count(drifts, "drift"),
            count(anomalies, "odd row"),
            count(skipped, "line")
        );
        let mut summary = json!(counts);
        summary["event"] = "summary".into();
        console.summary(line, summary)
    }

    fn follow(
        &self,
        feed: Feed,
        state: &mut Option<State>,
        counts: &mut Counts,
        console: &Console,
    ) -> Result<()> {
        let Feed { names, numeric, .. } = &feed;
        let state = match state {
            Some(state) => state,
            None => {
                state.insert(State { watcher: Watcher::new(names.len())?, names: names.clone() })
            }
        };
        let places = self.places(names, &state.names)?;
        let is_watched = |column: usize| numeric[column] && !self.ignore.contains(&names[column]);
        let unwatched: Vec<_> =
            (0..names.len()).filter(|&at| !is_watched(at)).map(|at| &names[at]).collect();
        let watched = count(names.len() - unwatched.len(), "column");
        console.note(match unwatched.as_slice() {
            [] => format!("watching {watched}"),
            _ => format!("watching {watched}, and not {}", list(&unwatched)),
        });
        let (mut values, mut has_numbers) = (Vec::new(), false);
        while let Some(rows) = feed.next_rows()? {
            counts.skipped += rows.skipped.len();
            rows.skipped.iter().for_each(|fault| console.warn(format_args!("{fault}; skipped")));
            for (row, &line) in rows.values.chunks(names.len()).zip(&rows.lines) {
                values.clear();
                values.extend(places.iter().map(|place| place.map_or(f64::NAN, |at| row[at])));
                has_numbers = has_numbers || values.iter().any(|value| !value.is_nan());
                counts.rows += 1;
                for event in state.watcher.push(&values)? {
                    *match event {
                        Event::Anomaly(_) => &mut counts.anomalies,
                        Event::Drift(_) => &mut counts.drifts,
                    } += 1;
                    // Standard output sends each line on at once.
                    writeln!(io::stdout(), "{}", event::describe(&event, line, &state.names))?;
                }
            }
        }
        if !has_numbers && counts.rows + counts.skipped > 0 {
            bail!("found no number to watch in {}", input::name(&self.input).display());
        }
        Ok(())
    }

    /// For each of the `watched` columns, its place among the input's `names`, unless it is ignored.
    fn places(&self, names: &[String], watched: &[String]) -> Result<Vec<Option<usize>>> {
        let missing = |from: &[String], among: &[String]| {
            list(&from.iter().filter(|name| !among.contains(name)).collect::<Vec<_>>())
        };
        let (lost, new, unknown) =
            (missing(watched, names), missing(names, watched), missing(&self.ignore, names));
        if let Some(path) = self.state.as_ref().filter(|_| !lost.is_empty() || !new.is_empty()) {
            let differences =
                [("lacks", lost), ("adds", new)].into_iter().filter(|(_, names)| !names.is_empty());
            let differences: Vec<_> =
                differences.map(|(verb, names)| format!("{verb} {names}")).collect();
            bail!(
                "{} is a state for other columns: the input {}; name another file to start afresh",
                path.display(),
                differences.join(" and ")
            );
        } else if !unknown.is_empty() {
            bail!("--ignore names {unknown}, but the columns are {}", list(names));
        }
        let place =
            |name| names.iter().position(|other| other == name && !self.ignore.contains(name));
        Ok(watched.iter().map(place).collect())
    }
}

/// The state at `path`, if there is one. Either way, one can later be saved there.
fn load(path: &Path) -> Result<Option<State>> {
    let state: Option<State> = path.exists().then(|| STATE.load(path)).transpose()?;
    if state.as_ref().is_some_and(|state| state.names.len() != state.watcher.columns()) {
        bail!("{}: the state is damaged: its names do not fit its columns", path.display());
    }
    crate::output::prepare_folder(path.parent().unwrap_or(path))?;
    Ok(state)
}
