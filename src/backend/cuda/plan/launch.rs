//! What a plan is made of.

use std::collections::TryReserveError;
use std::fmt;

use bytemuck::Pod;

use crate::backend::cuda::catalog::{Branch, Kernel};
use crate::error::{Result, ensure};

/// The most scratch memory that a plan asks for.
pub const MAX_SCRATCH_BYTES: usize = 48 << 20;
/// The limit on a grid's blocks, and on the teams of kernels that number them in 32 bits.
pub const MAX_BLOCKS: usize = i32::MAX as usize;
pub const WARP: usize = 32;
pub const CACHE_LINE_BYTES: usize = 128;
/// Memory moves in sectors of this size.
pub const SECTOR_BYTES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct DeviceTraits {
    pub multiprocessors: usize,
    /// The most shared memory that a block can have, after opting in.
    pub shared_bytes_per_block: usize,
}

/// One kernel launch. Its arguments are `params`, then the address of the plan's scratch memory.
pub struct Launch {
    pub kernel: Kernel,
    pub branch: Branch,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// On the heap, since a launch is moved several times, and a small call would notice copies of this size. Empty
    /// where the host had no memory for them.
    pub params: Vec<u64>,
}

/// Launches to queue in order on one stream.
#[derive(Default)]
pub struct Plan {
    pub launches: Vec<Launch>,
    /// Device memory that the launches share, aligned to 256 bytes.
    pub scratch_bytes: usize,
    /// How many of its first bytes must be zero at the start. If those are `COUNTER_BYTES`, the launches leave them
    /// zero, and up to `STREAM_SCRATCH_BYTES` of such memory usually cost no driver call.
    pub zeroed_bytes: usize,
    /// The host had no memory for one of the launches. Such a plan never leaves this folder.
    pub(super) is_incomplete: bool,
}

impl Launch {
    /// Without dynamic shared memory.
    pub(super) fn new<P: Pod>(kernel: Kernel, branch: Branch, blocks: usize, threads: usize, params: &P) -> Self {
        debug_assert!(kernel.has(branch) && threads <= kernel.bounds().most_threads, "{kernel}:{branch} of {threads}");
        let words = bytemuck::cast_slice(std::slice::from_ref(params));
        let mut params = Vec::new();
        if params.try_reserve_exact(words.len()).is_ok() {
            params.extend_from_slice(words);
        }
        let blocks = u32::try_from(blocks).expect("the grid fits");
        Self { kernel, branch, blocks, threads: threads as u32, shared_bytes: 0, params }
    }
}

impl Plan {
    pub(super) fn push(&mut self, launch: Launch) {
        if launch.params.is_empty() || self.make_room().is_err() {
            self.is_incomplete = true;
        } else {
            self.launches.push(launch);
        }
    }

    /// Most plans have one launch, so the first gets no room to spare.
    fn make_room(&mut self) -> Result<(), TryReserveError> {
        if self.launches.is_empty() { self.launches.try_reserve_exact(1) } else { self.launches.try_reserve(1) }
    }

    /// Takes the other's launches, but not its scratch memory.
    pub(super) fn append(&mut self, other: Self) {
        self.is_incomplete |= other.is_incomplete;
        other.launches.into_iter().for_each(|launch| self.push(launch));
    }

    pub(super) fn checked(self) -> Result<Self> {
        ensure!(!self.is_incomplete, OutOfMemory, "the host has no memory left to plan the GPU's work");
        Ok(self)
    }
}

impl From<Launch> for Plan {
    fn from(launch: Launch) -> Self {
        let mut plan = Self::default();
        plan.push(launch);
        plan
    }
}

/// `kernel:branch+kernel:branch`
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (i, launch) in self.launches.iter().enumerate() {
            let separator = if i == 0 { "" } else { "+" };
            write!(f, "{separator}{}:{}", launch.kernel, launch.branch)?;
        }
        Ok(())
    }
}

/// Whether all these addresses and strides are multiples of `bytes`.
pub fn are_aligned<const N: usize>(offsets: [isize; N], bytes: usize) -> bool {
    offsets.iter().all(|offset| offset % bytes as isize == 0)
}

/// How many threads, a power of two up to `most`, share `work` so that none has more than `each`.
pub fn threads_for(work: usize, each: usize, most: usize) -> usize {
    work.div_ceil(each).min(most).next_power_of_two()
}
