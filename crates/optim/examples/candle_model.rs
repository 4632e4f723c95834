//! Trains an ordinary candle model with SOAP: `cargo run --release --example candle_model`.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Optimizer, VarBuilder, VarMap, linear, loss::mse};
use limpid_optim::{Config, Decay, Schedule, VarOptimizer};

const STEPS: u64 = 500;
const RATE: f32 = 0.03;

fn main() -> Result<()> {
    let vars = VarMap::new();
    let builder = VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu);
    let (hidden, output) =
        (linear(1, 32, builder.pp("hidden"))?, linear(32, 1, builder.pp("output"))?);
    let x = Tensor::arange_step(-3.0_f32, 3.0, 0.05, &Device::Cpu)?.unsqueeze(1)?;
    let y = x.sin()?;

    let mut optimizer = VarOptimizer::new(vars.all_vars(), Config::soap(RATE))?;
    let schedule = Schedule { warmup_steps: 20, decay: Decay::Linear };
    for step in 0..=STEPS {
        let loss = mse(&output.forward(&hidden.forward(&x)?.tanh()?)?, &y)?;
        optimizer
            .set_learning_rate((RATE * schedule.factor(step, step as f64 / STEPS as f64)).into());
        optimizer.backward_step(&loss)?;
        if step % 100 == 0 {
            println!("step {step:3}: loss {:.2e}", loss.to_scalar::<f32>()?);
        }
    }
    Ok(())
}
