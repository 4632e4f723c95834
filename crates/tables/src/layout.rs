//! Where each column stands among a network's inputs and outputs.

use crate::blueprint::Input;
use crate::grid::Grid;
use crate::schema::{Column, Encoding};
use limpid_models::MixedLoss;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Ramps are lower than the value, so that a network tries smooth answers first.
const RAMP_HEIGHT: f32 = 0.3;

/// How finely a network sees the columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Detail {
    /// The most outputs of one category. Its rarest levels share the last.
    pub slots: usize,
    /// Whether a number has an input that marks its gaps.
    pub flags: bool,
    /// For each column, the scaled values between which its ramps rise.
    pub knots: Vec<Vec<f32>>,
}

/// For each column of numbers, the ends of at most `bins` pieces that hold as many of `rows` each.
pub(crate) fn knots(columns: &[Column], grid: &Grid, rows: &[usize], bins: usize) -> Vec<Vec<f32>> {
    let knots = |(at, column): (usize, &Column)| {
        let (Encoding::Number(scale), 2..) = (&column.encoding, bins) else { return Vec::new() };
        let [low, high] = scale.limits();
        let cells = rows.iter().map(|&row| grid.row(row)[at].clamp(low, high));
        let mut sorted: Vec<_> = cells.filter(|cell| !cell.is_nan()).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let quantile = |bin| sorted.get(sorted.len().saturating_sub(1) * bin / bins).copied();
        let mut knots: Vec<_> = (0..=bins).filter_map(quantile).collect();
        knots.dedup_by(|next, last| *next - *last < 1e-6);
        // One ramp would only repeat the value.
        if knots.len() > 2 { knots } else { Vec::new() }
    };
    columns.iter().enumerate().map(knots).collect()
}

impl Detail {
    /// Whether a detail from a file can be used with `columns`.
    pub(crate) fn fits(&self, columns: &[Column]) -> bool {
        self.slots >= 2 && self.knots.len() == columns.len()
    }
}

/// One column's place.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    inputs: Range<usize>,
    pub outputs: Range<usize>,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// Its inputs are the value, the ramps, and a flag for a gap. A ramp is flat but for its piece of
    /// the range, which lets a small network draw sharp borders as trees do.
    Number { limits: [f32; 2], ramps: Vec<Ramp> },
    /// An input and an output for each slot. A gap has all its inputs at zero.
    Category { levels: usize },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ramp {
    middle: f32,
    slope: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub fields: Vec<Field>,
    pub inputs: usize,
    pub loss: MixedLoss,
}

impl Layout {
    pub(crate) fn new(columns: &[Column], detail: &Detail) -> Self {
        let numbers = columns.iter().filter(|column| column.is_number()).count();
        let (mut inputs, mut number, mut logit) = (0, 0, numbers);
        let mut categories = Vec::new();
        let take = |next: &mut usize, count: usize| {
            *next += count;
            *next - count..*next
        };
        let field = |(column, knots): (&Column, &Vec<f32>)| match &column.encoding {
            Encoding::Number(scale) => {
                let ramp = |ends: &[f32]| Ramp {
                    middle: ends[0].midpoint(ends[1]),
                    slope: 2.0 / (ends[1] - ends[0]).max(1e-6),
                };
                let ramps: Vec<_> = knots.windows(2).map(ramp).collect();
                Field {
                    inputs: take(&mut inputs, 1 + ramps.len() + usize::from(detail.flags)),
                    outputs: take(&mut number, 1),
                    form: Form::Number { limits: scale.limits(), ramps },
                }
            }
            Encoding::Category(levels) => {
                let slots = levels.len().min(detail.slots);
                categories.push(slots);
                Field {
                    inputs: take(&mut inputs, slots),
                    outputs: take(&mut logit, slots),
                    form: Form::Category { levels: levels.len() },
                }
            }
        };
        let fields = columns.iter().zip(&detail.knots).map(field).collect();
        Self { fields, inputs, loss: MixedLoss { numbers, categories } }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.loss.numbers + self.loss.categories.iter().sum::<usize>()
    }

    /// The outputs that know nothing of a row: each number's centre and each slot's share.
    pub(crate) fn priors(&self, columns: &[Column]) -> Vec<f32> {
        let mut priors = vec![0.0; self.outputs()];
        for (column, field) in columns.iter().zip(&self.fields) {
            let Encoding::Category(levels) = &column.encoding else { continue };
            for (level, share) in levels.shares().into_iter().enumerate() {
                priors[field.output(level)] += share;
            }
        }
        priors
    }

    /// What [`write_inputs`](Self::write_inputs) does for each input.
    pub(crate) fn blueprint(&self) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (column, field) in self.fields.iter().enumerate() {
            let line = |offset, slope, bounds| Input {
                column,
                offset,
                slope,
                bounds,
                cells: f32::MIN..f32::MAX,
                otherwise: 0.0,
            };
            match &field.form {
                Form::Number { limits, ramps } => {
                    inputs.push(line(0.0, 1.0, *limits));
                    inputs.extend(ramps.iter().map(|ramp| {
                        line(ramp.middle, ramp.slope * RAMP_HEIGHT, [-RAMP_HEIGHT, RAMP_HEIGHT])
                    }));
                    let flag = Input { otherwise: 1.0, ..line(0.0, 0.0, [0.0; 2]) };
                    inputs.resize(field.inputs.end, flag);
                }
                Form::Category { levels } => {
                    let ends = (1..field.inputs.len()).chain([*levels]);
                    inputs.extend(ends.enumerate().map(|(slot, end)| Input {
                        cells: slot as f32..end as f32,
                        ..line(0.0, 0.0, [1.0; 2])
                    }));
                }
            }
        }
        inputs
    }

    /// Writes a row's inputs. `cell` gives each column's, or NaN to hide it.
    pub(crate) fn write_inputs(
        &self,
        inputs: &mut [f32],
        mut cell: impl FnMut(usize, &Field) -> f32,
    ) {
        inputs.fill(0.0);
        for (at, field) in self.fields.iter().enumerate() {
            let (cell, inputs) = (cell(at, field), &mut inputs[field.inputs.clone()]);
            match &field.form {
                Form::Number { ramps, .. } if cell.is_nan() => {
                    inputs[1 + ramps.len()..].fill(1.0);
                }
                Form::Number { limits: [low, high], ramps } => {
                    inputs[0] = cell.clamp(*low, *high);
                    for (input, ramp) in inputs[1..].iter_mut().zip(ramps) {
                        *input = ((cell - ramp.middle) * ramp.slope).clamp(-1.0, 1.0) * RAMP_HEIGHT;
                    }
                }
                Form::Category { .. } => {
                    if let Some(slot) = field.slot(cell) {
                        inputs[slot] = 1.0;
                    }
                }
            }
        }
    }
}

impl Field {
    /// The slots that stand for one level each.
    pub(crate) fn own_slots(&self) -> usize {
        let shared = matches!(self.form, Form::Category { levels } if levels > self.outputs.len());
        self.outputs.len() - usize::from(shared)
    }

    /// The output of a category's level.
    pub(crate) fn output(&self, level: usize) -> usize {
        (self.outputs.start + level).min(self.outputs.end - 1)
    }

    /// The slot of a category's cell, unless that is a gap or a level that never occurred.
    pub(crate) fn slot(&self, cell: f32) -> Option<usize> {
        let Form::Category { levels } = self.form else { return None };
        (cell < levels as f32).then(|| (cell as usize).min(self.outputs.len() - 1))
    }

    /// Writes this column's part of a row's targets. A cell of NaN is not learnt from.
    pub(crate) fn write_target(&self, targets: &mut [f32], cell: f32) {
        let targets = &mut targets[self.outputs.clone()];
        match (&self.form, self.slot(cell)) {
            (Form::Number { limits: [low, high], .. }, _) => targets[0] = cell.clamp(*low, *high),
            (_, None) => targets.fill(f32::NAN),
            (_, Some(slot)) => {
                targets.fill(0.0);
                targets[slot] = 1.0;
            }
        }
    }
}
