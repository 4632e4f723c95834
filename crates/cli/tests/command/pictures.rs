//! Image files for the tests.

use crate::support::Folder;
use limpid_data::Noise;
use limpid_data::image::{ImageFile, Scale};
use limpid_runner::Generator;
use rand::SeedableRng;

/// The flags of a network that learns in a moment.
pub(crate) const QUICK: &str = "--arch unet:8x1,8x1 --steps 80";

/// Waves from 0.2 to 0.8, with Gaussian noise.
pub(crate) fn waves(height: usize, width: usize, sigma: f32, seed: u64) -> Vec<f32> {
    let value = |at: usize| {
        0.5 + 0.3 * ((at % width) as f32 / 9.0).sin() * ((at / width) as f32 / 7.0).cos()
    };
    let clean: Vec<_> = (0..height * width).map(value).collect();
    let mut values = clean.clone();
    Noise::Clipped(sigma).apply(&mut Generator::seed_from_u64(seed), &clean, &mut values);
    values
}

/// A grey PNG whose samples run to `peak`: 8 bits up to 255, and 16 past it.
pub(crate) fn png(values: &[f32], width: usize, peak: u16) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, (values.len() / width) as u32);
    encoder.set_depth(if peak > 255 { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
    let sample = |value: &f32| ((value * f32::from(peak)).round() as u16).to_be_bytes();
    let samples: Vec<_> = values
        .iter()
        .flat_map(|value| sample(value).into_iter().skip(usize::from(peak <= 255)))
        .collect();
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
    bytes
}

impl Folder {
    /// Saves 8-bit waves of 64 x 64 pixels.
    pub(crate) fn waves(&self, name: &str, sigma: f32, seed: u64) {
        self.write(name, png(&waves(64, 64, sigma, seed), 64, 255));
    }

    /// The first channel of an image's first page.
    pub(crate) fn samples(&self, name: &str) -> Vec<f32> {
        let file = ImageFile::read(&self.path(name)).unwrap();
        let (page, scale) = (&file.pages()[0], Scale { offset: 0.0, unit: 1.0 });
        let mut values = vec![0.0; page.shape().height * page.shape().width];
        values
            .chunks_mut(page.shape().width)
            .enumerate()
            .for_each(|(y, row)| page.read(0, y, 0, scale, row));
        values
    }

    /// The sorted names in a folder, hidden ones too.
    pub(crate) fn names(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Trains the model `m` for `gaussian:0.1`.
    pub(crate) fn with_model() -> Self {
        let folder = Self::new();
        folder.waves("photos/a.png", 0.0, 0);
        folder.run(&format!("train photos --noise gaussian:0.1 --out m {QUICK}"));
        folder
    }
}
