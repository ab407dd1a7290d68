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
mod members;
mod pooling;
mod reducer;
mod reshape;
mod serial;
mod sharing;
mod short_rows;
mod sliding;
mod sliding_sums;
mod split;
mod stencil;
mod transpose;

pub use launch::{DeviceTraits, MOST_PARAM_WORDS, Plan};

use bytemuck::Zeroable;

use super::catalog::Traversal;
pub use super::params::COUNTER_BYTES;
use super::params::{Deferred, Members};
use super::tuning;
use crate::backend::float_mode::DefaultFloatMode;
use crate::error::Result;
use crate::problem::{Bundle, INNER, OUTER, Problem};
use transpose::Transposition;

/// Every address in the problem is one that the device can use.
pub fn plan(bundle: Bundle, device: &DeviceTraits) -> Result<Plan> {
    // Costs are estimated in floats.
    let _mode = DefaultFloatMode::enter();
    sharing::plan(bundle.over(&bundle.lead.normalised()), device).checked()
}

#[inline(never)]
fn in_any_order(problem: &Problem, device: &DeviceTraits) -> Plan {
    match Transposition::of(problem, device) {
        Some(transposition) => transposition.plan(problem, &|piece| in_phases(&piece.normalised(), device)),
        None => in_phases(problem, device),
    }
}

fn in_phases(problem: &Problem, device: &DeviceTraits) -> Plan {
    // The inner phases can join the channels, which the outer ones would take away.
    let Some(axis_index) = reshape::axis_with_phases(problem, [INNER, OUTER], device) else {
        return in_segments(problem, device).unwrap_or_else(|| as_it_lies(problem, device));
    };
    dilated_filter(problem, device)
        .unwrap_or_else(|| Plan::in_turn(problem.phases(axis_index).map(|part| in_phases(&part.normalised(), device))))
}

/// `filter` takes a dilation along the rows as it is.
fn dilated_filter(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    if reshape::axis_with_phases(problem, [OUTER], device).is_none() {
        return filter::plan(problem, device).map(Plan::from);
    }
    problem.phases(OUTER).try_fold(Plan::default(), |mut plan, part| {
        plan.push(filter::plan(&part.normalised(), device)?);
        Some(plan)
    })
}

fn in_segments(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (middle, ends) = reshape::segments(problem)?;
    let mut plan = (filter::plan(&middle, device).map(Plan::from))
        .or_else(|| overlapping_extremes(&middle, device))
        // `sliding_sums` walks along a line as it is.
        .or_else(|| if problem.axes[OUTER].is_kept() { None } else { overlapping_sums(&middle, device) })?;
    ends.for_each(|end| plan.append(as_it_lies(&end.normalised(), device)));
    Some(plan)
}

fn as_it_lies(problem: &Problem, device: &DeviceTraits) -> Plan {
    // Nothing beats a stencil that halves a whole vector at a time.
    let may_gather = !stencil::halves_in_vectors(problem);
    (may_gather.then(|| short_rows::plan(problem).or_else(|| pooling::stack::plan(problem, device))).flatten())
        .or_else(|| smallest_windows(problem, device))
        .or_else(|| filter::plan(problem, device).map(Plan::from))
        .or_else(|| overlapping_extremes(problem, device))
        .or_else(|| overlapping_sums(problem, device))
        .or_else(|| pooling::line::plan(problem, device))
        .or_else(|| serial::plan(problem, reducer::general(problem), device))
        .or_else(|| interleaved::plan(problem, device))
        .unwrap_or_else(|| contiguous::plan(problem, device))
}

/// Adds each result's elements to its `ExactSum` or `ExactMoments` at the device address `sums`, and writes no
/// values. Those stand in the order of the problem's results, first axis fastest. Both axes that reduce are whole or kept.
pub fn plan_exact_sums(problem: &Problem, sums: usize, device: &DeviceTraits) -> Result<Plan> {
    let launch = split::exact_launch(problem, job::job(problem), Deferred::default(), Some(sums), device);
    Plan::from(launch).with_members(&Members::zeroed()).checked()
}

fn smallest_windows(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (mut plan, spoiled_edges) = stencil::plan(problem, device)?;
    for edges in &spoiled_edges {
        plan.append(contiguous::plan(edges, device));
    }
    Some(plan)
}

fn overlapping_extremes(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let sliding = sliding::Candidate::new(problem, device)?;
    let pooled = if sliding.beats_pooling { None } else { pooling::line::plan(problem, device) };
    pooled.or_else(|| sliding.plan())
}

fn overlapping_sums(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let running = sliding_sums::Candidate::new(problem, device)?;
    let [_, columns, rows, _] = problem.axes;
    let (width, height, results) = (columns.most_taps(), rows.most_taps(), problem.results() as f64);
    let pooling_steps = height * columns.step.min(width) + width + tuning::POOLING_RESULT_COST;
    let state_bytes = reducer::kernel(Traversal::Pooling, problem).map_or(0, |kernel| kernel.state().bytes);
    let pools = results * pooling_steps as f64 * tuning::pooling_step_cost(state_bytes) < running.work;
    // Another kernel may redo each sum from its elements. So it gets only windows that hardly overlap, or that cost
    // less than running sums even so.
    let taps = results * problem.most_taps() as f64;
    let overlap = taps / problem.axes.iter().map(|axis| axis.len as f64).product::<f64>();
    let reads = taps * tuning::SLIDING_SUM_TAP_COST + results * tuning::SLIDING_SUM_RESULT_COST < running.work;
    let pooled = if pools && overlap <= tuning::MOST_REREADS { pooling::line::plan(problem, device) } else { None };
    pooled.or_else(|| (!reads).then(|| running.launch().into()))
}

#[cfg(test)]
mod tests;
