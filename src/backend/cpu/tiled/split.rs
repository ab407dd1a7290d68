//! Few results over many elements: each part of each tile gives partial results, which are then merged in pairs.

use std::array;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::plan::{Plan, Split};
use super::tiers::Tier;
use super::worker::{Worker, allowance};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Line, LineMut};
use crate::backend::cpu::memory::{Elements, HostProblem};
use crate::backend::cpu::reducers::Evidence;
use crate::backend::cpu::scalar;
use crate::backend::threads::{lock, share};
use crate::error::Result;
use crate::problem::{Bundle, Follower};

/// # Safety
/// The plan's problem with these followers is fit for [`HostProblem::new`] during the call.
pub unsafe fn run(plan: &Plan, followers: &[Follower], split: Split, threads: Option<NonZeroUsize>) -> Result<()> {
    let mut buffer = Buffer::default();
    for (tier, fallback) in [(Some(plan.tiers.first), plan.tiers.fallback), (plan.tiers.fallback, None)] {
        let Some(tier) = &tier else { break };
        // Part `p` of tile `t` has the partial number `p * tiles + t`, so that the numbers follow the memory.
        let partial_bytes = plan.tiles.shape.iter().product::<usize>() * tier.layout.state_bytes();
        let partials = buffer.items(split.parts * plan.tiles.count() * partial_bytes)?;
        let evidence = Mutex::new(Evidence::NONE);
        let waiting = Mutex::new(partials.chunks_exact_mut(partial_bytes).enumerate());
        share(split.parts * plan.tiles.count(), threads, &|tasks| {
            let (mut worker, mut seen) = (Worker::new(plan), Evidence::NONE);
            for (number, partial) in tasks.filter_map(|_| lock(&waiting).next()) {
                let (tile, part) = (plan.tiles.get(number % plan.tiles.count()), number / plan.tiles.count());
                let start =
                    |part: usize| (tile.axes[split.axis].len as u128 * part as u128 / split.parts as u128) as usize;
                let piece = tile.select_taps(split.axis, start(part)..start(part + 1));
                // SAFETY: the piece's elements are among the plan's, which nothing writes.
                let elements = unsafe { Elements::new(piece.data, piece.first_index, piece.dtype, &piece.axes) };
                let (states, evidence) = worker.states(tier, &piece, elements)?;
                LineMut::packed(partial, tier.layout).copy_from(states, piece.results());
                seen = seen.merge(evidence);
            }
            let mut evidence = lock(&evidence);
            *evidence = evidence.merge(seen);
            Ok(())
        })?;

        let evidence = lock(&evidence).deepened(split.parts.next_power_of_two().ilog2() as usize);
        let (mut worker, mut unsettled) = (Worker::new(plan), Vec::new());
        for number in 0..plan.tiles.count() {
            let (tile, partials) = (plan.tiles.get(number), &mut partials[number * partial_bytes..]);
            merge_parts(tier, partials, partial_bytes, plan.tiles.count(), split.parts, tile.results());
            let states = (Line::packed(&partials[..partial_bytes], tier.layout), evidence);
            // SAFETY: the tile's results are among the plan's, and no other thread is at work on them.
            let mut tile = unsafe { HostProblem::new(Bundle { lead: &tile, followers }) };
            let (positions, origin) = (worker.write(tier, &mut tile, states)?, plan.tiles.origin(number));
            unsettled.try_reserve(positions.len())?;
            unsettled.extend(positions.map(|at| array::from_fn(|axis| origin[axis] + at[axis])));
        }
        // The redo waits until all of it is known, so that none is wasted, and the threads can share it.
        let problem = &plan.tiles.problem;
        if scalar::redo_cost(problem, unsettled.len()) <= allowance(problem, fallback.is_some()) {
            // SAFETY: the caller promises this, and the tiles are done with.
            let mut problem = unsafe { HostProblem::new(Bundle { lead: problem, followers }) };
            return scalar::run_listed(&mut problem, &unsettled, threads);
        }
    }
    Ok(())
}

/// Merges every `spacing`th partial into the first, in a tree that is `ceil(log2(parts))` merges deep.
fn merge_parts(tier: &Tier, partials: &mut [u8], bytes: usize, spacing: usize, mut parts: usize, states: usize) {
    while parts > 1 {
        let kept = parts.div_ceil(2);
        let (front, back) = partials.split_at_mut(kept * spacing * bytes);
        for start in (0..parts - kept).map(|part| part * spacing * bytes) {
            let from = Line::packed(&back[start..][..bytes], tier.layout);
            tier.loops.merge_into(from, LineMut::packed(&mut front[start..][..bytes], tier.layout), states);
        }
        parts = kept;
    }
}
