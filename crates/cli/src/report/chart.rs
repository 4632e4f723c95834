//! The loss curve, as inline SVG.

use super::Figure;
use crate::curve::Curve;
use std::fmt;

const LEFT: f64 = 70.0;
const WIDTH: f64 = 700.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 200.0;

pub(super) struct Chart<'a>(pub &'a Curve);

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Curve { steps, losses, resets, .. } = self.0;
        let logarithms: Vec<_> =
            losses.iter().map(|&loss| f64::from(loss).max(1e-30).ln()).collect();
        let (low, high) = logarithms
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), &y| (low.min(y), high.max(y)));
        let high = high.max(low + 0.01);
        let x = |index: usize| LEFT + WIDTH * (index as f64 + 0.5) / losses.len() as f64;
        let bottom = TOP + HEIGHT;
        write!(f, r#"<svg viewBox="0 0 800 255" role="img" aria-label="The loss at each step">"#)?;
        for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
            let (y, loss) = (bottom - HEIGHT * share, Figure((low + share * (high - low)).exp()));
            write!(
                f,
                r#"<path class="grid" d="M{LEFT} {y}h{WIDTH}"/><text x="{}" y="{}" text-anchor="end">{loss}</text>"#,
                LEFT - 8.0,
                y + 4.0
            )?;
            write!(
                f,
                r#"<text x="{}" y="{}" text-anchor="middle">{:.0}</text>"#,
                LEFT + WIDTH * share,
                bottom + 18.0,
                share * *steps as f64
            )?;
        }
        for &reset in resets {
            write!(f, r#"<path class="reset" d="M{:.1} {TOP}v{HEIGHT}"/>"#, x(reset))?;
        }
        write!(f, r#"<polyline points=""#)?;
        for (index, y) in logarithms.iter().enumerate() {
            write!(f, "{:.1},{:.1} ", x(index), bottom - HEIGHT * (y - low) / (high - low))?;
        }
        write!(
            f,
            r#""/><text x="{}" y="250" text-anchor="middle">step</text></svg>"#,
            LEFT + WIDTH / 2.0
        )
    }
}
