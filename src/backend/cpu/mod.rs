//! Runs a problem on the host's cores. Each layer imports only those before it:
//!
//! 1. [`tuning`], [`isa`], [`float_mode`] and the work space: [`buffer`], [`line`] and [`state`];
//! 2. [`memory`], the views of the caller's buffers, and [`arithmetic`];
//! 3. [`divisors`] and the [`writer`];
//! 4. the [`reducers`];
//! 5. the traversals: [`scalar`], [`tiled`] and [`mod@accumulate`].

mod accumulate;
mod arithmetic;
mod buffer;
mod divisors;
mod float_mode;
mod isa;
mod line;
mod memory;
mod reducers;
mod scalar;
mod state;
#[cfg(test)]
mod tests;
mod tiled;
mod tuning;
mod writer;

use std::num::NonZeroUsize;

pub use accumulate::accumulate;

use crate::error::Result;
use crate::problem::Problem;
use isa::InstructionSet;
use memory::HostProblem;
use tuning::{MOST_SCALAR_COST, Tuning};

/// Returns the traversal's name, for the log.
///
/// # Safety
/// The problem's buffers are host memory. During the call nothing writes its input, and nothing else uses its results.
pub unsafe fn run(problem: &Problem, threads: Option<NonZeroUsize>) -> Result<&'static str> {
    // SAFETY: the caller makes the same promise.
    let mut problem = unsafe { HostProblem::new(problem) };
    if scalar::cost(&problem, problem.results()) > MOST_SCALAR_COST && tiled::can_run(&problem) {
        return tiled::run(&mut problem, InstructionSet::fastest(), &Tuning::DEFAULT, threads);
    }
    scalar::run(&mut problem, threads)?;
    Ok("scalar")
}
