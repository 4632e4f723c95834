//! Writes a PNG file: the chunks that were read, with new pixels in place of the old.

use super::key::ColourKey;
use super::{Form, chunks};
use crate::Problem;
use crate::image::Sink;
use crate::image::page::Page;
use crate::scalar::Endian;
use png::{BitDepth, ColorType, EncodingError, Writer, chunk};
use std::io::Write;

impl Form {
    pub(in crate::image) fn write(
        &self,
        pages: &[Page],
        out: &mut dyn Sink,
    ) -> Result<(), Problem> {
        self.encode(pages, out).map_err(|error| match error {
            EncodingError::IoError(error) => Problem::Io(error),
            error => Problem::Format(error.to_string()),
        })
    }

    fn encode(&self, pages: &[Page], out: &mut dyn Write) -> Result<(), EncodingError> {
        let mut writer = self.start(&pages[0], out)?;
        let mut frames = pages.iter().zip(&self.keys);
        // The chunks of an animation are numbered, and a frame may now take more or fewer.
        let mut numbers = 0_u32..;
        let mut numbered =
            |data: &[u8]| [&numbers.next().unwrap_or(0).to_be_bytes(), data].concat();
        for kept in &self.chunks {
            match kept.name {
                chunk::IDAT => {
                    let Some((page, key)) = frames.next() else { continue };
                    write_pixels(&mut writer, page, key.as_ref())?;
                }
                chunk::fdAT => {
                    let Some((page, key)) = frames.next() else { continue };
                    let mut still = Vec::new();
                    write_pixels(&mut self.start(page, &mut still)?, page, key.as_ref())?;
                    for data in chunks::pixel_data(&still) {
                        writer.write_chunk(chunk::fdAT, &numbered(data))?;
                    }
                }
                chunk::fcTL => {
                    writer.write_chunk(kept.name, &numbered(kept.data.get(4..).unwrap_or(&[])))?;
                }
                _ => writer.write_chunk(kept.name, &kept.data)?,
            }
        }
        writer.finish()
    }

    /// Writes the header for `page`.
    fn start<'a>(
        &self,
        page: &Page,
        out: &'a mut dyn Write,
    ) -> Result<Writer<&'a mut dyn Write>, EncodingError> {
        let layout = page.layout();
        let mut encoder =
            png::Encoder::new(out, layout.shape.width as u32, layout.shape.height as u32);
        encoder.set_depth(BitDepth::from_u8(layout.bits).unwrap_or(BitDepth::Eight));
        encoder.set_color(match layout.per_pixel() {
            _ if self.is_indexed => ColorType::Indexed,
            1 => ColorType::Grayscale,
            2 => ColorType::GrayscaleAlpha,
            3 => ColorType::Rgb,
            _ => ColorType::Rgba,
        });
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()
    }
}

/// A row at a time, so that the page is never copied.
fn write_pixels(
    writer: &mut Writer<&mut dyn Write>,
    page: &Page,
    key: Option<&ColourKey>,
) -> Result<(), EncodingError> {
    let layout = page.layout();
    let mut stream = writer.stream_writer_with_size(1 << 16)?;
    let (mut keyed, mut stored) = (Vec::new(), Vec::new());
    for (y, mut row) in page.bytes().chunks(layout.row_bytes()).enumerate() {
        if let Some(key) = key {
            row.clone_into(&mut keyed);
            key.restore(y, &mut keyed);
            row = &keyed;
        }
        stored.clear();
        layout.store(row, Endian::Big, &mut stored);
        stream.write_all(&stored)?;
    }
    stream.finish()
}
