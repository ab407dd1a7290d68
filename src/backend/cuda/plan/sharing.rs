//! Decides whether a bundle's members share a pass, and plans the passes of the kernels that take members.

use super::launch::{DeviceTraits, Plan};
use super::{contiguous, in_any_order, in_phases, interleaved, members, reducer, serial};
use crate::backend::cuda::catalog::{Kernel, Reducer, Traversal};
use crate::backend::cuda::tuning;
use crate::problem::{Axis, Bundle, Dtype, Op, Problem, Reduction};

/// The lead is normalised.
pub fn plan(bundle: Bundle, device: &DeviceTraits) -> Plan {
    if bundle.followers.is_empty() && bundle.lead.op.reduction() != Reduction::Moments {
        return in_any_order(bundle.lead, device);
    }
    match together(bundle, device) {
        Some(plan) => plan.with_members(&members::members(bundle)),
        None => Plan::in_turn(bundle.members().map(|member| plan(Bundle::single(&member.normalised()), device))),
    }
}

/// `None` where single passes are faster.
fn together(bundle: Bundle, device: &DeviceTraits) -> Option<Plan> {
    let lead = bundle.lead;
    let has = |test: fn(Op) -> bool| bundle.outputs().any(|output| test(output.op));
    if lead.op.reduction().selects() {
        let max = Problem { op: Op::Max, ..*lead };
        return beside_single(&max, &max, reducer::both(&max), device);
    }
    let moments = for_moments(bundle);
    if !has(|op| op.reduction() == Reduction::Moments) {
        return beside_single(lead, &moments, reducer::general(&moments), device);
    }
    if bundle.followers.is_empty() {
        let unread = if lead.reads_input() { None } else { serial::plan_without_reading(&moments) };
        return unread.or_else(|| Some(in_any_order(&moments, device)));
    }
    // Running sums take counted padding for zeros, and so cannot count the values beside it.
    let counts_padding = lead.axes.iter().any(|axis| axis.counted_before + axis.counted_after > 0);
    let miscounts = counts_padding && has(|op| op == Op::Count) && lead.axes.iter().any(Axis::overlaps);
    (!miscounts).then(|| in_phases(&moments, device))
}

/// Stands for all the members: its kernels know the divisor, and work in the arithmetic that the widest needs.
fn for_moments(bundle: Bundle) -> Problem {
    let needs_doubles = bundle.outputs().any(|output| output.dtype == Dtype::F64);
    let output_dtype = if needs_doubles { Dtype::F64 } else { bundle.lead.output_dtype };
    Problem { op: Op::Variance, output_dtype, ..*bundle.lead }
}

/// For ops whose single passes have lighter reducers. Those win where they have a traversal of their own for windows
/// that overlap, or for results so small that finishing them is most of the work.
fn beside_single(single: &Problem, shared: &Problem, reducer: Reducer, device: &DeviceTraits) -> Option<Plan> {
    let kernel = |traversal| Kernel::find(traversal, reducer);
    match in_any_order(single, device).launches.first()?.kernel.traversal() {
        Traversal::Contiguous => Some(contiguous::plan_with(shared, kernel(Traversal::Contiguous)?, device)),
        Traversal::Interleaved => interleaved::plan_with(shared, kernel(Traversal::Interleaved)?, device),
        _ => {
            let least = tuning::shared_result_bytes(single.op.reduction().selects());
            let pays = single.most_taps().saturating_mul(single.dtype.size()) >= least
                && serial::loads_words(single)
                && !single.axes.iter().any(Axis::overlaps);
            pays.then(|| serial::plan(shared, reducer, device))?
        }
    }
}
