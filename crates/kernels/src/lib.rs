//! SIMD loops for training small neural networks.
