//! The defaults: which network, and for how long.

use super::corpus::Excerpt;
use super::patches::Framing;
use crate::rank::median;
use crate::{Corpus, Error, Lesson};
use limpid_data::{Noise, Shape};
use limpid_models::{Architecture, Level, Loss, Spec};
use limpid_runner::{Budget, Method, Recipe, Settings};
use std::time::Duration;

const PATCH_SIDE: usize = 48;
const CAUTIOUS_RATE: f32 = 0.006;
/// The pixels of a default batch, and the batches of a second on two cores. They serve only to
/// size the corpus and the network, so a rough figure will do.
const BATCH_PIXELS: usize = 12 * PATCH_SIDE * PATCH_SIDE;
const STEPS_PER_SECOND: f64 = 90.0;

/// What to train, and how. [`Corpus::plan`] gives the defaults; change what you like.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The network.
    pub spec: Spec,
    /// Its loss: squared, or for known noise and pairs cross-entropy.
    pub loss: Loss,
    /// The recipe, the budget and the seed.
    pub settings: Settings,
}

fn steps_within(budget: Budget) -> f64 {
    match budget {
        Budget::Steps(steps) => steps as f64,
        Budget::Time(time) => time.as_secs_f64() * STEPS_PER_SECOND,
    }
}

/// About how many pixels training sees.
pub(super) fn pixels_within(budget: Budget) -> usize {
    (steps_within(budget) * BATCH_PIXELS as f64) as usize
}

impl Plan {
    /// For a run that learns and then denoises so many `samples`: returns the passes that are worth
    /// their time, and takes that time and what is `spent` out of a budget of time.
    pub fn leave_time_to_apply(&mut self, samples: f64, spent: Duration) -> u8 {
        let seconds = steps_within(self.settings.budget) / STEPS_PER_SECOND;
        // A pass costs a third of what training does for each pixel, and the margins some more.
        let pass = 0.4 * samples / BATCH_PIXELS as f64 / STEPS_PER_SECOND;
        let passes = [4, 2]
            .into_iter()
            .find(|&passes| f64::from(passes) * pass < seconds / 8.0)
            .unwrap_or(1);
        if let Budget::Time(time) = &mut self.settings.budget {
            let applying = Duration::try_from_secs_f64(f64::from(passes) * pass).unwrap_or(*time);
            *time = time.saturating_sub(spent).saturating_sub(applying).max(*time / 2);
        }
        passes
    }
}

impl Corpus {
    /// The default plan for these images, with the network `spec` if one is given.
    pub fn plan(&self, spec: Option<Spec>) -> Result<Plan, Error> {
        let pixels: usize = self.excerpts.iter().map(|excerpt| excerpt.raster.values.len()).sum();
        let budget =
            self.budget.unwrap_or(Budget::Steps((pixels.isqrt() * 9 / 4).clamp(300, 3000) as u64));
        // A larger network pays once there is time to train it.
        let steps = steps_within(budget);
        let (level, batches) = match steps {
            ..2000.0 => (Level { width: 32, blocks: 1 }, 1),
            ..10_000.0 => (Level { width: 32, blocks: 2 }, 1),
            ..50_000.0 => (Level { width: 32, blocks: 3 }, 1),
            _ => (Level { width: 48, blocks: 3 }, 2),
        };
        let spec = spec.unwrap_or_else(|| Spec::UNet(vec![level; 3]));
        // The paper's loss goes with the paper's kinds of network.
        let plain = matches!(spec, Spec::UNet(_)) || self.lesson == Lesson::Alone;
        let loss = if plain { Loss::Squared } else { Loss::CrossEntropy };
        let excerpts: Vec<_> = self.excerpts.iter().collect();
        let (architecture, shape, _) = frame(&excerpts, &spec, loss)?;
        let mut recipe = Recipe::fast(&architecture);
        if let (Spec::UNet(_), Method::Gradient(config)) = (&spec, &mut recipe.method) {
            let patches = (BATCH_PIXELS / (shape.height * shape.width)).clamp(4, 128);
            recipe.batch = batches * patches.next_multiple_of(4);
            // The recipe suits a short run. A longer one wants smaller steps, and less decay in each.
            let brevity = (1000.0 * batches as f64 / steps).min(1.0) as f32;
            config.rate *= brevity.powf(0.25);
            config.weight_decay *= brevity.powf(0.4);
            // So do large inputs, which is what faint or unknown noise makes of a picture.
            if !matches!(
                self.lesson,
                Lesson::Noise(Noise::Gaussian(0.06..) | Noise::Clipped(0.06..))
            ) {
                config.rate = config.rate.min(CAUTIOUS_RATE);
            }
        }
        recipe.schedule.warmup_steps = recipe.schedule.warmup_steps.min(steps as u64 / 5);
        Ok(Plan { spec, loss, settings: Settings { recipe, budget, seed: 1 } })
    }
}

/// The network for `excerpts`, which have the same channels, and the patches that it learns from.
pub(super) fn frame(
    excerpts: &[&Excerpt],
    spec: &Spec,
    loss: Loss,
) -> Result<(Architecture, Shape, Framing), Error> {
    let first = excerpts.first().ok_or(Error::NothingToLearn)?.raster.shape;
    let alike = excerpts.iter().all(|excerpt| excerpt.picture.shape == first);
    if matches!(spec, Spec::Dense(widths) if widths.len() < 2) {
        return Err(Error::NotForDense);
    }
    let architecture = spec.architecture(first, loss)?;
    let Some(reach) = architecture.reach() else {
        let fits = alike
            && first.channels == 1
            && [architecture.input(), architecture.output()] == [Shape::flat(first.values()); 2];
        return if fits {
            Ok((architecture, first, Framing::Whole))
        } else {
            Err(Error::NotForDense)
        };
    };

    let (sides, framing) =
        if alike && excerpts.len() >= 1000 && first.height.max(first.width) <= PATCH_SIDE {
            ([first.height, first.width], Framing::Whole)
        } else {
            let shorter = excerpts
                .iter()
                .map(|excerpt| excerpt.raster.shape.height.min(excerpt.raster.shape.width) as f32);
            ([(median(shorter) as usize).clamp(16, PATCH_SIDE); 2], Framing::Loose)
        };
    let [height, width] = sides.map(|side| side.next_multiple_of(reach.period));
    Ok((architecture.resized(height, width)?, Shape { height, width, ..first }, framing))
}
