//! Tables in files, as people save them.
//!
//! A [`Sheet`] is a whole table, which can be written back with cells replaced and columns added.
//! A [`RowStream`] gives the numbers of a table that has no end.
//!
//! ```
//! use limpid_data::table::{Edits, Format, Kind, ReadOptions, Sheet, Value};
//!
//! let file = "size;colour\r\n1,5;\"red\"\r\nNA;blue\r\n";
//! let sheet = Sheet::read("toys.csv", file.as_bytes(), ReadOptions::default())?;
//! assert_eq!(sheet.kind(0)?, Kind::Number { whole: false, decimals: 1 });
//! let sizes = sheet.numbers(0)?;
//! assert_eq!(sheet.categories(1).names, ["blue", "red"]);
//!
//! let edits = Edits::new()
//!     .replace(|row, column| (column == 0 && sizes[row].is_nan()).then_some(Value::Number(2.04)))
//!     .add("score", |row| Value::Number(row as f64 - 0.5));
//! let mut written = Vec::new();
//! sheet.write(&mut written, Format::Text, &edits)?;
//! assert_eq!(written, b"size;colour;score\r\n1,5;\"red\";-0,5\r\n2,0;blue;0,5\r\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod categories;
mod edits;
mod grid;
mod header;
mod kind;
mod labelled;
mod layout;
mod number;
mod record;
mod sheet;
mod source;
mod store;
mod stream;
mod style;
mod survey;
mod words;
mod write;

pub use categories::Categories;
pub use edits::{Edits, Value};
pub use header::Header;
pub use kind::{Kind, Role, Unused};
pub use labelled::{Table, read_labelled, read_spaced};
pub use number::DecimalMark;
pub use sheet::{ReadOptions, Sheet};
pub use source::Format;
pub use stream::{RowStream, Rows};

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 100_000;
/// The most bytes in one row of text.
pub const MAX_ROW_BYTES: usize = 16 << 20;
/// The most bytes in a table that is read whole, after unpacking.
pub const MAX_FILE_BYTES: u64 = 16 << 30;
