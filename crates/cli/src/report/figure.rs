//! Numbers for people.

use std::fmt::{self, Display, Formatter};

/// A number to three significant digits, on any scale.
pub(crate) struct Figure(pub f64);

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0.abs() {
            0.0 => write!(f, "0"),
            size @ 1e-4..1e9 => write!(f, "{:.*}", (2.0 - size.log10().floor()) as usize, self.0),
            _ => write!(f, "{:.2e}", self.0),
        }
    }
}
