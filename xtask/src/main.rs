//! Experiments, figures and benchmarks.

fn main() {}
