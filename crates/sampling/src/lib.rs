//! Weighted sampling with weights that change.
