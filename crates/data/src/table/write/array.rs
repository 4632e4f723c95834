//! A table as a `.npy` file.

use crate::array::Element;
use crate::npy;
use crate::table::store::Store;
use crate::table::{Edits, Sheet, Value, number, words};
use std::io::{self, Write};

pub(super) fn write(sheet: &Sheet, edits: &Edits, out: &mut dyn Write) -> io::Result<()> {
    let kept = super::kept_columns(sheet, edits);
    let width = kept.len() + edits.added.len();
    let source = match &sheet.store {
        Store::Array(array) => Some(array),
        Store::Text(_) => None,
    };
    let same_type = source.filter(|array| edits.added.is_empty() || array.element.holds_results());
    let element = same_type.map_or(Element::DOUBLE, |array| array.element);
    let is_flat = width == 1 && source.is_some_and(|array| array.is_flat);
    let shape = [sheet.rows(), width];
    let refuse = |cause: String| io::Error::new(io::ErrorKind::InvalidInput, cause);
    let numeric = |value| match value {
        Value::Number(number) => Ok(number),
        Value::Text(text) if words::is_gap(text) => Ok(f64::NAN),
        Value::Text(text) => number::guess(text).ok_or_else(|| {
            refuse(format!(
                "a .npy file cannot hold the text {}; write a .csv file",
                words::shown(text)
            ))
        }),
    };
    for &column in kept.iter().filter(|_| source.is_none()) {
        let doubt = sheet.numbers(column).err();
        doubt.map_or(Ok(()), |error| {
            Err(refuse(format!("a .npy file holds only numbers: {error}")))
        })?;
    }
    out.write_all(&npy::header(element, &shape[..if is_flat { 1 } else { 2 }]))?;
    super::in_blocks(sheet, edits, out, |rows| {
        let mut bytes = Vec::new();
        for row in rows {
            for &column in &kept {
                match (edits.replacement(row, column), same_type) {
                    (Some(value), _) => element
                        .put(super::style(sheet, edits, column).round(numeric(value)?), &mut bytes),
                    (None, Some(array)) => bytes.extend_from_slice(array.raw(row, column)),
                    (None, None) => {
                        element.put(sheet.number(row, column).unwrap_or(f64::NAN), &mut bytes)
                    }
                }
            }
            for (_, value) in &edits.added {
                element.put(numeric(value(row))?, &mut bytes);
            }
        }
        Ok(bytes)
    })
}
