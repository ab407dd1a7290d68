//! Speaks to NVIDIA's driver: finds it, calls it, explains its failures, and enters its contexts.

mod api;
mod arena;
mod context;
mod device;
mod failure;
mod lazy_handle;
mod loader;
mod session;

pub use api::*;
pub use arena::Loan;
pub use context::{Owner, Site, wait_for_all};
pub use device::{Device, MOST_DEVICES};
pub use lazy_handle::LazyHandle;
pub use loader::{initialise, is_loaded, note_in_use};
pub use session::{Session, StreamId, is_capturing};
