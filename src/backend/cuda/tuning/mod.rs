//! Every number that was chosen for speed, with its reason. None of them changes a result.
//!
//! Those in `compiled` are built into the kernels, so a change there needs new PTX. Those in `planned` shape launches,
//! and those in `memory` buffers.

mod compiled;
mod memory;
mod planned;

pub use compiled::*;
pub use memory::*;
pub use planned::*;
