//! Optimizers for candle models and plain slices: SAOSA, SOAP, Adam and their family.
