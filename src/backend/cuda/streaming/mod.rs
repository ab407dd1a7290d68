//! Moves a call through the GPU in bounded pieces, where its kernels cannot reach the input or an output.

mod accumulate;
mod borders;
mod delivery;
mod host_input;
mod merge;
mod reports;
mod results;
mod totals;
mod upload;

pub use accumulate::accumulate;
pub use borders::gather_borders;
pub use delivery::{Routes, deliver_from_host};
pub use host_input::reduce_host_input;
pub use results::Results;
