//! Chooses the kernels for a problem. A pure function of the problem and the device, so it is tested without a GPU.

use std::fmt;

use arrayvec::ArrayVec;

use super::kernels::Kernel;
use crate::problem::Problem;

/// The most scratch memory that a plan asks for.
pub const MAX_SCRATCH_BYTES: usize = 48 << 20;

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
    pub params: ArrayVec<u64, 128>,
}

/// Launches to queue in order on one stream.
pub struct Plan {
    pub launches: ArrayVec<Launch, 3>,
    /// Device memory that the launches share, aligned to 256 bytes. It may hold anything at the start.
    pub scratch_bytes: usize,
}

/// Every address in the problem is one that the device can use.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Plan {
    Plan { launches: ArrayVec::new(), scratch_bytes: 0 }
}

/// Adds each result's elements to its `ExactSum` at the device address `sums`, and writes no values. The sums stand
/// in the order of the problem's results, first slot fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Plan {
    Plan { launches: ArrayVec::new(), scratch_bytes: 0 }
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
