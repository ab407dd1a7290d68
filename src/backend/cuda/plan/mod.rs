//! Chooses the kernels for a problem. A pure function of the problem and the device, so it is tested without a GPU.
//!
//! Each traversal has a module that says whether it applies, and plans its launches. They never call each other: which
//! is preferred, and which helps another, is decided in [`preference`].

pub mod accumulate;
mod bands;
mod contiguous;
mod filter;
mod format;
pub mod gather;
mod interleaved;
mod job;
mod keys;
mod launch;
mod members;
mod pooling;
mod preference;
mod reducer;
mod reshape;
mod serial;
mod sharing;
mod short_rows;
mod sieve;
mod sliding;
mod sliding_sums;
mod split;
mod stencil;
mod transpose;

pub use launch::{DeviceTraits, MOST_PARAM_WORDS, Plan};

use bytemuck::Zeroable;

pub use super::params::COUNTER_BYTES;
use super::params::{Deferred, Members};
use crate::backend::float_mode::DefaultFloatMode;
use crate::error::Result;
use crate::problem::{Bundle, Problem};

/// Every address in the problem is one that the device can use.
pub fn plan(bundle: Bundle, device: &DeviceTraits) -> Result<Plan> {
    // Costs are estimated in floats.
    let _mode = DefaultFloatMode::enter();
    sharing::plan(bundle.over(&bundle.lead.normalised()), device).checked()
}

/// Adds each result's elements to its `ExactSum` or `ExactMoments` at the device address `sums`, and writes no values.
/// Those stand in the order of the problem's results, first axis fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Result<Plan> {
    let launch = split::exact_launch(problem, job::job(problem), Deferred::default(), Some(sums), device);
    Plan::from(launch).with_members(&Members::zeroed()).with_sieve(problem).checked()
}

#[cfg(test)]
mod tests;
