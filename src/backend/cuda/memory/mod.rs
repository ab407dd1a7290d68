//! The caller's buffers as the driver sees them, and the library's own pinned and device memory.

mod buffers;
mod lease;
mod pointer;
mod ring;
mod scratch;
mod stream_scratch;

pub use buffers::{Buffer, Buffers, site_of};
pub use lease::{Lease, Side};
pub use pointer::Kind;
pub use ring::Ring;
pub use scratch::{Scratch, zero};
pub use stream_scratch::StreamScratch;
