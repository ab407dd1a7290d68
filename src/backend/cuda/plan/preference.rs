//! Which traversal is preferred for a problem, and which helps another.

use super::launch::{DeviceTraits, Plan};
use super::transpose::Transposition;
use super::{
    contiguous, filter, interleaved, pooling, reducer, reshape, serial, short_rows, sliding, sliding_sums, stencil,
};
use crate::backend::cuda::catalog::Traversal;
use crate::backend::cuda::tuning;
use crate::problem::{INNER, OUTER, Problem};

#[inline(never)]
pub fn in_any_order(problem: &Problem, device: &DeviceTraits) -> Plan {
    match Transposition::of(problem, device) {
        Some(transposition) => transposition.plan(problem, &|piece| in_phases(&piece.normalised(), device)),
        None => in_phases(problem, device),
    }
}

pub fn in_phases(problem: &Problem, device: &DeviceTraits) -> Plan {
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
