//! SAOSA on layers of your own, with no learning rate: `cargo run --release --example saosa_layers`.
//!
//! Beside the gradient it needs each layer's inputs, and how sharply the loss curves along each
//! neuron's sum. Here candle finds the gradient, and the curvature has a closed form.

use candle_core::{DType, Device, Tensor, Var};
use limpid_optim::saosa::{Sample, Saosa};
use limpid_optim::{Block, Decay, Schedule};

const STEPS: u64 = 500;
const HIDDEN: usize = 16;
/// A row for each input and one for the bias, and a column for each neuron.
const LAYERS: [Block; 2] =
    [Block { rows: 2, columns: HIDDEN }, Block { rows: HIDDEN + 1, columns: 1 }];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::Cpu;
    let x = Tensor::arange_step(-3.0_f32, 3.0, 0.05, &device)?.unsqueeze(1)?;
    let (y, ones) = (x.sin()?, Tensor::ones(x.shape(), DType::F32, &device)?);
    let flat = |tensor: &Tensor| tensor.flatten_all()?.to_vec1::<f32>();
    let mut parameters =
        flat(&Tensor::randn(0.0_f32, 0.5, LAYERS[0].values() + LAYERS[1].values(), &device)?)?;

    let mut saosa = Saosa::new(&LAYERS)?;
    let schedule = Schedule { warmup_steps: 0, decay: Decay::Linear };
    for step in 0..=STEPS {
        let all = Var::new(parameters.as_slice(), &device)?;
        let first = all.narrow(0, 0, LAYERS[0].values())?.reshape((2, HIDDEN))?;
        let second = all.narrow(0, LAYERS[0].values(), LAYERS[1].values())?.unsqueeze(1)?;
        let inputs = Tensor::cat(&[&x, &ones], 1)?;
        let hidden = inputs.matmul(&first)?.tanh()?;
        let codes = Tensor::cat(&[&hidden, &ones], 1)?;
        let loss = (codes.matmul(&second)? - &y)?.sqr()?.mean_all()?;

        if saosa.wants_samples() {
            // A squared error curves by twice the squared slope of the output along a sum.
            let slopes =
                (1.0 - hidden.sqr()?)?.broadcast_mul(&second.narrow(0, 0, HIDDEN)?.t()?)?;
            saosa.observe(&[
                Sample {
                    inputs: &flat(&inputs)?,
                    sensitivity: &flat(&(slopes.sqr()?.mean(0)? * 2.0)?)?,
                },
                Sample { inputs: &flat(&codes)?, sensitivity: &[2.0] },
            ])?;
        }
        let gradient = flat(loss.backward()?.get(&all).ok_or("no gradient")?)?;
        let loss = loss.to_scalar()?;
        saosa.step(
            &mut parameters,
            &gradient,
            loss,
            schedule.factor(step, step as f64 / STEPS as f64),
        )?;
        if step % 100 == 0 {
            println!("step {step:3}: loss {loss:.2e}");
        }
    }
    Ok(())
}
