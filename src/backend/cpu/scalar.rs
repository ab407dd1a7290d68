//! The scalar traversal: one result at a time, with the op's exact reducer.
//!
//! It needs no work space, so it serves the smallest calls. It is also the exact redo of unsettled results.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::divisors;
use super::memory::{HostProblem, Position};
use super::tuning::{CACHE_LINE, EXACT_TAPS_PER_TASK, FAR_TAP_COST, LEAST_FAR_TAPS, RESULT_COST};
use crate::backend::threads::{lock, parallel_for, share};
use crate::error::Result;
use crate::exact::{self, ExactReducer, Outcome, Taps, Traversal};
use crate::problem::{INNER, OUTER, Problem};

/// What some of a problem's results cost here, in elements.
#[inline]
pub fn cost(problem: &Problem, results: usize) -> usize {
    (problem.most_taps() + RESULT_COST).saturating_mul(results)
}

/// As [`cost`], for results here and there, which share no cache lines.
pub fn redo_cost(problem: &Problem, results: usize) -> usize {
    let nearest = [INNER, OUTER].map(|axis| &problem.axes[axis]).into_iter().find(|axis| axis.most_taps() > 1);
    let is_far =
        nearest.is_some_and(|axis| axis.stride.unsigned_abs() >= CACHE_LINE && axis.most_taps() > LEAST_FAR_TAPS);
    cost(problem, results).saturating_mul(if is_far { FAR_TAP_COST } else { 1 })
}

/// Works out and stores every result.
pub fn run(problem: &mut HostProblem, threads: Option<NonZeroUsize>) -> Result<()> {
    let [channels, x, y, batch] = &problem.axes;
    let counts = [channels.results, x.results, y.results, batch.results];
    run_at(problem, AllPositions { next: [0; 4], counts }, threads)
}

/// As [`run_at`], with the threads sharing the positions where there are enough. No position is listed twice.
pub fn run_listed(problem: &mut HostProblem, positions: &[Position], threads: Option<NonZeroUsize>) -> Result<()> {
    if cost(problem, 1) >= 2 * EXACT_TAPS_PER_TASK {
        return run_at(problem, positions.iter().copied(), threads);
    }
    let (per_task, bundle) = (EXACT_TAPS_PER_TASK.div_ceil(redo_cost(problem, 1)), problem.bundle());
    share(positions.len().div_ceil(per_task), threads, &|tasks| {
        for task in tasks {
            let ours = positions[task * per_task..].iter().take(per_task).copied();
            // SAFETY: the problem stays borrowed, and each thread uses only the results of its own tasks.
            run_at(&mut unsafe { HostProblem::new(bundle) }, ours, Some(NonZeroUsize::MIN))?;
        }
        Ok(())
    })
}

/// Works out and stores each member's results at these positions.
pub fn run_at(
    problem: &mut HostProblem,
    positions: impl Iterator<Item = Position> + Clone,
    threads: Option<NonZeroUsize>,
) -> Result<()> {
    problem.for_each_member(|problem| {
        exact::traverse(problem.problem(), Results { problem, positions: positions.clone(), threads })
    })
}

struct Results<'a, 'b, P> {
    problem: &'a mut HostProblem<'b>,
    positions: P,
    threads: Option<NonZeroUsize>,
}

impl<P: Iterator<Item = Position>> Traversal for Results<'_, '_, P> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, reducer: &impl ExactReducer) -> Result<()> {
        let Self { problem, positions, threads } = self;
        let is_long = cost(problem, 1) >= 2 * EXACT_TAPS_PER_TASK;
        for at in positions {
            if problem.sieve.is_some() {
                reduce_sifted(reducer, problem, at, threads)?;
            } else if is_long {
                reduce_in_shares(reducer, problem, at, threads)?;
            } else {
                reduce(reducer, problem.reborrow(), &at);
            }
        }
        Ok(())
    }
}

/// Not inlined, so that the loop over the elements has the registers to itself.
#[inline(never)]
fn reduce(reducer: &impl ExactReducer, mut problem: HostProblem, at: &Position) {
    let outcome = reducer.reduce(&problem.region(at), divisors::positions(&problem, at));
    problem.store(at, outcome);
}

#[inline(never)]
fn reduce_in_shares<R: ExactReducer>(
    reducer: &R,
    problem: &mut HostProblem,
    at: Position,
    threads: Option<NonZeroUsize>,
) -> Result<()> {
    let (region, total) = (problem.region(&at), Mutex::new(R::EMPTY));
    let shares = (region.count() / EXACT_TAPS_PER_TASK).max(1);
    parallel_for(shares, threads, &|share| {
        let mut state = R::EMPTY;
        reducer.add(&mut state, &region.share(share, shares));
        reducer.merge(&mut lock(&total), &state);
    })?;
    problem.store(&at, reducer.finish(&lock(&total), divisors::positions(problem, &at)));
    Ok(())
}

#[inline(never)]
fn reduce_sifted<R: ExactReducer>(
    reducer: &R,
    problem: &mut HostProblem,
    at: Position,
    threads: Option<NonZeroUsize>,
) -> Result<()> {
    let region = problem.sifted_region(&at);
    let padding = divisors::positions(problem, &at).map(|positions| positions - region.elements() as u64);
    let (op, missing, dtype) = (problem.op, problem.missing, problem.output_dtype);
    let unless_missing = |values: usize, finish: &dyn Fn(Option<u64>) -> Outcome| {
        let positions = values as u64 + padding.unwrap_or(0);
        if missing.applies(op, values as u64, positions) {
            return Outcome { bits: missing.bits(dtype), index: -1 };
        }
        finish(padding.map(|_| positions))
    };
    let outcome = match region.elements() / EXACT_TAPS_PER_TASK {
        0 | 1 => {
            let values = region.values();
            unless_missing(values.count(), &|positions| reducer.reduce(&values, positions))
        }
        shares => {
            let total = Mutex::new((R::EMPTY, 0));
            parallel_for(shares, threads, &|share| {
                let (values, mut state) = (region.share(share, shares).values(), R::EMPTY);
                reducer.add(&mut state, &values);
                let (total, count) = &mut *lock(&total);
                reducer.merge(total, &state);
                *count += values.count();
            })?;
            let (total, count) = &*lock(&total);
            unless_missing(*count, &|positions| reducer.finish(total, positions))
        }
    };
    problem.store(&at, outcome);
    Ok(())
}

/// Counts like an odometer, the first axis fastest.
#[derive(Clone)]
struct AllPositions {
    next: Position,
    counts: [usize; 4],
}

impl Iterator for AllPositions {
    type Item = Position;

    #[inline(always)]
    fn next(&mut self) -> Option<Position> {
        let at = self.next;
        self.next[0] += 1;
        for axis in 0..3 {
            if self.next[axis] < self.counts[axis] {
                break;
            }
            (self.next[axis], self.next[axis + 1]) = (0, self.next[axis + 1] + 1);
        }
        (at[3] < self.counts[3]).then_some(at)
    }
}
