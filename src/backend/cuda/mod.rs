//! The GPU back end.

mod kernels;
mod params;
mod plan;
