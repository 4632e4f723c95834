//! A stream that is read on a thread of its own, so that a signal is heard while it waits.

use crate::tables::input;
use anyhow::{Result, bail};
use limpid_data::table::{ReadOptions, RowStream, Rows};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};

/// Ends with its input, or on Ctrl-C or SIGTERM.
pub(super) struct Feed {
    pub names: Vec<String>,
    /// Whether each column holds numbers.
    pub numeric: Vec<bool>,
    messages: Receiver<Message>,
}

enum Message {
    Columns(Vec<String>, Vec<bool>),
    Rows(Rows),
    End(Result<()>),
}

impl Feed {
    /// Waits for the columns, if any come. An input with no header takes `saved_names`.
    pub(super) fn start(
        path: PathBuf,
        options: ReadOptions,
        saved_names: Vec<String>,
    ) -> Result<Option<Self>> {
        let (sender, messages) = mpsc::sync_channel(4);
        let signals = sender.clone();
        ctrlc::set_handler(move || _ = signals.send(Message::End(Ok(()))))?;
        std::thread::spawn(move || {
            _ = sender.send(Message::End(read(&path, options, &saved_names, &sender)))
        });
        match messages.recv()? {
            Message::Columns(names, numeric) => Ok(Some(Self { names, numeric, messages })),
            Message::Rows(_) => bail!("rows came before their columns"),
            Message::End(outcome) => outcome.map(|()| None),
        }
    }

    pub(super) fn next_rows(&self) -> Result<Option<Rows>> {
        match self.messages.recv()? {
            Message::Columns(..) => bail!("the columns came twice"),
            Message::Rows(rows) => Ok(Some(rows)),
            Message::End(outcome) => outcome.map(|()| None),
        }
    }
}

fn read(
    path: &Path,
    options: ReadOptions,
    saved_names: &[String],
    sender: &SyncSender<Message>,
) -> Result<()> {
    let mut stream = RowStream::new(input::name(path), input::open(path)?, options)?;
    stream.assume_names(saved_names);
    let send = |message| sender.send(message).is_ok();
    if !stream.names().is_empty()
        && send(Message::Columns(stream.names().to_vec(), stream.numeric().collect()))
    {
        while stream.next_rows()?.is_some_and(|rows| send(Message::Rows(rows))) {}
    }
    Ok(())
}
