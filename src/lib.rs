//! Exact max, min, mean, variance and other statistics of a matrix, for C and C++ programs.
//!
//! The product is the C interface in [`ffi`]. Imports go one way: `ffi` → `backend` → `problem`, `exact`.

mod backend;
mod error;
mod exact;
pub mod ffi;
mod problem;
mod thread_word;
