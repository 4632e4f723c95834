//! The pictures of a report.

use anyhow::Result;
use base64::Engine;
use limpid_data::Shape;
use limpid_data::image::{Page, Scale};

/// A picture is cropped to this side, never scaled down: that would hide the noise.
const SIDE: usize = 384;

/// The middle of a page as a viewer shows it, pixel after pixel.
pub(super) struct Crop {
    shape: Shape,
    whole: Shape,
    values: Vec<f64>,
}

/// Before, after and their difference, as PNG in base 64.
pub(super) struct Views {
    pub shape: Shape,
    pub whole: Shape,
    pub pngs: [String; 3],
    /// The values that black and white stand for in the first two.
    pub shown: [f64; 2],
    /// The difference that white stands for in the third.
    pub removed: f64,
}

impl Crop {
    pub(super) fn new(page: &Page) -> Self {
        let (page, range) = (page.displayed(), page.value_range().unwrap_or(0.0..=1.0));
        let whole = page.shape();
        let channels = if whole.channels == 3 { 3 } else { 1 };
        let shape =
            Shape { channels, height: whole.height.min(SIDE), width: whole.width.min(SIDE) };
        let span = range.end() - range.start();
        let scale =
            Scale { offset: *range.start(), unit: if span.is_normal() { span } else { 1.0 } };
        let (mut values, mut row) = (vec![0.0; shape.values()], vec![0.0; shape.width]);
        for (y, channel) in
            (0..shape.height).flat_map(|y| (0..channels).map(move |channel| (y, channel)))
        {
            page.read(
                channel,
                (whole.height - shape.height) / 2 + y,
                (whole.width - shape.width) / 2,
                scale,
                &mut row,
            );
            for (x, &value) in row.iter().enumerate() {
                values[(y * shape.width + x) * channels + channel] =
                    scale.offset + f64::from(value) * scale.unit;
            }
        }
        Self { shape, whole, values }
    }
}

impl Views {
    pub(super) fn new(before: &Crop, after: &Crop) -> Result<Self> {
        let differences: Vec<_> =
            before.values.iter().zip(&after.values).map(|(before, after)| before - after).collect();
        let shown = [0.002, 0.998].map(|share| quantile(after.values.iter().copied(), share));
        let removed = quantile(differences.iter().map(|value| value.abs()), 0.995);
        let png = |values: &[f64], [black, white]: [f64; 2]| -> Result<String> {
            let level = |value: &f64| {
                if white > black {
                    ((value - black) / (white - black) * 255.0).round() as u8
                } else {
                    128
                }
            };
            let mut bytes = Vec::new();
            let mut encoder = png::Encoder::new(
                &mut bytes,
                before.shape.width as u32,
                before.shape.height as u32,
            );
            encoder.set_color(if before.shape.channels == 3 {
                png::ColorType::Rgb
            } else {
                png::ColorType::Grayscale
            });
            encoder
                .write_header()?
                .write_image_data(&values.iter().map(level).collect::<Vec<_>>())?;
            Ok(base64::engine::general_purpose::STANDARD.encode(bytes))
        };
        let pngs = [
            png(&before.values, shown)?,
            png(&after.values, shown)?,
            png(&differences, [-removed, removed])?,
        ];
        Ok(Self { shape: before.shape, whole: before.whole, pngs, shown, removed })
    }
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    let at = (share * values.len() as f64) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(at, f64::total_cmp).1 }
}
