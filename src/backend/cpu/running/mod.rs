//! The traversal for sums whose windows overlap: exact running sums, whose cost does not depend on a window's size.
//!
//! Each element becomes a few integers, its [`terms`]: as they are for [`integers`], and on a scale for [`floats`] and
//! their [`squares`]. A [`worker`] keeps their sum for each column, which gains and loses a row as the windows move
//! down. A window's sum is then the difference of two [`prefix`] sums along that row. The integers may wrap around on
//! the way, since each window's sum fits. No result is ever unsettled.

mod across;
mod catalog;
mod down;
mod floats;
mod integers;
mod misfit;
mod one_by_one;
mod plan;
mod prefix;
mod rounding;
mod squares;
mod terms;
mod worker;

use std::num::NonZeroUsize;

use super::memory::HostProblem;
use super::tuning::Tuning;
use crate::backend::isa::{InstructionSet, with_isa};
use crate::error::Result;
use crate::exact::Identity;
use crate::problem::Reduction;
use catalog::with_terms;
use plan::Plan;
use terms::Terms;
use worker::Worker;

/// Runs a normalised problem that has elements, and returns the plan's name; or `None` where running sums do not pay.
pub fn run(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
) -> Option<Result<&'static str>> {
    let run = |terms: &dyn Terms, counts: Option<&dyn Terms>| {
        let plan = Plan::new(**problem, terms, counts, tuning)?;
        // SAFETY: the plan's problem has the elements and results of `problem`, which stays borrowed meanwhile.
        let outcome =
            unsafe { plan.tiles.run(problem.followers(), plan.tiles_per_task, tuning, threads, || Worker::new(&plan)) };
        Some(outcome.map(|()| plan.name()))
    };
    match problem.reduction() {
        Reduction::Sum | Reduction::Moments if plan::pays(problem, tuning) => {
            with_isa!(instructions, |isa| with_terms::<Identity, _>(isa, problem, &run))
        }
        Reduction::Sum | Reduction::Moments | Reduction::Extreme(_) => None,
    }
}
