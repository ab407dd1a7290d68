//! Runs a problem on the host's cores. Each layer imports only those before it:
//!
//! 1. [`tuning`], the work space ([`buffer`], [`line`] and [`state`]), and the [`census`] of a sieve;
//! 2. [`memory`], the views of the caller's buffers, [`arithmetic`], and the loops for [`blocks`];
//! 3. [`staged`] and [`transposed`] results, [`tiles`] and their [`sheet`], [`divisors`] and the [`writer`];
//! 4. the [`reducers`];
//! 5. the traversals: [`scalar`], [`stencil`], [`tiled`], [`running`], [`counts`] and [`mod@accumulate`], and what
//!    rearranges a problem for them: [`dilation`] and [`small_maps`].

mod accumulate;
mod arithmetic;
mod blocks;
mod buffer;
mod census;
mod counts;
mod dilation;
mod divisors;
mod line;
mod memory;
mod reducers;
mod running;
mod scalar;
mod sheet;
mod small_maps;
mod staged;
mod state;
mod stencil;
#[cfg(test)]
mod tests;
mod tiled;
mod tiles;
mod transposed;
mod tuning;
mod writer;

use std::num::NonZeroUsize;

pub use accumulate::accumulate;

use crate::backend::isa::InstructionSet;
use crate::error::Result;
use crate::problem::Bundle;
use memory::HostProblem;
use tuning::{MOST_SCALAR_COST, Tuning};

/// Returns the traversal's name, for the log.
///
/// # Safety
/// The members' buffers are host memory. During the call nothing writes the input, and nothing else uses the results.
pub unsafe fn run(bundle: Bundle, threads: Option<NonZeroUsize>) -> Result<&'static str> {
    // SAFETY: the caller makes the same promise.
    let mut problem = unsafe { HostProblem::new(bundle) };
    let results = problem.results().saturating_mul(1 + bundle.followers.len());
    if scalar::cost(&problem, results) > MOST_SCALAR_COST && problem.has_elements() {
        return run_in_vectors(&mut problem, InstructionSet::fastest(), &Tuning::DEFAULT, threads);
    }
    scalar::run(&mut problem, threads)?;
    Ok("scalar")
}

/// Takes the first traversal that serves a problem with elements.
fn run_in_vectors(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
) -> Result<&'static str> {
    let (normalised, bundle) = (problem.normalised(), problem.bundle());
    // SAFETY: it has the elements and results of `problem`, which stays borrowed meanwhile.
    let problem = &mut unsafe { HostProblem::new(bundle.over(&normalised)) };
    if !problem.reads_input() {
        return counts::run(problem, instructions, tuning, threads).and(Ok("counts"));
    }
    if let Some(axis) = dilation::axis_to_part(problem, tuning) {
        return problem.phases(axis).try_fold("phases", |name, part| {
            // SAFETY: the part has some of the elements and results of `problem`, which stays borrowed meanwhile.
            run_in_vectors(&mut unsafe { HostProblem::new(bundle.over(&part)) }, instructions, tuning, threads)
                .and(Ok(name))
        });
    }
    if let Some(tiles) = small_maps::tiles(problem, tuning) {
        let reduce =
            |staged: &mut HostProblem| run_in_vectors(staged, instructions, tuning, Some(NonZeroUsize::MIN)).map(drop);
        let per_task = tuning.task / (tiles.shape.iter().product::<usize>() * problem.dtype.size());
        // SAFETY: the tiles have the elements and results of `problem`, which stays borrowed meanwhile.
        return unsafe { tiles.run(bundle.followers, per_task, tuning, threads, || small_maps::Worker::new(reduce)) }
            .and(Ok("maps"));
    }
    let fallback = |tile: &mut HostProblem| {
        let tuning = &Tuning { shortest_stencil_row: usize::MAX, ..*tuning };
        run_in_vectors(tile, instructions, tuning, Some(NonZeroUsize::MIN)).map(drop)
    };
    if let Some(outcome) = stencil::run(problem, instructions, tuning, threads, &fallback) {
        return outcome;
    }
    if let Some(outcome) = running::run(problem, instructions, tuning, threads) {
        return outcome;
    }
    if tiled::can_run(problem) && tiled::pays_to_share(problem) {
        return tiled::run(problem, instructions, tuning, threads);
    }
    if problem.followers().is_empty() {
        return scalar::run(problem, threads).and(Ok("scalar"));
    }
    // Some members may have no divisors, a lighter reducer, or running sums of their own.
    problem.for_each_member(|member| run_in_vectors(member, instructions, tuning, threads).map(drop))?;
    Ok("members")
}
