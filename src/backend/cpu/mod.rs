//! Runs a problem on the host's cores: through the [`tiled`] traversal of the [`vector`] loops, unless it is tiny.

mod accumulate;
mod float_mode;
mod memory;
mod scalar;
#[cfg(test)]
mod tests;
mod tiled;
mod vector;

use std::num::NonZeroUsize;

pub use accumulate::accumulate;

use crate::error::Result;
use crate::problem::{INNER, OUTER, Problem};
use tiled::{Plan, Tuning};
use vector::{InstructionSet, Tiers};

/// Up to this cost on the scalar path, in elements, planning and allocating would take longer than the work.
const TINY: usize = 320;

/// Returns the traversal's name, for the log.
///
/// # Safety
/// The problem's buffers are host memory, and nothing else writes them during the call.
pub unsafe fn run(problem: &Problem, threads: Option<NonZeroUsize>) -> Result<&'static str> {
    let taps = problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size);
    let is_tiny = taps.saturating_add(scalar::RESULT_COST).saturating_mul(problem.results()) <= TINY;
    // SAFETY: as for this function.
    unsafe {
        if is_tiny || !problem.has_elements() || !tiled::can_run(problem) {
            scalar::run(problem);
            return Ok("scalar");
        }
        let problem = problem.normalised();
        let plan = Plan::new(problem, Tiers::new(&problem, InstructionSet::fastest()), &Tuning::DEFAULT);
        tiled::run(&plan, threads)?;
        Ok(plan.name())
    }
}
