//! Chooses the kernels for a problem. A pure function of the problem and the device, so it is tested without a GPU.

pub mod accumulate;
mod across;
mod along;
mod filter;
mod job;
mod patch;
mod pool;
mod reducer;
mod rows;
mod slide;
mod slide_shape;
mod slide_tables;
mod split;
mod tile;
mod tuning;

use std::fmt;

use bytemuck::Pod;

use super::kernels::{self, Kernel};
pub use super::params::COUNTER_BYTES;
use super::params::Redo;
use crate::error::{Result, ensure};
use crate::problem::Problem;

/// The most scratch memory that a plan asks for.
pub const MAX_SCRATCH_BYTES: usize = 48 << 20;
/// The scratch memory that a stream keeps from call to call.
pub const SLOT_BYTES: usize = 128 << 10;
/// The limit on a grid's blocks, and on the teams of kernels that number them in 32 bits.
const MAX_BLOCKS: usize = i32::MAX as usize;
const WARP: usize = 32;
const CACHE_LINE_BYTES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct DeviceTraits {
    pub multiprocessors: usize,
    /// The most shared memory that a block can have, after opting in.
    pub shared_bytes_per_block: usize,
}

/// One kernel launch. Its arguments are `params`, then the address of the plan's scratch memory.
pub struct Launch {
    pub kernel: &'static Kernel,
    /// Which entry of the plan chose it, for the log.
    pub branch: &'static str,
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
    /// How many of its first bytes must be zero at the start. If those are [`COUNTER_BYTES`], the launches leave them
    /// zero, and up to [`SLOT_BYTES`] of such memory usually cost no driver call.
    pub zeroed_bytes: usize,
    /// The host had no memory for one of the launches. Such a plan never leaves this module.
    is_incomplete: bool,
}

/// Every address in the problem is one that the device can use.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Result<Plan> {
    let problem = problem.normalised();
    rows::plan(&problem)
        .or_else(|| pool::plan(&problem, device))
        .or_else(|| patch::plan(&problem, device))
        .or_else(|| slide::plan(&problem, device))
        .or_else(|| tile::plan(&problem, device))
        .or_else(|| across::plan(&problem, device))
        .unwrap_or_else(|| along::plan(&problem, device))
        .checked()
}

/// Adds each result's elements to its `ExactSum` at the device address `sums`, and writes no values. The sums stand
/// in the order of the problem's results, first slot fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Result<Plan> {
    Plan::from(split::exact_launch(problem, job::job(problem), Redo::default(), Some(sums), device)).checked()
}

impl Launch {
    /// Without dynamic shared memory.
    fn new<P: Pod>(kernel: &'static Kernel, branch: &'static str, blocks: usize, threads: usize, params: &P) -> Self {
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
    fn push(&mut self, launch: Launch) {
        if launch.params.is_empty() || self.launches.try_reserve(1).is_err() {
            self.is_incomplete = true;
        } else {
            self.launches.push(launch);
        }
    }

    /// Takes the other's launches, but not its scratch memory.
    fn append(&mut self, other: Self) {
        self.is_incomplete |= other.is_incomplete;
        other.launches.into_iter().for_each(|launch| self.push(launch));
    }

    fn checked(self) -> Result<Self> {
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
            write!(f, "{separator}{}:{}", launch.kernel.name.to_string_lossy(), launch.branch)?;
        }
        Ok(())
    }
}

/// How many threads, a power of two up to `most`, share `work` so that none has more than `each`.
fn threads_for(work: usize, each: usize, most: usize) -> usize {
    work.div_ceil(each).min(most).next_power_of_two()
}
