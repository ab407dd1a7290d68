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

use arrayvec::ArrayVec;
use bytemuck::Pod;

use super::kernels::{self, Kernel};
pub use super::params::COUNTER_BYTES;
use super::params::{Redo, SlideParams};
use crate::problem::Problem;

/// The most scratch memory that a plan asks for.
pub const MAX_SCRATCH_BYTES: usize = 48 << 20;
/// The scratch memory that a stream keeps for reusable plans.
pub const SLOT_BYTES: usize = 128 << 10;
/// The limit on a grid's blocks, and on the teams of kernels that number them in 32 bits.
const MAX_BLOCKS: usize = i32::MAX as usize;
const WARP: usize = 32;
const PARAMS_WORDS: usize = size_of::<SlideParams>() / size_of::<u64>();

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
    pub params: ArrayVec<u64, PARAMS_WORDS>,
}

/// Launches to queue in order on one stream.
#[derive(Default)]
pub struct Plan {
    pub launches: Vec<Launch>,
    /// Device memory that the launches share, aligned to 256 bytes. It may hold anything at the start.
    pub scratch_bytes: usize,
    /// The scratch memory's first [`COUNTER_BYTES`] must be zero at the start, and the launches leave them zero. Up to
    /// [`SLOT_BYTES`], such memory usually costs no driver call.
    pub reusable: bool,
}

/// Every address in the problem is one that the device can use.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Plan {
    let problem = problem.normalised();
    rows::plan(&problem)
        .or_else(|| pool::plan(&problem, device))
        .or_else(|| patch::plan(&problem, device))
        .or_else(|| slide::plan(&problem, device))
        .or_else(|| tile::plan(&problem, device))
        .or_else(|| across::plan(&problem, device))
        .unwrap_or_else(|| along::plan(&problem, device))
}

/// Adds each result's elements to its `ExactSum` at the device address `sums`, and writes no values. The sums stand
/// in the order of the problem's results, first slot fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Plan {
    split::exact_launch(problem, job::job(problem), Redo::default(), Some(sums), device).into()
}

impl Launch {
    /// Without dynamic shared memory.
    fn new<P: Pod>(kernel: &'static Kernel, branch: &'static str, blocks: usize, threads: usize, params: &P) -> Self {
        const { assert!(size_of::<P>() <= size_of::<[u64; PARAMS_WORDS]>()) };
        let params = bytemuck::cast_slice(std::slice::from_ref(params)).try_into().expect("the parameters fit");
        let blocks = u32::try_from(blocks).expect("the grid fits");
        Self { kernel, branch, blocks, threads: threads as u32, shared_bytes: 0, params }
    }
}

impl From<Launch> for Plan {
    fn from(launch: Launch) -> Self {
        Self { launches: vec![launch], ..Self::default() }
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
