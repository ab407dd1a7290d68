//! Decides which of a bundle's members share a pass. It must never cost more than their single passes.

use super::launch::{DeviceTraits, Plan};
use super::preference::{in_any_order, in_phases};
use super::transpose::Transposition;
use super::{contiguous, interleaved, members, reducer, serial};
use crate::backend::cuda::catalog::{Kernel, Reducer, Traversal};
use crate::backend::cuda::tuning;
use crate::problem::{Axis, Bundle, CHANNELS, Dtype, INNER, Op, OwnedBundle, Problem, Problems};

/// The lead is normalised.
pub fn plan(bundle: Bundle, device: &DeviceTraits) -> Plan {
    if bundle.followers.is_empty() {
        return single(bundle.lead, device);
    }
    // The `transpose` pass moves one output, so a shared pass would have to scatter its results.
    let shared = if Transposition::of(bundle.lead, device).is_some() { None } else { shared(bundle, device) };
    shared.unwrap_or_else(|| Plan::in_turn(bundle.members().map(|member| single(&member.normalised(), device))))
}

fn single(problem: &Problem, device: &DeviceTraits) -> Plan {
    if !reducer::needs_moments(problem) {
        return in_any_order(problem, device).with_sieve(problem);
    }
    let (bundle, moments) = (Bundle::single(problem), Problem { op: Op::Variance, ..*problem });
    let unread = if problem.reads_input() { None } else { serial::plan_without_reading(&moments) };
    unread.unwrap_or_else(|| in_any_order(&moments, device)).with_members(&members::members(bundle)).with_sieve(problem)
}

/// `None` where single passes are faster.
fn shared(bundle: Bundle, device: &DeviceTraits) -> Option<Plan> {
    let lead = bundle.lead;
    let plan = if lead.op.reduction().selects() {
        let max = Problem { op: Op::Max, ..*lead };
        beside_light_reducers(&max, &max, reducer::both(&max), device)?
    } else if !bundle.members().any(|member| reducer::needs_moments(&member)) {
        let moments = for_moments(bundle);
        beside_light_reducers(lead, &moments, reducer::general(&moments), device)?
    } else {
        let (apart, rest): (Problems, Problems) =
            bundle.members().partition(|member| stands_apart(member, lead, device));
        if !apart.is_empty() && !rest.is_empty() {
            let groups = [apart, rest].map(|group| OwnedBundle::new(&group));
            return Some(Plan::in_turn(
                groups
                    .iter()
                    .map(|group| group.bundle())
                    .map(|group| plan(group.over(&group.lead.normalised()), device)),
            ));
        }
        if bundle.members().any(|member| miscounts(&member, lead)) {
            return None;
        }
        in_phases(&for_moments(bundle), device)
    };
    Some(plan.with_members(&members::members(bundle)).with_sieve(lead))
}

/// Whether a member would cost the moments more than a pass of its own, which others of its kind may share.
fn stands_apart(member: &Problem, lead: &Problem, device: &DeviceTraits) -> bool {
    let has_light_traversal = || match first_traversal(&member.normalised(), device) {
        Some(Traversal::Filter) => member.output_dtype.size() == 1,
        traversal => traversal == Some(Traversal::Stencil),
    };
    let is_light_sum = !reducer::needs_moments(member)
        && (result_bytes(member) < tuning::SHARED_RESULT_BYTES && !slides(member) || has_light_traversal());
    // Running moments round such results one by one, and then all others too.
    let is_too_wide = slides(member) && member.output_dtype.size() == size_of::<u64>() && member.dtype != Dtype::F64;
    is_light_sum || is_too_wide || miscounts(member, lead)
}

/// Running sums take counted padding for zeros, and so cannot count the values beside it.
fn miscounts(member: &Problem, lead: &Problem) -> bool {
    member.op == Op::Count
        && lead.sieve.is_none()
        && slides(lead)
        && lead.axes.iter().any(|axis| axis.counted_before + axis.counted_after > 0)
}

/// Stands for all the members: its kernels know the divisor, and work in the arithmetic that the widest needs. Its
/// strides stay the lead's.
fn for_moments(bundle: Bundle) -> Problem {
    let needs_doubles = bundle.outputs().any(|output| output.dtype == Dtype::F64);
    let output_dtype = if needs_doubles { Dtype::F64 } else { bundle.lead.output_dtype };
    Problem { op: Op::Variance, output_dtype, ..*bundle.lead }
}

/// For ops whose single passes have lighter reducers. Those win where they have a traversal of their own for windows
/// that overlap, or for results so small that finishing them is most of the work.
fn beside_light_reducers(single: &Problem, shared: &Problem, reducer: Reducer, device: &DeviceTraits) -> Option<Plan> {
    let kernel = |traversal| Kernel::find(traversal, reducer);
    let in_runs = || Some(contiguous::plan_with(shared, kernel(Traversal::Contiguous)?, device));
    match first_traversal(single, device)? {
        Traversal::Contiguous => in_runs(),
        Traversal::Interleaved => interleaved::plan_with(shared, kernel(Traversal::Interleaved)?, device),
        _ => {
            let least =
                if single.op.reduction().selects() { tuning::SHARED_RESULT_BYTES } else { tuning::SHARED_SUM_BYTES };
            if result_bytes(single) < least || slides(single) {
                return None;
            }
            let (row, size) = (&single.axes[INNER], single.dtype.size());
            let has_runs = single.axes[CHANNELS].len == 1
                && (row.stride, row.dilation) == (size as isize, 1)
                && row.most_taps().saturating_mul(size) >= tuning::SHARED_RUN_BYTES;
            let by_threads = if serial::loads_words(single) { serial::plan(shared, reducer, device) } else { None };
            by_threads.or_else(|| if has_runs && single.op.reduction().selects() { in_runs() } else { None })
        }
    }
}

fn first_traversal(problem: &Problem, device: &DeviceTraits) -> Option<Traversal> {
    Some(in_any_order(problem, device).launches.first()?.kernel.traversal())
}

fn result_bytes(problem: &Problem) -> usize {
    problem.most_taps().saturating_mul(problem.dtype.size())
}

fn slides(problem: &Problem) -> bool {
    problem.axes.iter().any(Axis::overlaps)
}
