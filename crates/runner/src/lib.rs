//! The training loop: draw, corrupt, step, rescore, watch.
