//! How the caller wants a call to run.

use std::num::NonZeroUsize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    pub asynchronous: bool,
    /// For accumulators.
    pub keeps_squares: bool,
    /// A `CUstream`; 0 is the legacy default stream.
    pub stream: usize,
    pub threads: Option<NonZeroUsize>,
}
