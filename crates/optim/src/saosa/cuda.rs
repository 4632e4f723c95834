//! Both forms of SAOSA on a GPU.

use super::batched::{self, LayerState, SaosaState};
use super::published::Pass;
use super::{Published, PublishedState, Reading, Saosa};
use crate::error::not_negative;
use crate::{Error, GpuRule};
use limpid_kernels::cuda::{self, Orders, Rule, Sampled, Work};
use std::slice::from_mut;

impl GpuRule for Saosa {
    fn describe(&self, sampled: Sampled) -> Rule {
        Rule::Saosa(cuda::Saosa {
            most_promise: batched::MOST_PROMISE,
            most_shift: batched::MOST_SHIFT,
            sensitivity_floor: batched::SENSITIVITY_FLOOR,
            sampled,
        })
    }

    fn arrays(&mut self) -> Vec<&mut [f32]> {
        let SaosaState { loss, layers, .. } = &mut self.state;
        let mut lists: [Vec<&mut [f32]>; 6] = Default::default();
        for LayerState { rate, momentum, direction, sensitivity, inputs, inverse, .. } in layers {
            let arrays = [from_mut(rate), momentum, direction, sensitivity, inputs, inverse];
            lists.iter_mut().zip(arrays).for_each(|(list, array)| list.push(array));
        }
        [from_mut(loss)].into_iter().chain(lists.into_iter().flatten()).collect()
    }

    fn order(&mut self, factor: f32, sampled: Sampled) -> Result<(Orders, Work), Error> {
        not_negative("the rate's factor", factor)?;
        let (probe, step) = (self.wants_samples(), self.state.steps.saturating_add(1));
        let [input_share, sensitivity_share] =
            if probe { self.count_sample(std::iter::repeat(sampled.rows)) } else { [0.0; 2] };
        let on_host = batched::inversion_due(step);
        self.state.steps = step - u64::from(on_host);
        let orders = Orders {
            mixture: batched::mixture(step),
            rate: factor,
            loss_share: batched::loss_share(step),
            input_share,
            sensitivity_share,
            ..Orders::default()
        };
        Ok((orders, Work { probe, on_host }))
    }

    fn step_on_host(
        &mut self,
        parameters: &mut [f32],
        gradient: &[f32],
        loss: f32,
        factor: f32,
    ) -> Result<(), Error> {
        self.step(parameters, gradient, loss, factor)
    }
}

impl GpuRule for Published {
    fn describe(&self, _: Sampled) -> Rule {
        Rule::Published(cuda::Published {
            output_activation: self.network.output_activation,
            rho: self.config.rho,
            floor: self.config.floor,
            printed: self.config.reading == Reading::Printed,
        })
    }

    fn arrays(&mut self) -> Vec<&mut [f32]> {
        let PublishedState { output_c, hidden_c, output_rates, hidden_rates, previous } =
            &mut self.state;
        let Pass { x, h, slopes, d } = previous;
        vec![output_c, hidden_c, output_rates, hidden_rates, x, h, slopes, d]
    }

    fn order(&mut self, _: f32, _: Sampled) -> Result<(Orders, Work), Error> {
        Ok(Default::default())
    }

    /// No step is ever left to the host.
    fn step_on_host(&mut self, _: &mut [f32], _: &[f32], _: f32, _: f32) -> Result<(), Error> {
        Ok(())
    }
}
