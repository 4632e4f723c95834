//! Training examples from files, and the noise that corrupts them.
