//! Image files, and the work on their pages.

use super::{Case, Sizes, time};
use anyhow::Result;
use limpid_data::image::{ImageFile, Page, Scale};
use limpid_data::{Noise, Shape};
use limpid_images::{Corpus, ImageModel, Lesson, Quality};
use limpid_runner::{Budget, Generator};
use npyz::WriterBuilder;
use rand::SeedableRng;
use std::io::{Cursor, Write};
use tempfile::NamedTempFile;
use tiff::encoder::{Compression, DeflateLevel, Predictor, TiffEncoder, colortype::Gray16};

const PIXELS: Sizes = Sizes("pixels", 1_000_000);
const SIGMA: f32 = 0.08;

/// Writes values from 0 to 1 as a file.
type Encoder = fn(Shape, &[f32], &mut Cursor<Vec<u8>>) -> Result<()>;

/// Each with its channels.
const FORMATS: [(&str, usize, Encoder); 7] = [
    ("PNG, colour", 3, png),
    ("JPEG, colour", 3, jpeg),
    ("TIFF, 16 bits", 1, |shape, values, out| tiff(shape, values, out, Compression::Uncompressed)),
    ("TIFF, deflate", 1, |shape, values, out| {
        tiff(shape, values, out, Compression::Deflate(DeflateLevel::Fast))
    }),
    ("TIFF, LZW", 1, |shape, values, out| tiff(shape, values, out, Compression::Lzw)),
    (".npy, floats", 1, npy),
    ("IDX", 1, idx),
];

pub(super) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (format, channels, encode) in FORMATS {
        let file = move |pixels| {
            let (shape, mut bytes) = (shape(channels, pixels), Cursor::default());
            encode(shape, &scene(shape, SIGMA), &mut bytes)?;
            let mut file = NamedTempFile::new()?;
            file.write_all(bytes.get_ref())?;
            anyhow::Ok(file)
        };
        cases.push(PIXELS.case(&format!("Read {format}"), move |pixels| {
            let file = file(pixels)?;
            time(|| ImageFile::read(file.path()))
        }));
        cases.push(PIXELS.case(&format!("Write {format}"), move |pixels| {
            let mut image = ImageFile::read(file(pixels)?.path())?;
            // A JPEG that has not changed is only copied.
            image.pages_mut()[0].write(0, 0, 0, Scale { offset: 0.0, unit: 1.0 }, &[0.0]);
            let mut out = Cursor::new(Vec::new());
            time(|| {
                out.set_position(0);
                image.write(&mut out)
            })
        }));
    }
    for (kind, channels) in [("grey", 1), ("colour", 3)] {
        cases.push(PIXELS.case(&format!("Measure noise, {kind}"), move |pixels| {
            let pages = [page(channels, pixels, SIGMA)?];
            time(|| Corpus::new(Lesson::Alone, 1, None).add(&pages))
        }));
        cases.push(PIXELS.case(&format!("Apply `unet`, {kind}"), move |pixels| {
            apply(&model("unet", channels)?, &[page(channels, pixels, SIGMA)?])
        }));
    }
    cases.extend([
        PIXELS.case("Apply `conv:16,8,8`, grey", |pixels| {
            apply(&model("conv:16,8,8", 1)?, &[page(1, pixels, SIGMA)?])
        }),
        Sizes("pages", 250).case("Apply `unet`, pages of 4,000 pixels", |pages| {
            apply(&model("unet", 1)?, &vec![page(1, 4000, SIGMA)?; pages])
        }),
        PIXELS.case("PSNR and SSIM", |pixels| {
            let (noisy, clean) = (page(1, pixels, SIGMA)?, page(1, pixels, 0.0)?);
            time(|| Quality::of(&noisy, &clean))
        }),
        PIXELS.case("Learn from noisy pixels, 50 steps", |pixels| {
            let pages = [page(1, pixels, SIGMA)?];
            time(|| learn(Lesson::Alone, "unet", &pages, 50))
        }),
    ]);
    cases
}

fn apply(model: &ImageModel, pages: &[Page]) -> Result<f64> {
    let denoiser = model.denoiser();
    time(|| denoiser.denoise(&mut pages.to_vec()))
}

fn model(spec: &str, channels: usize) -> Result<ImageModel> {
    learn(Lesson::Noise(Noise::Gaussian(SIGMA)), spec, &[page(channels, 10_000, 0.0)?], 2)
}

fn learn(lesson: Lesson, spec: &str, pages: &[Page], steps: u64) -> Result<ImageModel> {
    let mut corpus = Corpus::new(lesson, 1, Some(Budget::Steps(steps)));
    corpus.add(pages)?;
    let plan = corpus.plan(Some(spec.parse()?))?;
    Ok(corpus.prepare(plan)?.learn(&mut ())?.0)
}

/// About so many `pixels`, at 4 to 3.
fn shape(channels: usize, pixels: usize) -> Shape {
    let height = (pixels * 3 / 4).isqrt();
    Shape { channels, height, width: pixels / height }
}

/// Waves with noise of deviation `sigma`, channel after channel.
fn scene(shape: Shape, sigma: f32) -> Vec<f32> {
    let wave = |len: usize, period: f32| (0..len).map(move |at| (at as f32 / period).sin() / 2.0);
    let row: Vec<_> = wave(shape.width, 11.0).collect();
    let rows = wave(shape.channels * shape.height, 17.0);
    let clean: Vec<_> = rows.flat_map(|y| row.iter().map(move |x| 0.5 + x * y)).collect();
    let mut noisy = clean.clone();
    Noise::Clipped(sigma).apply(&mut Generator::seed_from_u64(0), &clean, &mut noisy);
    noisy
}

fn page(channels: usize, pixels: usize, sigma: f32) -> Result<Page> {
    let shape = shape(channels, pixels);
    Ok(Page::from_bytes(shape, &bytes(&scene(shape, sigma)))?)
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().map(|value| (255.0 * value) as u8).collect()
}

fn png(shape: Shape, values: &[f32], out: &mut Cursor<Vec<u8>>) -> Result<()> {
    let mut encoder = png::Encoder::new(out, shape.width as u32, shape.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    Ok(encoder.write_header()?.write_image_data(&bytes(values))?)
}

fn jpeg(shape: Shape, values: &[f32], out: &mut Cursor<Vec<u8>>) -> Result<()> {
    let (width, height) = (shape.width as u16, shape.height as u16);
    let encoder = jpeg_encoder::Encoder::new(out, 90);
    Ok(encoder.encode(&bytes(values), width, height, jpeg_encoder::ColorType::Rgb)?)
}

fn tiff(shape: Shape, values: &[f32], out: &mut Cursor<Vec<u8>>, how: Compression) -> Result<()> {
    let samples: Vec<_> = values.iter().map(|value| (4095.0 * value) as u16).collect();
    let predictor =
        if how == Compression::Uncompressed { Predictor::None } else { Predictor::Horizontal };
    let mut encoder = TiffEncoder::new(out)?.with_compression(how).with_predictor(predictor);
    Ok(encoder.write_image::<Gray16>(shape.width as u32, shape.height as u32, &samples)?)
}

fn npy(shape: Shape, values: &[f32], out: &mut Cursor<Vec<u8>>) -> Result<()> {
    let sides = [shape.height as u64, shape.width as u64];
    let options = npyz::WriteOptions::new().default_dtype().shape(&sides);
    let mut writer = options.writer(out).begin_nd()?;
    writer.extend(values.iter().copied())?;
    Ok(writer.finish()?)
}

fn idx(shape: Shape, values: &[f32], out: &mut Cursor<Vec<u8>>) -> Result<()> {
    let header = [0x803, 1, shape.height as u32, shape.width as u32].map(u32::to_be_bytes);
    Ok(out.write_all(&[header.as_flattened(), &bytes(values)].concat())?)
}
