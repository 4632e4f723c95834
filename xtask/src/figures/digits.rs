//! Rows of grey images.

use super::{font, svg};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use limpid_models::Shape;

const LEFT: usize = 110;
const TOP: usize = 72;
/// The side of the square that each image is drawn in, and the distance between squares.
const SIDE: usize = 84;
const PITCH: usize = 90;

/// Each row is a name, and images of `shape` one after another.
pub(crate) fn digit_rows(
    title: &str,
    note: &str,
    shape: Shape,
    rows: &[(&str, &[f32])],
) -> Result<Vec<u8>> {
    let mut file = svg(
        (LEFT as u32 + 10 * PITCH as u32 + 14, (TOP + rows.len() * PITCH + 10) as u32),
        title,
        note,
        |canvas| {
            for (row, (name, _)) in rows.iter().enumerate() {
                canvas.draw_text(
                    name,
                    &font(17).into(),
                    (8, (row * PITCH + SIDE / 2 - 4) as i32),
                )?;
            }
            Ok(())
        },
    )?;
    // plotters would draw each pixel as a rectangle of its own, so the images go in as PNG.
    let mut images = String::new();
    for (row, (_, values)) in rows.iter().enumerate() {
        for (column, image) in values.chunks(shape.values()).enumerate() {
            let (x, y, data) = (
                LEFT + column * PITCH,
                TOP + row * PITCH,
                BASE64_STANDARD.encode(png(shape, image)?),
            );
            images += &format!(
                "<image x=\"{x}\" y=\"{y}\" width=\"{SIDE}\" height=\"{SIDE}\" style=\"image-rendering:pixelated\" href=\"data:image/png;base64,{data}\"/>\n"
            );
        }
    }
    let end = file.iter().rposition(|&byte| byte == b'<').unwrap_or(0);
    file.splice(end..end, images.into_bytes());
    Ok(file)
}

fn png(shape: Shape, values: &[f32]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let pixels: Vec<_> = values.iter().map(|value| (value * 255.0).round() as u8).collect();
    png::Encoder::new(&mut file, shape.width as u32, shape.height as u32)
        .write_header()?
        .write_image_data(&pixels)?;
    Ok(file)
}
