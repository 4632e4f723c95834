//! A trained denoiser, and its file.

use crate::scaling::fixed_range;
use crate::{Denoiser, Error, Scaling, Taming};
use limpid_data::Noise;
use limpid_data::image::{Page, Scale};
use limpid_models::{Loss, Network};
use limpid_runner::Generator;
use limpid_store::ModelFile;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The name of each network in a model file, and its channels.
const NETWORKS: [(&str, usize); 2] = [("grey", 1), ("colour", 3)];

/// A network for grey pictures, one for colour, or both, and how they scale their input.
///
/// Without one for colour, the grey network takes each channel alone. Without one for grey, the
/// colour network takes a lone channel as all three.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageModel {
    pub(crate) networks: Vec<Network>,
    pub(crate) scaling: Scaling,
    pub(crate) taming: Taming,
    /// What a lone channel's contrast is divided by for the colour network. In three equal channels
    /// its noise adds up, and would pass for detail. `None` if that network's noise is unknown.
    pub(crate) fading: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    scaling: Scaling,
    taming: Taming,
    #[serde(skip_serializing_if = "Option::is_none")]
    fading: Option<f64>,
}

impl ImageModel {
    /// The kind of its model file.
    pub const KIND: &str = "images";
    pub(crate) const FADINGS: RangeInclusive<f64> = 1.0..=3.0;

    /// Its network for pictures of 1 or 3 `channels`.
    pub fn network(&self, channels: usize) -> Option<&Network> {
        self.networks.iter().find(|network| channels_of(network) == channels)
    }

    /// How it scales a picture.
    pub fn scaling(&self) -> Scaling {
        self.scaling
    }

    /// What it does to the scaled values.
    pub fn taming(&self) -> Taming {
        self.taming
    }

    /// What applies it. Keep one for many images: it holds the working memory.
    pub fn denoiser(&self) -> Denoiser<'_> {
        Denoiser::new(self)
    }

    /// A copy of a clean `page` with `noise` on it as in training, to try the model on. It holds
    /// floats on the page's scale, so nothing is clipped.
    pub fn corrupt(&self, page: &Page, noise: Noise, seed: u64) -> Result<Page, Error> {
        noise.check()?;
        let own = page.value_range().map_or([0.0, 1.0], |range| [*range.start(), *range.end()]);
        let [low, high] = fixed_range(page, own).unwrap_or(match self.scaling {
            Scaling::KnownNoise { range, .. } | Scaling::Range { range, .. } => range,
            Scaling::MeasuredNoise { .. } => own,
        });
        let (shape, scale) = (page.shape(), Scale { offset: low, unit: high - low });
        let [mut clean, mut noisy] = [(); 2].map(|()| vec![0.0; shape.values()]);
        for (row, values) in clean.chunks_exact_mut(shape.width).enumerate() {
            page.read(row / shape.height, row % shape.height, 0, scale, values);
        }
        noise.apply(&mut Generator::seed_from_u64(seed), &clean, &mut noisy);
        noisy.iter_mut().for_each(|value| *value = (low + f64::from(*value) * scale.unit) as f32);
        Ok(Page::from_floats(shape, &noisy)?)
    }

    /// The model as a file, ready to save.
    pub fn to_file(&self) -> Result<ModelFile, Error> {
        let file = ModelFile::new(
            Self::KIND,
            &Description { scaling: self.scaling, taming: self.taming, fading: self.fading },
        )?;
        let networks =
            NETWORKS.iter().filter_map(|&(name, channels)| Some((name, self.network(channels)?)));
        Ok(networks.fold(file, |file, (name, network)| file.with_network(name, network.clone())))
    }

    /// The model in `file`.
    pub fn from_file(file: &ModelFile) -> Result<Self, Error> {
        let Description { scaling, taming, fading } = file.description(Self::KIND)?;
        let mut networks = Vec::new();
        for (name, channels) in NETWORKS {
            let Ok(network) = file.network(name) else { continue };
            let architecture = network.architecture();
            let denoises = architecture.input() == architecture.output()
                && architecture.loss() != Loss::Softmax;
            if !denoises || channels_of(network) != channels {
                return Err(Error::Damaged("a network does not turn images into images"));
            }
            networks.push(network.clone());
        }
        let fades = fading.is_none_or(|fading| Self::FADINGS.contains(&fading));
        if networks.is_empty() || !scaling.is_valid() || !taming.is_valid() || !fades {
            return Err(Error::Damaged("it has no network, or no valid scaling"));
        }
        Ok(Self { networks, scaling, taming, fading })
    }
}

/// A dense network reads one channel as a flat list.
pub(crate) fn channels_of(network: &Network) -> usize {
    let architecture = network.architecture();
    if architecture.reach().is_some() { architecture.input().channels } else { 1 }
}
