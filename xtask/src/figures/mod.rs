//! Drawing. Each figure is returned as the bytes of its file.

mod axis;
mod digits;
mod layers;
mod plot;

pub(crate) use digits::digit_rows;
pub(crate) use layers::layer_table;
pub(crate) use plot::{Line, Plot};

use plotters::coord::Shift;
use plotters::prelude::*;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const MUTED: RGBColor = RGBColor(90, 90, 90);

/// An SVG picture under a title and a line of small print. `draw` gets the space below them.
fn svg(
    size: (u32, u32),
    title: &str,
    note: &str,
    draw: impl FnOnce(&Canvas) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<u8>> {
    let mut text = String::new();
    {
        let canvas = SVGBackend::with_string(&mut text, size).into_drawing_area();
        canvas.fill(&WHITE)?;
        canvas.draw_text(title, &font(22).into(), (20, 16))?;
        canvas.draw_text(note, &font(15).color(&MUTED), (20, 44))?;
        draw(&canvas.margin(70, 8, 12, 12))?;
        canvas.present()?;
    }
    Ok(text.into_bytes())
}

fn font(size: u32) -> FontDesc<'static> {
    ("sans-serif", size).into_font()
}

/// The least and the greatest.
pub(crate) fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}
