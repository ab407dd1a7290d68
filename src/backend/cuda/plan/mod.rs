//! Chooses the kernels for a problem. A pure function of the problem and the device, so it is tested without a GPU.
//!
//! Each traversal has a module that says whether it applies, and plans its launches. They never call each other: which
//! is preferred, and which helps another, is decided here.

pub mod accumulate;
mod bands;
mod contiguous;
mod filter;
mod format;
mod interleaved;
mod job;
mod keys;
mod launch;
mod pooling;
mod reducer;
mod short_rows;
mod sliding;
mod split;
mod stencil;

pub use launch::{DeviceTraits, Plan};

pub use super::params::COUNTER_BYTES;
use super::params::Deferred;
use crate::error::Result;
use crate::problem::Problem;

/// Every address in the problem is one that the device can use.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Result<Plan> {
    let problem = &problem.normalised();
    short_rows::plan(problem)
        .or_else(|| stacked_windows(problem, device))
        .or_else(|| smallest_windows(problem, device))
        .or_else(|| overlapping_windows(problem, device))
        .or_else(|| pooling::line::plan(problem, device))
        .or_else(|| interleaved::plan(problem, device))
        .unwrap_or_else(|| contiguous::plan(problem, device))
        .checked()
}

/// Adds each result's elements to its `ExactSum` at the device address `sums`, and writes no values. The sums stand
/// in the order of the problem's results, first axis fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Result<Plan> {
    Plan::from(split::exact_launch(problem, job::job(problem), Deferred::default(), Some(sums), device)).checked()
}

fn stacked_windows(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    // Nothing beats a stencil that halves a whole vector at a time.
    if stencil::halves_in_vectors(problem) { None } else { pooling::stack::plan(problem, device) }
}

fn smallest_windows(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (mut plan, spoiled_edges) = stencil::plan(problem, device)?;
    for edges in &spoiled_edges {
        // Sums of nine elements are never split, so they need no scratch memory.
        plan.append(contiguous::plan(edges, device));
    }
    Some(plan)
}

fn overlapping_windows(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let sliding = sliding::Candidate::new(problem, device)?;
    let pooled = if sliding.beats_pooling { None } else { pooling::line::plan(problem, device) };
    pooled
        .or_else(|| filter::extremes(&sliding.problem, device).map(Plan::from))
        .or_else(|| sliding.plan(&|piece, flags_offset| filter::sums(piece, flags_offset, device)))
}

#[cfg(test)]
mod tests;
