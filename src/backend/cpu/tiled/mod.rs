//! The one traversal of the vector loops, for every shape and layout.
//!
//! The [`plan`] cuts a problem into tiles, which the threads share. Each tile is reduced [`down`] into a [`sheet`] of
//! states, then [`across`], and then rounded into [`results`]. Large sliding sums of floats try [`running`] first.

mod across;
mod buffer;
mod down;
mod plan;
mod results;
mod running;
mod sheet;

use std::num::NonZeroUsize;
use std::sync::Mutex;

pub use plan::{Plan, Tuning};

use super::float_mode::DefaultFloatMode;
use super::scalar;
use super::vector::{DIVISOR_LIMIT, Evidence, Kernels, largest_divisor};
use crate::backend::threads::{lock, share};
use crate::error::Result;
use crate::problem::{OUTER, Problem};
use buffer::Buffer;
use results::Allowance;
use sheet::Sheet;

/// After the quick kernels have failed on a tile, so many more go straight to the sure ones.
const TILES_OF_DISTRUST: usize = 8;
/// An exact addition costs about as much as this many in the sure kernels.
const EXACT_COST: usize = 8;

/// Whether the divisors are small enough to pass through doubles. Only padding or a broadcast can exceed that.
pub fn can_run(problem: &Problem) -> bool {
    problem.op.is_extreme() || largest_divisor(problem) < DIVISOR_LIMIT
}

/// # Safety
/// The buffers of the plan's problem are host memory, and nothing else writes them during the call.
pub unsafe fn run(plan: &Plan, threads: Option<NonZeroUsize>) -> Result<()> {
    // SAFETY: as for this function; no two tiles have a result in common.
    unsafe {
        if let Some(split) = plan.split {
            for kernels in plan.tiers.quick.into_iter().chain([plan.tiers.sure]) {
                if run_split(plan, kernels, split, threads)? {
                    break;
                }
            }
            return Ok(());
        }
        share(plan.tiles().div_ceil(plan.tiles_per_task), threads, &|tasks| {
            let (mut worker, mut distrust) = (Worker::new(plan), 0);
            for number in tasks.flat_map(|task| (task * plan.tiles_per_task..plan.tiles()).take(plan.tiles_per_task)) {
                let tile = plan.tile(number);
                if worker.reduce_running(&tile)? {
                    continue;
                }
                match plan.tiers.quick {
                    Some(_) if distrust > 0 => distrust -= 1,
                    Some(quick) if worker.reduce(quick, &tile)? => continue,
                    _ => distrust = TILES_OF_DISTRUST,
                }
                worker.reduce(plan.tiers.sure, &tile)?;
            }
            Ok(())
        })
    }
}

/// For few results over many elements: each part of each tile gives states, which are then merged in pairs.
/// Returns whether the results stand.
unsafe fn run_split(
    plan: &Plan,
    kernels: &Kernels,
    (slot, parts): (usize, usize),
    threads: Option<NonZeroUsize>,
) -> Result<bool> {
    let part_stride: usize = plan.shape.iter().product();
    let mut buffer = Buffer::default();
    let partials = buffer.line(kernels, plan.tiles() * parts * part_stride)?;
    let partial = |tile: usize, part: usize| partials.skip((tile * parts + part) * part_stride);
    let evidence = Mutex::new(Evidence::NONE);
    // SAFETY: as for `run`; each task has a partial of its own, as long as any tile's results.
    unsafe {
        share(plan.tiles() * parts, threads, &|tasks| {
            let (mut worker, mut seen) = (Worker::new(plan), Evidence::NONE);
            for (part, number) in tasks.map(|task| (task / plan.tiles(), task % plan.tiles())) {
                let piece = scalar::part_of(&plan.tile(number), slot, part, parts);
                let sheet = Sheet::new(&piece, plan.loading);
                let (states, evidence) = down::reduce(plan, kernels, &piece, &sheet, &mut worker.down)?;
                let (states, depth) =
                    across::reduce(kernels, &sheet, states, piece.axes[OUTER].results, &mut worker.across)?;
                states.copy_to(partial(number, part), piece.results());
                seen = seen.merge(evidence.deepened(depth));
            }
            let mut evidence = lock(&evidence);
            *evidence = evidence.merge(seen);
            Ok(())
        })?;

        let evidence = lock(&evidence).deepened(parts.next_power_of_two().ilog2() as usize);
        let mut worker = Worker::new(plan);
        let mut allowance = Allowance { threads, ..worker.allowance(kernels, &plan.problem) };
        for number in 0..plan.tiles() {
            let tile = plan.tile(number);
            let mut left = parts;
            while left > 1 {
                let kept = left.div_ceil(2);
                for part in kept..left {
                    let to = partial(number, part - kept);
                    (kernels.merge)(&[to, partial(number, part)], to, tile.results());
                }
                left = kept;
            }
            if !results::write(
                plan,
                kernels,
                &tile,
                (partial(number, 0), evidence),
                &mut allowance,
                &mut worker.results,
            )? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// One thread's work space for one call.
struct Worker<'a> {
    plan: &'a Plan,
    down: down::Space,
    across: across::Space,
    running: running::Space,
    results: results::Space,
    _float_mode: DefaultFloatMode,
}

impl<'a> Worker<'a> {
    fn new(plan: &'a Plan) -> Self {
        let (down, across, running, results) = Default::default();
        Self { plan, down, across, running, results, _float_mode: DefaultFloatMode::enter() }
    }

    /// The quick kernels give up where redoing their unsettled results would cost more than starting again.
    fn allowance(&self, kernels: &Kernels, piece: &Problem) -> Allowance {
        let elements = piece.axes.iter().map(|axis| axis.len).product::<usize>() / EXACT_COST + 2 * piece.results();
        let is_sure = std::ptr::eq(kernels, self.plan.tiers.sure);
        Allowance { elements: if is_sure { usize::MAX } else { elements }, threads: Some(NonZeroUsize::MIN) }
    }

    /// Returns whether the plan and the tile's elements allow running sums.
    unsafe fn reduce_running(&mut self, tile: &Problem) -> Result<bool> {
        let plan = self.plan;
        let (Some(loops), Some(kernels)) = (plan.tiers.fixed_point, plan.tiers.quick) else { return Ok(false) };
        let sheet = Sheet::new(tile, plan.loading);
        let mut allowance = self.allowance(kernels, tile);
        // SAFETY: as for `run`; the plan keeps `fixed_point` only where the sums apply.
        unsafe {
            let Some(mut sums) = running::Sums::new(loops, tile, &sheet, &mut self.running)? else { return Ok(false) };
            for row in 0..tile.axes[OUTER].results {
                let (states, _) =
                    across::reduce(kernels, &Sheet { size: 1, ..sheet }, sums.row(row)?, 1, &mut self.across)?;
                let piece = tile.select(OUTER, row..row + 1);
                results::write(plan, kernels, &piece, (states, Evidence::NONE), &mut allowance, &mut self.results)?;
            }
        }
        Ok(true)
    }

    /// Returns whether the tile's results stand.
    unsafe fn reduce(&mut self, kernels: &Kernels, tile: &Problem) -> Result<bool> {
        let plan = self.plan;
        let (sheet, rows) = (Sheet::new(tile, plan.loading), tile.axes[OUTER].results);
        let mut allowance = self.allowance(kernels, tile);
        // SAFETY: as for `run`; each step takes the states that the one before it made.
        unsafe {
            let (states, evidence) = down::reduce(plan, kernels, tile, &sheet, &mut self.down)?;
            for first in (0..rows).step_by(plan.stack) {
                let stack = first..rows.min(first + plan.stack);
                let states = states.skip(first * sheet.row_stride());
                let (states, depth) = across::reduce(kernels, &sheet, states, stack.len(), &mut self.across)?;
                let piece = if stack.len() == rows { tile } else { &tile.select(OUTER, stack) };
                let reduced = (states, evidence.deepened(depth));
                if !results::write(plan, kernels, piece, reduced, &mut allowance, &mut self.results)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
