//! Curves, with a band where there are several seeds.

use super::axis::LogAxis;
use super::{Canvas, MUTED, extremes, font, svg};
use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

const SIZE: (u32, u32) = (960, 520);
const LEGEND_WIDTH: u32 = 250;
/// Okabe and Ito's colours, which stay distinct for colour-blind readers. Later lines are dashed.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(40, 40, 40),
];

pub(crate) struct Plot<'a> {
    pub title: &'a str,
    pub note: &'a str,
    /// The names of the axes. Both are logarithmic, since training curves flatten fast.
    pub x: &'a str,
    pub y: &'a str,
    pub lines: Vec<Line>,
}

pub(crate) struct Line {
    pub label: String,
    /// The points of each seed.
    pub seeds: Vec<Vec<(f64, f64)>>,
    /// Places on the horizontal axis to mark on the line.
    pub marks: Vec<f64>,
}

/// The seeds at one place.
struct Spread {
    x: f64,
    mean: f64,
    low: f64,
    high: f64,
}

impl Line {
    /// As far as every seed got, since one may have diverged.
    fn spreads(&self) -> Vec<Spread> {
        let count = self.seeds.len() as f64;
        let spread = |i: usize| {
            let points = || self.seeds.iter().map(|points| points[i]);
            let (low, high) = extremes(points().map(|point| point.1));
            let (x, y) = points().fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
            Spread { x: x / count, mean: y / count, low, high }
        };
        (0..self.seeds.iter().map(Vec::len).min().unwrap_or(0)).map(spread).collect()
    }
}

impl Plot<'_> {
    pub(crate) fn svg(&self) -> Result<Vec<u8>> {
        svg(SIZE, self.title, self.note, |canvas| {
            let (chart, legend) = canvas.split_horizontally(SIZE.0 - LEGEND_WIDTH - 24);
            self.draw(&chart)?;
            self.draw_legend(&legend)
        })
    }

    fn draw(&self, canvas: &Canvas) -> Result<()> {
        let spreads: Vec<_> = self.lines.iter().map(Line::spreads).collect();
        let x = LogAxis::covering(spreads.iter().flatten().map(|spread| spread.x));
        let y = LogAxis::covering(
            spreads.iter().flatten().flat_map(|spread| [spread.low, spread.high]),
        );
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(6)
            .margin_right(16)
            .x_label_area_size(48)
            .y_label_area_size(76)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .x_desc(self.x)
            .y_desc(self.y)
            .label_style(font(15))
            .axis_desc_style(font(17))
            .bold_line_style(BLACK.mix(0.1))
            .light_line_style(TRANSPARENT)
            .draw()?;
        for (i, (line, spreads)) in self.lines.iter().zip(&spreads).enumerate() {
            let colour = COLOURS[i % COLOURS.len()];
            if line.seeds.len() > 1 {
                let outline = spreads
                    .iter()
                    .map(|s| (s.x, s.low))
                    .chain(spreads.iter().rev().map(|s| (s.x, s.high)));
                chart.draw_series([Polygon::new(outline.collect::<Vec<_>>(), colour.mix(0.15))])?;
            }
            let means: Vec<_> = spreads.iter().map(|spread| (spread.x, spread.mean)).collect();
            // The first line is the one that the others are held against, so it shows beneath them.
            let ((dash, gap), width) = (dashes(i), if i == 0 { 5 } else { 2 });
            chart.draw_series(DashedLineSeries::new(
                means.clone(),
                dash,
                gap,
                colour.stroke_width(width),
            ))?;
            chart.draw_series(
                line.marks
                    .iter()
                    .filter_map(|&x| Some(Circle::new(on_line(&means, x)?, 4, colour.filled()))),
            )?;
        }
        Ok(())
    }

    fn draw_legend(&self, canvas: &Canvas) -> Result<()> {
        for (i, line) in self.lines.iter().enumerate() {
            let (y, (dash, gap)) = (18 + 24 * i as i32, dashes(i));
            canvas.draw(&DashedPathElement::new(
                [(0, y), (26, y)],
                dash,
                gap,
                COLOURS[i % COLOURS.len()].stroke_width(3),
            ))?;
            canvas.draw_text(&line.label, &font(15).into(), (34, y - 5))?;
        }
        let seeds = self.lines.iter().map(|line| line.seeds.len()).max().unwrap_or(0);
        if seeds > 1 {
            let y = 20 + 24 * self.lines.len() as i32;
            canvas.draw_text("Mean and range over the seeds", &font(14).color(&MUTED), (0, y))?;
        }
        Ok(())
    }
}

fn dashes(line: usize) -> (u32, u32) {
    if line < COLOURS.len() { (100_000, 0) } else { (5, 4) }
}

/// The point of the drawn line above `x`. Marks before its start go on its first point.
fn on_line(points: &[(f64, f64)], x: f64) -> Option<(f64, f64)> {
    let after = points.iter().position(|point| point.0 >= x)?;
    let Some(&(x0, y0)) = after.checked_sub(1).map(|before| &points[before]) else {
        return Some(points[0]);
    };
    let (x1, y1) = points[after];
    Some((x, y0 * (y1 / y0).powf((x / x0).ln() / (x1 / x0).ln())))
}
