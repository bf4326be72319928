//! The parts that work on one user's memory: they write, recall, tidy, check and erase it.

pub mod consolidator;
pub mod eraser;
pub mod meaning;
pub mod reflection;
pub mod retrieval;
pub mod turns;
pub mod writer;
