//! Runs a problem on the host's cores.

mod memory;
mod pool;
mod scalar;

use std::num::NonZeroUsize;

pub use pool::parallel_for;

use crate::error::Result;
use crate::problem::Problem;

/// Returns the traversal's name, for the log.
///
/// # Safety
/// The problem's buffers are host memory, and nothing else writes them during the call.
pub unsafe fn run(problem: &Problem, _threads: Option<NonZeroUsize>) -> Result<&'static str> {
    // SAFETY: as for this function.
    unsafe { scalar::run(&problem.normalised()) };
    Ok("scalar")
}
