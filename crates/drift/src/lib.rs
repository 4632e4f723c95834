//! Drift detectors for streams of numbers.
