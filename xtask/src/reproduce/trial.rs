//! One way of training, run for each seed, with its rate chosen on validation data if it has one.

use super::Lab;
use super::outcome::{Outcome, Point, Run};
use super::plan::Plan;
use super::progress::run_cost;
use anyhow::Result;
use limpid_models::{Architecture, Network};
use limpid_runner::{Budget, Error, Method, Recipe, Settings, Step, Task};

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
            let result = lab.plan.device().train(
                &mut network,
                &self.train,
                &settings,
                &mut lab.progress.follow(cost),
            );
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
            if step.ahead == 0
                && std::iter::from_fn(|| due.next_if(|&share| share <= step.spent)).count() > 0
            {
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
        let result = lab.plan.device().train(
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

pub(super) fn total_cost<'a>(trials: impl IntoIterator<Item = &'a Trial<'a>>, plan: &Plan) -> f64 {
    trials.into_iter().map(|trial| trial.cost(plan)).sum()
}

pub(super) fn run_all(trials: &[Trial], lab: &mut Lab, section: &str) -> Result<Vec<Outcome>> {
    trials.iter().map(|trial| trial.run(lab, section)).collect()
}
