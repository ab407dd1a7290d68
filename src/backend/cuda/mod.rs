//! The GPU back end. Each of its modules imports only those above it in this list.
//!
//! | Module | Job |
//! |---|---|
//! | `params`, `kernels` | What the kernels take, and their code |
//! | `plan` | Chooses the launches for a problem, without a driver |
//! | `driver` | Finds the driver, and enters a context |
//! | `memory` | Identifies the caller's buffers, and provides the library's own |
//! | `launch` | Queues a plan |
//! | `streaming` | Moves what the kernels cannot reach through the GPU in pieces |
//! | `calls` | The entry points |

mod calls;
mod driver;
mod kernels;
mod launch;
mod memory;
mod params;
mod plan;
mod streaming;

pub use calls::{around_cpu, before_cpu, copy, device_alloc, device_count, device_free, run, warm_up};
pub use driver::{initialise, is_absent};
pub use memory::{Buffer, Buffers, Kind};
pub use streaming::accumulate;
