//! A convolutional network's table of layers.

use super::{font, svg};
use anyhow::Result;
use limpid_models::{Architecture, Layer, Scale, Shape};
use plotters::prelude::*;

const ROW_HEIGHT: i32 = 28;

pub(crate) fn layer_table(title: &str, architecture: &Architecture) -> Result<Vec<u8>> {
    let mut rows = vec![["Layer", "Output", "Parameters"].map(String::from)];
    let mut add = |name: &str, shape: Shape, parameters: usize| {
        rows.push([name.into(), shape.to_string(), parameters.to_string()]);
    };
    add("Input", architecture.input(), 0);
    for (i, layer) in architecture.layers().iter().enumerate() {
        let Layer::Conv(conv) = layer else { continue };
        let (height, width) = conv.positions();
        if conv.scale == Scale::Up {
            add("Upsampling 2 x 2", Shape { height, width, ..conv.input }, 0);
        }
        let name = if i + 1 < architecture.layers().len() {
            "Convolution 3 x 3, ReLU"
        } else {
            "Convolution 3 x 3, sigmoid"
        };
        add(name, Shape { height, width, ..conv.output }, layer.parameter_count());
        if conv.scale == Scale::Down {
            add("Max pooling 2 x 2", conv.output, 0);
        }
    }
    rows.push(["Total".into(), String::new(), architecture.parameter_count().to_string()]);

    let note =
        "The paper's last layer is a transposed convolution, which at stride 1 is the same thing.";
    svg((640, 90 + ROW_HEIGHT as u32 * rows.len() as u32), title, note, |canvas| {
        for (y, row) in (0..).step_by(ROW_HEIGHT as usize).zip(&rows) {
            for (cell, x) in row.iter().zip([8, 290, 480]) {
                canvas.draw_text(cell, &font(17).into(), (x, y + 8))?;
            }
        }
        for row in [1, rows.len() as i32 - 1] {
            canvas
                .draw(&PathElement::new([(8, row * ROW_HEIGHT), (600, row * ROW_HEIGHT)], BLACK))?;
        }
        Ok(())
    })
}
