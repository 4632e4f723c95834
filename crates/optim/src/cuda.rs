//! Taking an optimizer's steps on a GPU.

use crate::error::not_negative;
use crate::{Basis, BlockState, Error, Moments, Optimizer, Scaling, soap};
use limpid_kernels::cuda::{Bases, Descent, Divide, Orders, Rule, Sampled, Work};

/// An optimizer whose steps `limpid_kernels::cuda` can take.
///
/// The host goes on counting the steps, and itself takes those that factorise a matrix. The other
/// values of its state are on the device, and are current here only after [`load`](Self::load).
pub trait GpuRule {
    /// What the device must know of it. A probe looks at `sampled` of each batch.
    fn describe(&self, sampled: Sampled) -> Rule;

    /// The values that the device keeps, in the order that the [`Rule`] states.
    fn arrays(&mut self) -> Vec<&mut [f32]>;

    /// Plans a step at `factor` times the full rate. It counts as taken, unless it is the host's.
    fn order(&mut self, factor: f32, sampled: Sampled) -> Result<(Orders, Work), Error>;

    /// Takes a step that [`order`](Self::order) left to the host.
    fn step_on_host(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        loss: f32,
        factor: f32,
    ) -> Result<(), Error>;

    /// The [`arrays`](Self::arrays), end to end.
    fn store(&mut self) -> Vec<f32> {
        self.arrays().iter().flat_map(|array| array.iter().copied()).collect()
    }

    /// The reverse of [`store`](Self::store), as far as `values` reach.
    fn load(&mut self, mut values: &[f32]) {
        for array in self.arrays() {
            let Some(own) = values.split_off(..array.len()) else { return };
            array.copy_from_slice(own);
        }
    }
}

impl GpuRule for Optimizer {
    fn describe(&self, _: Sampled) -> Rule {
        let (config, blocks) = (&self.config, &self.state.blocks);
        let sides = |block: &BlockState| [block.left.is_some(), block.right.is_some()];
        Rule::Descent(Descent {
            moments: Moments::new(config, 1).lens().map(|len| len > 0),
            divide: match config.scaling {
                Scaling::None => Divide::None,
                Scaling::Total => Divide::Total,
                Scaling::Recent(_) => Divide::Recent,
                Scaling::Mean(_) => Divide::Mean,
                Scaling::Peak(_) => Divide::Peak,
                Scaling::Ratio(_) => Divide::Ratio,
            },
            beta: config.scaling.beta(),
            epsilon: config.epsilon,
            clip: config.clip,
            bases: config.rotation.map(|rotation| Bases {
                beta: rotation.beta,
                present: blocks.iter().map(sides).collect(),
                longest_short: soap::LONGEST_SHORT,
            }),
        })
    }

    fn arrays(&mut self) -> Vec<&mut [f32]> {
        let mut lists: [Vec<&mut [f32]>; 4] = Default::default();
        for BlockState { moments: Moments { first, second, third }, left, right } in
            &mut self.state.blocks
        {
            lists
                .iter_mut()
                .zip([first, second, third])
                .for_each(|(list, moment)| list.push(moment));
            for Basis { moment, vectors } in left.iter_mut().chain(right) {
                lists[3].extend([&mut moment[..], vectors]);
            }
        }
        lists.into_iter().flatten().collect()
    }

    fn order(&mut self, factor: f32, _: Sampled) -> Result<(Orders, Work), Error> {
        not_negative("the rate's factor", factor)?;
        let step = self.state.steps.saturating_add(1);
        let on_host = self.config.rotation.is_some() && soap::refresh_due(step);
        self.state.steps = step - u64::from(on_host);
        let update = crate::elementwise::Update::new(&self.config, step, factor, 1.0);
        let orders = Orders {
            mixture: update.mixture(),
            unbias: update.unbias(),
            keep: update.keep,
            rate: update.rate,
            absorb_long: soap::absorb_due(step, usize::MAX),
            ..Orders::default()
        };
        Ok((orders, Work { probe: false, on_host }))
    }

    fn step_on_host(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        _: f32,
        factor: f32,
    ) -> Result<(), Error> {
        self.step(parameters, gradient, factor)
    }
}
