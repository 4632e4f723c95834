//! The CuSum of Duda and Wang, which sums the steps between successive values.

use crate::check;
use crate::sums::Sums;
use crate::{Alarm, Detector, Direction, Error};

/// The CuSum of Duda and Wang's BBTADD (ICAISC 2020, eqs. 10 and 11).
///
/// ```text
/// C = max(0, C + previous - x - alpha),    alarm when C > lambda
/// ```
///
/// That is [`Direction::Fall`], as printed; [`Direction::Rise`] swaps `previous` and `x`. The first
/// value after a restart only becomes `previous`. An update takes constant time and nothing is
/// allocated.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PaperCusum {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    previous: Option<f64>,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "check::load"))]
    sums: Sums,
}

impl PaperCusum {
    /// Both settings are in the stream's units.
    ///
    /// # Errors
    ///
    /// [`Error::Slack`] for a bad `alpha`, and [`Error::Threshold`] for a bad `lambda`.
    pub fn new(alpha: f64, lambda: f64, direction: Direction) -> Result<Self, Error> {
        Ok(Self { previous: None, sums: Sums::new(alpha, lambda, direction)? })
    }
}

impl Detector for PaperCusum {
    #[inline]
    fn update(&mut self, value: f64) -> Result<Option<Alarm>, Error> {
        let previous = self.previous.replace(check::value(value)?);
        Ok(previous.and_then(|previous| self.sums.add(value - previous)).inspect(|_| self.reset()))
    }

    #[inline]
    fn reset(&mut self) {
        self.previous = None;
        self.sums.reset();
    }
}
