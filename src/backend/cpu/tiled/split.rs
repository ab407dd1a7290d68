//! Few results over many elements: each part of each tile gives partial results, which are then merged in pairs.

use std::array;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Mutex;

use super::plan::{Plan, Split};
use super::tiers::Tier;
use super::worker::{Worker, allowance};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::census::{Census, Integers};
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
        let (sections, partial_bytes) = sections(plan, tier);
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
                let elements = unsafe { Elements::of(Bundle { lead: &piece, followers }) };
                let (states, evidence) = worker.states(tier, &piece, elements)?;
                for (section, states) in sections.iter().zip(states) {
                    let Some(Section { tier, bytes }) = section else { continue };
                    match states {
                        Some(states) => {
                            LineMut::packed(&mut partial[bytes.clone()], tier.layout).copy_from(states, piece.results())
                        }
                        // Each extreme of this part is above the filler, so each result has a value, and its index
                        // is right. The greatest state says just that.
                        None => partial[bytes.clone()].fill(u8::MAX),
                    }
                }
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
            for section in sections.iter().flatten() {
                merge_parts(section, partials, plan.tiles.count() * partial_bytes, split.parts, tile.results());
            }
            let [states, counts, firsts] = sections.each_ref().map(|section| {
                section.as_ref().map(|Section { tier, bytes }| Line::packed(&partials[bytes.clone()], tier.layout))
            });
            let states = (states.expect("the first section is always there"), evidence);
            let [counts, firsts] = [counts, firsts].map(|line| line.map(|line| Integers::of(line, tile.results())));
            // SAFETY: the tile's results are among the plan's, and no other thread is at work on them.
            let mut tile = unsafe { HostProblem::new(Bundle { lead: &tile, followers }) };
            let (positions, origin) =
                (worker.write(tier, &mut tile, states, Census { counts, firsts })?, plan.tiles.origin(number));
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

/// Where a partial has the states of one tier.
struct Section<'a> {
    tier: &'a Tier<'a>,
    bytes: Range<usize>,
}

/// Those of the elements and of the census, in the order of [`Worker::states`], and the size of a partial.
fn sections<'a>(plan: &'a Plan, tier: &'a Tier) -> ([Option<Section<'a>>; 3], usize) {
    let (results, [counts, firsts], mut end) = (plan.tiles.shape.iter().product::<usize>(), &plan.tiers.census, 0);
    let sections = [Some(tier), counts.as_ref(), firsts.as_ref()].map(|tier| {
        let bytes = end..end + results * tier?.layout.state_bytes();
        end = bytes.end.next_multiple_of(align_of::<u128>());
        Some(Section { tier: tier?, bytes })
    });
    (sections, end)
}

/// Merges a section of the partials that lie `spacing` bytes apart into the first, in a tree that is
/// `ceil(log2(parts))` merges deep.
fn merge_parts(
    Section { tier, bytes }: &Section,
    partials: &mut [u8],
    spacing: usize,
    mut parts: usize,
    states: usize,
) {
    while parts > 1 {
        let kept = parts.div_ceil(2);
        let (front, back) = partials.split_at_mut(kept * spacing);
        for start in (0..parts - kept).map(|part| part * spacing) {
            let from = Line::packed(&back[start..][bytes.clone()], tier.layout);
            tier.loops.merge_into(from, LineMut::packed(&mut front[start..][bytes.clone()], tier.layout), states);
        }
        parts = kept;
    }
}
