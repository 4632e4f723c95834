//! One way of training, run for each seed, with its rate chosen on validation data if it has one.

use super::Lab;
use super::output::{mean, spread};
use super::plan::Plan;
use crate::figures::Line;
use anyhow::Result;
use limpid_models::{Architecture, Layer, Network};
use limpid_runner::{Budget, Error, Method, Recipe, Settings, Step, Task, Updates, train};
use serde::Serialize;

#[derive(Clone)]
pub(super) struct Trial<'a> {
    pub label: String,
    pub architecture: Architecture,
    pub train: Task<'a>,
    pub test: Task<'a>,
    pub recipe: Recipe,
    pub budget: Budget,
    pub seeds: u64,
    /// If given, the recipe's rate is only the middle of a grid, and this chooses from the grid.
    pub validation: Option<Task<'a>>,
}

#[derive(Clone, Serialize)]
pub(super) struct Outcome {
    pub label: String,
    /// Every setting, as Rust prints it.
    pub recipe: String,
    /// Each rate that was tried, with its validation loss. The chosen one is first.
    pub grid: Vec<(f32, f64)>,
    pub runs: Vec<Run>,
}

#[derive(Clone, Serialize)]
pub(super) struct Run {
    pub seed: u64,
    /// On the test set. Infinite, which JSON writes as null, if the run diverged.
    pub loss: f64,
    pub seconds: f64,
    pub resets: Vec<u64>,
    pub curve: Vec<Point>,
    #[serde(skip)]
    pub network: Network,
}

#[derive(Clone, Serialize)]
pub(super) struct Point {
    pub step: u64,
    pub examples: u64,
    pub seconds: f64,
    pub loss: f64,
    /// Different examples drawn so far.
    pub distinct: usize,
    /// SAOSA's rate and c for each layer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rates: Vec<[f32; 2]>,
}

impl Trial<'_> {
    pub(super) fn with(&self, label: &str, recipe: Recipe) -> Self {
        Self { label: label.into(), recipe, ..self.clone() }
    }

    pub(super) fn cost(&self, plan: &Plan) -> f64 {
        let tried = if self.validation.is_some() { 2 * grid_reach(plan) + 1 } else { 0 };
        run_cost(&self.architecture, &self.recipe, self.budget)
            * (f64::from(tried) + self.seeds as f64)
    }

    pub(super) fn run(&self, lab: &mut Lab, section: &str) -> Result<Outcome> {
        lab.progress.announce(&format!("{section}: {}", self.label));
        let grid = self
            .validation
            .map(|validation| self.search(lab, &validation))
            .transpose()?
            .unwrap_or_default();
        let recipe = grid.first().map_or(self.recipe, |&(rate, _)| self.at_rate(rate));
        let runs =
            (1..=self.seeds).map(|seed| self.run_seed(lab, recipe, seed)).collect::<Result<_>>()?;
        Ok(Outcome {
            label: self.label.clone(),
            recipe: format!("{recipe:?} {:?}", self.budget),
            grid,
            runs,
        })
    }

    fn at_rate(&self, rate: f32) -> Recipe {
        match self.recipe.method {
            Method::Gradient(config) => Recipe {
                method: Method::Gradient(limpid_optim::Config { rate, ..config }),
                ..self.recipe
            },
            _ => self.recipe,
        }
    }

    /// Tries a grid around the recipe's rate, and goes on past an edge for as long as that wins.
    fn search(&self, lab: &mut Lab, validation: &Task) -> Result<Vec<(f32, f64)>> {
        let Method::Gradient(config) = self.recipe.method else { return Ok(Vec::new()) };
        let (reach, per_decade) = (grid_reach(lab.plan), lab.plan.rates_per_decade);
        let rate = |place: i32| config.rate * 10_f32.powf(place as f32 / per_decade as f32);
        let cost = run_cost(&self.architecture, &self.recipe, self.budget);
        let (mut waiting, mut tried): (Vec<_>, Vec<(i32, f64)>) =
            ((-reach..=reach).collect(), Vec::new());
        while let Some(place) = waiting.pop() {
            // Seed 0 is none of the reported ones.
            let mut network = Network::new(self.architecture.clone(), 0);
            let settings =
                Settings { recipe: self.at_rate(rate(place)), budget: self.budget, seed: 0 };
            let result =
                train(&mut network, &self.train, &settings, &mut lab.progress.follow(cost));
            tried.push((place, final_loss(result, validation, &network)?));
            tried.sort_by(|a, b| a.1.total_cmp(&b.1));
            if waiting.is_empty() {
                let untried = |place: &i32| {
                    place.abs() <= 4 * per_decade && tried.iter().all(|other| other.0 != *place)
                };
                waiting.extend([tried[0].0 - 1, tried[0].0 + 1].into_iter().filter(untried));
                lab.progress.extend(cost * waiting.len() as f64);
            }
        }
        Ok(tried.into_iter().map(|(place, loss)| (rate(place), loss)).collect())
    }

    fn run_seed(&self, lab: &mut Lab, recipe: Recipe, seed: u64) -> Result<Run> {
        let mut network = Network::new(self.architecture.clone(), seed);
        let (mut curve, mut resets, mut seconds) = (Vec::new(), Vec::new(), 0.0);
        let (mut seen, points) = (vec![false; self.train.count()], lab.plan.points);
        // Evenly spaced on a logarithmic axis, from a hundredth of the budget on.
        let mut due = (0..points)
            .map(|i| 100_f64.powf(f64::from(i) / f64::from(points - 1) - 1.0))
            .peekable();
        let mut follow = lab.progress.follow(run_cost(&self.architecture, &recipe, self.budget));
        let mut observer = |step: &Step| {
            step.drawn.iter().for_each(|&index| seen[index] = true);
            resets.extend(step.reset.then_some(step.number));
            seconds = step.elapsed.as_secs_f64();
            if std::iter::from_fn(|| due.next_if(|&share| share <= step.spent)).count() > 0 {
                // A test set that does not fit fails below, with its error.
                curve.extend(
                    self.test.loss(step.network).ok().filter(|loss| loss.is_finite()).map(|loss| {
                        Point {
                            step: step.number,
                            examples: step.number * recipe.batch as u64,
                            seconds,
                            loss,
                            distinct: seen.iter().filter(|&&seen| seen).count(),
                            rates: step.rates().iter().map(|rate| [rate.rate, rate.c]).collect(),
                        }
                    }),
                );
            }
            follow(step)
        };
        let result = train(
            &mut network,
            &self.train,
            &Settings { recipe, budget: self.budget, seed },
            &mut observer,
        );
        Ok(Run {
            seed,
            loss: final_loss(result, &self.test, &network)?,
            seconds,
            resets,
            curve,
            network,
        })
    }
}

/// A gain counts if it is this share of the baseline's figure, and every seed shows one. One seed's
/// loss differs from another's by a few percent, so few seeds must show more.
pub(super) fn clear_gain(seeds: u64) -> f64 {
    if seeds < 3 { 0.05 } else { 0.01 }
}

/// Rates on each side of a grid's middle.
fn grid_reach(plan: &Plan) -> i32 {
    plan.rates_per_decade * 3 / 4
}

/// Diverging is a result here, not a failure.
pub(super) fn final_loss<T>(
    result: Result<T, Error>,
    task: &Task,
    network: &Network,
) -> Result<f64> {
    match result {
        Ok(_) => Ok(task.loss(network)?.min(f64::INFINITY)),
        Err(Error::Diverged { .. }) => Ok(f64::INFINITY),
        Err(error) => Err(error.into()),
    }
}

/// A run's rough seconds on two cores, for the progress bar alone.
pub(super) fn run_cost(architecture: &Architecture, recipe: &Recipe, budget: Budget) -> f64 {
    let steps = match budget {
        Budget::Steps(steps) => steps as f64,
        Budget::Time(time) => return time.as_secs_f64(),
    };
    let size = architecture.parameter_count() as f64;
    let (example, update) = match architecture.layers()[0] {
        Layer::Conv(conv) => (conv.input.values() as f64 * 2.3e-8, 6e-5),
        Layer::Dense { .. } => (size * 6e-11, size * 1e-9),
    };
    let updates = if recipe.updates == Updates::PerExample { recipe.batch as f64 } else { 1.0 };
    let effort = if recipe.method == Method::Saosa { 2.0 } else { 1.0 };
    steps * effort * (example * recipe.batch as f64 + update * updates)
}

pub(super) fn total_cost<'a>(trials: impl IntoIterator<Item = &'a Trial<'a>>, plan: &Plan) -> f64 {
    trials.into_iter().map(|trial| trial.cost(plan)).sum()
}

pub(super) fn run_all(trials: &[Trial], lab: &mut Lab, section: &str) -> Result<Vec<Outcome>> {
    trials.iter().map(|trial| trial.run(lab, section)).collect()
}

impl Outcome {
    pub(super) fn each(&self, value: impl Fn(&Run) -> f64) -> Vec<f64> {
        self.runs.iter().map(value).collect()
    }

    pub(super) fn mean_loss(&self) -> f64 {
        mean(&self.each(|run| run.loss))
    }

    /// The final test loss, for a table.
    pub(super) fn loss(&self) -> String {
        spread(&self.each(|run| run.loss), if self.mean_loss() < 0.05 { 5 } else { 4 })
    }

    /// The chosen rate, for a table.
    pub(super) fn rate(&self) -> String {
        let rounded =
            |&(rate, _): &(f32, f64)| format!("{rate:.1e}").parse().unwrap_or(rate).to_string();
        self.grid.first().map_or("none to choose".into(), rounded)
    }

    pub(super) fn line(&self, place: impl Fn(&Point) -> (f64, f64)) -> Line {
        Line {
            label: self.label.clone(),
            seeds: self.runs.iter().map(|run| run.curve.iter().map(&place).collect()).collect(),
            marks: Vec::new(),
        }
    }

    /// Whether `score` is clearly lower here than in `baseline`, and by what share.
    pub(super) fn gain_over(&self, baseline: &Self, score: impl Fn(&Run) -> f64) -> (bool, f64) {
        let (ours, theirs) = (self.each(&score), baseline.each(&score));
        let gain = 1.0 - mean(&ours) / mean(&theirs);
        (
            gain >= clear_gain(ours.len() as u64)
                && ours.iter().zip(&theirs).all(|(ours, theirs)| ours < theirs),
            gain,
        )
    }
}

impl Run {
    /// The mean height of the curve as it is drawn, which is low if the loss fell early.
    pub(super) fn curve_mean(&self) -> f64 {
        mean(&self.curve.iter().map(|point| point.loss.ln()).collect::<Vec<_>>()).exp()
    }
}
