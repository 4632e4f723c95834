//! A table as text: new cells are spliced into the file's own bytes.

use crate::table::grid::Grid;
use crate::table::record::{BLANKS, Cells, is_break};
use crate::table::store::Store;
use crate::table::style::Style;
use crate::table::{Edits, Sheet, Value, header, layout, number, words};
use encoding_rs::{UTF_16BE, UTF_16LE};
use std::io::{self, Write};
use std::sync::OnceLock;

pub(super) fn write(sheet: &Sheet, edits: &Edits, out: &mut dyn Write) -> io::Result<()> {
    let grid = match &sheet.store {
        Store::Text(grid) => Some(grid),
        Store::Array(_) => None,
    };
    let writer = Writer {
        sheet,
        edits,
        grid,
        kept: super::kept_columns(sheet, edits),
        separator: sheet.store.separator().into(),
        line_end: grid.map_or("\n", line_end),
        examples: sheet.names().iter().map(|_| OnceLock::new()).collect(),
    };
    out.write_all(&writer.encode(writer.head()))?;
    super::in_blocks(sheet, edits, out, |rows| {
        let mut text = String::new();
        rows.for_each(|row| writer.row(row, &mut text));
        Ok(writer.encode(text))
    })
}

fn line_end(grid: &Grid) -> &'static str {
    let first = grid.record(0);
    let after = &first.text.as_bytes()[first.span(grid.layout.width - 1).end..];
    match after.iter().position(|&byte| is_break(byte)).map(|at| &after[at..]) {
        Some([b'\r', b'\r', b'\n', ..] | [b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

struct Writer<'a, 'e> {
    sheet: &'a Sheet,
    edits: &'a Edits<'e>,
    grid: Option<&'a Grid>,
    kept: Vec<usize>,
    separator: char,
    line_end: &'static str,
    /// For each column, once it is needed: its sorted categories, and a row that holds each.
    examples: Vec<OnceLock<(Vec<String>, Vec<usize>)>>,
}

impl Writer<'_, '_> {
    fn encode(&self, text: String) -> Vec<u8> {
        match self.grid.map(|grid| grid.encoding) {
            Some(encoding) if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into_bytes(),
        }
    }

    /// The grid, if all of its text is to be kept.
    fn spliced(&self) -> Option<&Grid> {
        self.grid.filter(|_| self.edits.kept.is_none())
    }

    /// All that comes before the first row of data.
    fn head(&self) -> String {
        let Some(grid) = self.grid else { return String::new() };
        let above = &grid.text[..grid.starts[0]];
        let mut out = String::from(match self.spliced() {
            Some(_) => above,
            None => &above[..above.len() - layout::without_mark(above).len()],
        });
        if grid.layout.has_header {
            let (start, missing) = (out.len(), grid.layout.missing_name());
            let kept = self.kept.iter().map(|&column| self.sheet.names()[column].as_str());
            let names =
                header::names(kept.chain(self.edits.added.iter().map(|(name, _)| name.as_str())));
            self.record(
                0,
                &mut out,
                |_| None,
                names[self.kept.len()..].iter().map(|name| Value::Text(name)),
            );
            if self.kept.first() == Some(&0) && out[start..].starts_with(&missing) {
                out.replace_range(start..start + missing.len(), "");
            }
        }
        out
    }

    fn row(&self, row: usize, out: &mut String) {
        let index = row + self.grid.map_or(0, Grid::head);
        let added = self.edits.added.iter().map(|(_, value)| value(row));
        self.record(index, out, |column| self.edits.replacement(row, column), added);
    }

    /// Writes a row, where the header counts as one, and all that follows it up to the next.
    fn record<'v>(
        &self,
        index: usize,
        out: &mut String,
        replacement: impl Fn(usize) -> Option<Value<'v>>,
        added: impl Iterator<Item = Value<'v>>,
    ) {
        let start = out.len();
        let rest = match self.spliced() {
            Some(grid) => self.splice(grid, index, out, replacement),
            None => self.gather(index, out, replacement),
        };
        for (at, value) in added.enumerate() {
            out.extend((at + self.kept.len() > 0).then_some(self.separator));
            self.value(value, &Style::free(self.sheet.mark), out);
        }
        // Other programs would skip a blank line.
        if out.len() == start && self.spliced().is_none() {
            out.push_str("\"\"");
        }
        out.push_str(rest);
    }

    /// Writes a row's cells, and returns the text between them and the next row.
    fn splice<'g, 'v>(
        &self,
        grid: &'g Grid,
        index: usize,
        out: &mut String,
        replacement: impl Fn(usize) -> Option<Value<'v>>,
    ) -> &'g str {
        let cells @ Cells { text, .. } = grid.record(index);
        let mut copied = 0;
        for column in (0..grid.layout.width).filter(|_| self.edits.replace.is_some()) {
            if let Some(value) = replacement(column) {
                let raw = cells.raw(column);
                let padding = raw.len() - raw.trim_start_matches([' ', '\t']).len();
                out.push_str(&text[copied..cells.span(column).start + padding]);
                self.replace(column, value, out);
                copied = cells.span(column).end;
            }
        }
        let end = cells.span(grid.layout.width - 1).end;
        out.push_str(&text[copied..end]);
        let next = grid.starts.get(index + 1).copied().unwrap_or(grid.text.len());
        &text[end..next - grid.starts[index]]
    }

    /// Writes the kept cells of a row, and returns the line end.
    fn gather<'v>(
        &self,
        index: usize,
        out: &mut String,
        replacement: impl Fn(usize) -> Option<Value<'v>>,
    ) -> &'static str {
        for (at, &column) in self.kept.iter().enumerate() {
            out.extend((at > 0).then_some(self.separator));
            match (replacement(column), self.grid) {
                (Some(value), _) => self.replace(column, value, out),
                (None, Some(grid)) => out.push_str(grid.record(index).raw(column)),
                (None, None) => out.push_str(&self.sheet.cell(index, column)),
            }
        }
        self.line_end
    }

    fn replace(&self, column: usize, value: Value, out: &mut String) {
        if let (Value::Text(text), Some(grid)) = (value, self.grid) {
            let (names, rows) = self.examples[column].get_or_init(|| {
                let (categories, rows) = self.sheet.categories_with_rows(column);
                (categories.names, rows)
            });
            if let Ok(at) = names.binary_search_by(|name| name.as_str().cmp(text)) {
                return out.push_str(grid.record(rows[at] + grid.head()).raw(column).trim());
            }
        }
        let style = match self.sheet.columns[column].tally.numbers() {
            0 => Style::free(self.sheet.mark),
            _ => super::style(self.sheet, self.edits, column),
        };
        self.value(value, &style, out);
    }

    fn value(&self, value: Value, style: &Style, out: &mut String) {
        let start = out.len();
        match value {
            Value::Number(number) if number.is_finite() => style.write(number, out),
            Value::Number(_) => {}
            Value::Text(text) => {
                let is_number = number::is_one(text) && !text.starts_with(['=', '+']);
                out.extend((words::is_formula(text) && !is_number).then_some('\''));
                out.push_str(text);
            }
        }
        let cell = &out[start..];
        // A spreadsheet may cut at another separator than the file's, and find a formula after it.
        let needs_quotes = match value {
            Value::Number(_) => cell.contains(self.separator),
            Value::Text(_) => cell.contains([self.separator, '"', '\n', '\r', '\t', ';', ',']),
        };
        if needs_quotes || cell.is_empty() && self.separator == char::from(BLANKS) {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            out.replace_range(start.., &quoted);
        }
    }
}
