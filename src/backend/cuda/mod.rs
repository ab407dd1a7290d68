//! The GPU back end.

mod driver;
mod kernels;
mod params;
mod plan;
