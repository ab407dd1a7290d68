//! What the rest of the library asks of the GPU back end. Each call enters a context, and leaves it before it returns.

mod allocation;
mod around_cpu;
mod devices;
mod reduce;

pub use allocation::{copy, device_alloc, device_free};
pub use around_cpu::{around_cpu, before_cpu};
pub use devices::{device_count, warm_up};
pub use reduce::{check_asynchronous, check_workspace, rehearse, run};
