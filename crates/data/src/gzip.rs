//! Files that may be gzipped.

use flate2::bufread::MultiGzDecoder;
use std::io::{BufRead, BufReader, Result};

/// Unpacks `reader` if it is gzipped, and says whether it was.
pub(crate) fn unpack<'a>(mut reader: impl BufRead + 'a) -> Result<(Box<dyn BufRead + 'a>, bool)> {
    // None of our formats starts with this byte, and a pipe may give only one at first.
    Ok(if reader.fill_buf()?.first() == Some(&0x1F) {
        (Box::new(BufReader::new(MultiGzDecoder::new(reader))), true)
    } else {
        (Box::new(reader), false)
    })
}
