//! The C interface. It reads arguments and reports failures, and holds no logic of its own.
//!
//! The doc comments here become `matreduce.h`, so they speak to a C programmer, and `header.h` says once what every
//! pointer argument must satisfy.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod accumulators;
mod arguments;
mod calls;
mod device;
mod last_error;
mod panic_hook;
mod statistics;
mod status;
mod types;

pub use accumulators::*;
pub use calls::*;
pub use device::*;
pub use statistics::*;
pub use status::*;
pub use types::*;
