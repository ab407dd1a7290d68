//! Speaks to NVIDIA's driver: finds it, calls it, explains its failures, and enters its contexts.

mod api;
mod device;
mod failure;
mod lazy_handle;
mod loader;
mod session;

pub use api::*;
pub use device::{Device, MOST_DEVICES};
pub use lazy_handle::LazyHandle;
pub use loader::{initialise, is_absent, is_loaded, note_in_use};
pub use session::{Owner, Session, Site, StreamId, is_capturing};
