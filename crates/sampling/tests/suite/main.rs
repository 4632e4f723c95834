//! Tests of the public interface, in one binary so that they link once.

mod pods;
mod support;
