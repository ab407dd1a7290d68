//! The GPU back end. Each of its modules imports only those above it in this list.
//!
//! | Module | Job |
//! |---|---|
//! | `tuning` | Every number that was chosen for speed |
//! | `catalog`, `params`, `modules` | Which kernels there are, what they take, and their code |
//! | `plan` | Chooses the launches for a problem, without a driver |
//! | `driver` | Finds the driver, and enters a context |
//! | `memory` | Identifies the caller's buffers, and provides the library's own |
//! | `loading`, `launch` | Loads the kernels, and queues a plan |
//! | `streaming` | Moves what the kernels cannot reach through the GPU in pieces |
//! | `calls` | The entry points |

mod calls;
mod catalog;
mod driver;
mod launch;
mod loading;
mod memory;
mod modules;
mod numbering;
mod params;
mod plan;
mod streaming;
mod tuning;

pub use calls::{
    around_cpu, before_cpu, check_asynchronous, check_workspace, copy, device_alloc, device_count, device_free,
    rehearse, run, warm_up,
};
pub use driver::initialise;
pub use memory::{Buffer, Buffers, Kind};
pub use streaming::accumulate;
