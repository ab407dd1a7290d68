//! Counts where no element is skipped. They follow from the windows alone, so nothing is read.

use std::num::NonZeroUsize;

use super::census::Census;
use super::memory::HostProblem;
use super::tiles::{TileWorker, Tiles, even_share};
use super::tuning::Tuning;
use super::writer;
use crate::backend::float_mode::DefaultFloatMode;
use crate::backend::isa::{InstructionSet, with_isa};
use crate::error::Result;
use crate::problem::OUTER;

/// Runs a count with elements.
pub fn run(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
) -> Result<()> {
    let (mut shape, mut room) = ([1; 4], tuning.line / size_of::<f64>());
    for (results, axis) in shape.iter_mut().zip(&problem.axes[..=OUTER]) {
        *results = even_share(axis.results, room);
        room /= *results;
    }
    let per_task = tuning.task / (shape.iter().product::<usize>() * problem.output_dtype.size());
    let worker = || Worker { instructions, writer: writer::Space::default(), _float_mode: DefaultFloatMode::enter() };
    // SAFETY: the tiles have the results of `problem`, which stays borrowed meanwhile.
    unsafe { Tiles::new(**problem, shape).run(problem.followers(), per_task, tuning, threads, worker) }
}

struct Worker {
    instructions: InstructionSet,
    writer: writer::Space,
    _float_mode: DefaultFloatMode,
}

impl TileWorker for Worker {
    #[inline(never)]
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        let (instructions, rows) = (self.instructions, 0..tile.axes[OUTER].results);
        writer::write(tile, rows, Census::default(), &mut self.writer, |writer| {
            with_isa!(instructions, |isa| writer.counts(isa, None))
        })?;
        Ok(())
    }
}
