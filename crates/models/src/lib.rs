//! Convolutional and dense auto-encoders, on candle and on a tuned CPU engine.
