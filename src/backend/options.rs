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
    pub workspace: Option<Workspace>,
    /// The call takes its course on the host, but queues nothing, waits for nothing, and touches no buffer.
    pub rehearses: bool,
}

/// GPU memory of the caller's, from which a call takes its scratch memory.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    pub address: usize,
    pub bytes: usize,
}

impl Workspace {
    /// As CUDA aligns its allocations.
    pub const ALIGNMENT: usize = 256;
}
