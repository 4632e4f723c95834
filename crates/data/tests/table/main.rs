//! Tables as people save them, whole and as streams.

mod arrays;
mod kinds;
mod mutations;
mod reading;
mod streams;
mod support;
mod writing;
