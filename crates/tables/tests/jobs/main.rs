//! The four jobs and the saved model, on tables whose right answers are known.

mod classify;
mod encode;
mod impute;
mod model;
mod score;
mod support;
