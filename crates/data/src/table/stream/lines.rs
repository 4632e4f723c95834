//! The text of a stream, as it arrives.

use crate::table::MAX_ROW_BYTES;
use crate::table::record::{Fault, is_break};
use crate::table::source::NOT_TEXT;
use crate::{Problem, gzip};
use encoding_rs::{Decoder, UTF_8};
use std::io::{BufReader, ErrorKind, Read};

/// The most bytes taken at a time.
const BLOCK: usize = 1 << 16;

/// Holds the lines that have arrived and have not been passed.
pub(super) struct Lines<'a> {
    reader: Box<dyn Read + 'a>,
    decoder: Decoder,
    block: Vec<u8>,
    text: String,
    /// Where the first line that has not been passed starts, and where the last whole one ends.
    start: usize,
    end: usize,
    /// The number of that first line.
    pub line: u64,
    pub has_ended: bool,
    /// Whether a carriage return was passed whose line feed may be yet to come.
    is_mid_break: bool,
    /// Whether the rest of a line that was too long is yet to come.
    is_mid_line: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn new(reader: impl Read + 'a) -> Result<Self, Problem> {
        Ok(Self {
            reader: gzip::unpack(BufReader::new(reader))?.0,
            decoder: UTF_8.new_decoder(),
            block: vec![0; BLOCK],
            text: String::new(),
            start: 0,
            end: 0,
            line: 1,
            has_ended: false,
            is_mid_break: false,
            is_mid_line: false,
        })
    }

    pub(super) fn whole(&self) -> &str {
        &self.text[self.start..self.end]
    }

    /// Fails if the start of the stream is plainly no text.
    pub(super) fn check_is_text(&self) -> Result<(), Problem> {
        if self.text.contains('\0') { Err(Problem::Format(NOT_TEXT.into())) } else { Ok(()) }
    }

    pub(super) fn pass(&mut self, bytes: usize, lines: u64) {
        (self.start, self.line) = (self.start + bytes, self.line + lines);
        self.is_mid_break = self.start == self.text.len() && self.text.ends_with('\r');
    }

    pub(super) fn pass_one(&mut self) {
        let whole = self.whole().as_bytes();
        let length = whole
            .iter()
            .position(|&byte| is_break(byte))
            .map_or(whole.len(), |at| at + if whole[at..].starts_with(b"\r\n") { 2 } else { 1 });
        self.pass(length, 1);
    }

    /// Waits for any more bytes. A line past the limit is dropped, and its fault returned.
    pub(super) fn wait(&mut self) -> Result<Option<Problem>, Problem> {
        let count = loop {
            match self.reader.read(&mut self.block) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        self.text.drain(..self.start);
        (self.start, self.end, self.has_ended) = (0, self.end - self.start, count == 0);
        let old = self.text.len();
        // A stray byte becomes a replacement character of three, which spoils only its own cell.
        self.text.reserve(3 * count + 16);
        _ = self.decoder.decode_to_string(&self.block[..count], &mut self.text, self.has_ended);
        if self.is_mid_line {
            let end = self.text[old..].find(['\r', '\n']).map(|at| old + at);
            self.is_mid_break = end.is_some_and(|at| self.text.as_bytes()[at] == b'\r');
            self.is_mid_line = end.is_none();
            self.text.drain(old..end.map_or(self.text.len(), |at| at + 1));
        }
        if self.text.len() > old
            && std::mem::take(&mut self.is_mid_break)
            && self.text[old..].starts_with('\n')
        {
            self.text.remove(old);
        }
        let last_break = memchr::memrchr2(b'\r', b'\n', &self.text.as_bytes()[old..]);
        self.end = if self.has_ended {
            self.text.len()
        } else {
            last_break.map_or(self.end, |at| old + at + 1)
        };
        if self.text.len() - self.end <= MAX_ROW_BYTES {
            return Ok(None);
        }
        self.text.truncate(self.end);
        (self.is_mid_line, self.line) = (true, self.line + 1);
        Ok(Some(Fault::Long.at(self.line - 1)))
    }
}
