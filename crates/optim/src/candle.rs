//! The family as a `candle_nn::Optimizer`.

use crate::{Block, Config, Error, Optimizer, State};
use candle_core::backprop::GradStore;
use candle_core::{DType, Result as TensorResult, Tensor, Var};

/// Any [`Config`] as a `candle_nn::Optimizer`, for variables of any float type on any device.
///
/// The step itself runs on the CPU, in `f32`. A variable is one block, with a row for each index of
/// its first axis. One that has no gradient in a step is left alone, state and all.
#[derive(Clone, Debug)]
pub struct VarOptimizer {
    vars: Vec<(Var, Optimizer)>,
    rate: f64,
    clip: Option<f32>,
}

impl VarOptimizer {
    /// What to save in order to go on later: a state for each variable, in the order given.
    ///
    /// `VarMap::all_vars` has no fixed order, so sort by name if the state is to outlive the process.
    pub fn state(&self) -> Vec<State> {
        self.vars.iter().map(|(_, optimizer)| optimizer.state().clone()).collect()
    }

    /// Goes on from the state of an optimizer with the same rule and variables.
    pub fn restore(&mut self, states: Vec<State>) -> Result<(), Error> {
        if states.len() != self.vars.len() {
            return Err(Error::OtherState);
        }
        let mut vars = self.vars.clone();
        vars.iter_mut()
            .zip(states)
            .try_for_each(|((_, optimizer), state)| optimizer.restore(state))?;
        self.vars = vars;
        Ok(())
    }
}

impl candle_nn::Optimizer for VarOptimizer {
    type Config = Config;

    fn new(vars: Vec<Var>, config: Config) -> TensorResult<Self> {
        config.check().map_err(candle_core::Error::wrap)?;
        // The rate and the clipping are shared by all the variables, so they are applied here.
        let own = Config { rate: 1.0, clip: None, ..config };
        let pair = |var: Var| {
            let rows = if var.rank() > 1 { var.dim(0)? } else { 1 };
            let optimizer =
                Optimizer::new(own, &[Block { rows, columns: var.elem_count() / rows }]);
            Ok((var, optimizer.map_err(candle_core::Error::wrap)?))
        };
        let trainable =
            vars.into_iter().filter(|var| var.dtype().is_float() && var.elem_count() > 0);
        Ok(Self {
            vars: trainable.map(pair).collect::<TensorResult<_>>()?,
            rate: config.rate.into(),
            clip: config.clip,
        })
    }

    fn step(&mut self, grads: &GradStore) -> TensorResult<()> {
        let gradient = |(var, _): &(Var, _)| grads.get(var).map(to_host).transpose();
        let mut gradients = self.vars.iter().map(gradient).collect::<TensorResult<Vec<_>>>()?;
        if let Some(most) = self.clip {
            let gain = crate::optimizer::clipping_gain(
                most,
                gradients.iter().flatten().map(Vec::as_slice),
            );
            gradients.iter_mut().flatten().flatten().for_each(|gradient| *gradient *= gain);
        }
        for ((var, optimizer), gradient) in self.vars.iter_mut().zip(gradients) {
            let Some(gradient) = gradient else { continue };
            let mut values = to_host(var)?;
            optimizer
                .step(&mut values, &gradient, self.rate as f32)
                .map_err(candle_core::Error::wrap)?;
            var.set(&Tensor::from_vec(values, var.shape(), var.device())?.to_dtype(var.dtype())?)?;
        }
        Ok(())
    }

    fn learning_rate(&self) -> f64 {
        self.rate
    }

    fn set_learning_rate(&mut self, rate: f64) {
        self.rate = rate;
    }
}

fn to_host(tensor: &Tensor) -> TensorResult<Vec<f32>> {
    tensor.detach().to_dtype(DType::F32)?.flatten_all()?.to_vec1()
}
