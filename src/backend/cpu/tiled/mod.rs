//! The one traversal of the vector loops, for every shape and layout.
//!
//! The [`plan`] cuts a problem into tiles, which the threads share. A [`worker`] reduces each tile [`down`] into a
//! [`sheet`] of states, then [`across`], and has them written. Large sliding sums of floats try [`running`] sums first,
//! and few results over many elements are [`split`].

mod across;
mod down;
mod loops;
mod plan;
mod running;
mod sheet;
mod split;
mod tiers;
mod worker;

use std::num::NonZeroUsize;

pub use tiers::can_run;

use super::isa::{InstructionSet, with_isa};
use super::memory::HostProblem;
use super::tuning::Tuning;
use crate::backend::threads::share;
use crate::error::Result;
use plan::Plan;
use tiers::{Tiers, with_tiers};
use worker::Worker;

/// Runs a problem that [`can_run`] accepts, and returns the plan's name.
pub fn run(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
) -> Result<&'static str> {
    let normalised = problem.normalised();
    let run = |tiers: Tiers| {
        let plan = Plan::new(normalised, tiers, tuning);
        // SAFETY: the plan's problem has the elements and results of `problem`, which stays borrowed meanwhile.
        unsafe {
            match plan.split {
                Some(split) => split::run(&plan, split, threads)?,
                None => run_tiles(&plan, threads)?,
            }
        }
        Ok(plan.name())
    };
    with_isa!(instructions, |isa| with_tiers(isa, &normalised, &run))
}

/// # Safety
/// The plan's problem is fit for [`HostProblem::new`] during the call.
unsafe fn run_tiles(plan: &Plan, threads: Option<NonZeroUsize>) -> Result<()> {
    share(plan.tiles().div_ceil(plan.tiles_per_task), threads, &|tasks| {
        let mut worker = Worker::new(plan);
        for number in tasks.flat_map(|task| (task * plan.tiles_per_task..plan.tiles()).take(plan.tiles_per_task)) {
            let tile = plan.tile(number);
            // SAFETY: each task is handed out once, and no two tiles have a result in common.
            worker.reduce_tile(&mut unsafe { HostProblem::new(&tile) })?;
        }
        Ok(())
    })
}
