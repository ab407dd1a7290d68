//! Chooses where a problem runs, and runs it there. `tests/layers.rs` holds the order in which modules may import.

pub mod accumulators;
mod choice;
mod cpu;
mod cuda;
mod environment;
mod float_mode;
mod isa;
mod log;
mod options;
mod reduce;
mod rollback;
mod sieve;
mod staging;
mod statistics;
mod threads;
mod workspace;

pub use choice::check_on_host;
pub use cuda::{copy, device_alloc, device_count, device_free, warm_up};
pub use options::{Backend, Options, Workspace};
pub use reduce::run;
pub use statistics::{prepare, run_several};
