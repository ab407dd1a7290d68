//! The general traversal of the vector loops, for every op, shape and layout.
//!
//! The [`plan`] cuts a problem into tiles, which the threads share. A [`worker`] reduces each tile [`down`] into a
//! sheet of states, then [`across`], and has them written. Few results over many elements are [`split`]. Behind a
//! sieve, the [`flags`] take the same way.

mod across;
mod down;
mod flags;
mod index_offsets;
mod loops;
mod plan;
mod split;
mod tiers;
mod worker;

use std::num::NonZeroUsize;

pub use tiers::{can_run, pays_to_share};

use super::memory::HostProblem;
use super::tuning::Tuning;
use crate::backend::isa::{InstructionSet, with_isa};
use crate::error::Result;
use plan::Plan;
use tiers::{Tiers, with_tiers};
use worker::Worker;

/// Runs a normalised problem with elements that [`can_run`] accepts, and returns the plan's name.
pub fn run(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
) -> Result<&'static str> {
    let run = |tiers: Tiers| {
        let plan = Plan::new(**problem, tiers, instructions, tuning, threads);
        // SAFETY: the plan's problem has the elements and results of `problem`, which stays borrowed meanwhile.
        unsafe {
            match plan.split {
                Some(split) => split::run(&plan, problem.followers(), split, threads)?,
                None => {
                    plan.tiles.run(problem.followers(), plan.tiles_per_task, tuning, threads, || Worker::new(&plan))?
                }
            }
        }
        Ok(plan.name())
    };
    with_isa!(instructions, |isa| with_tiers(isa, problem, tuning, &run))
}
