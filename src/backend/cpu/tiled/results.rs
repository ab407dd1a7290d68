//! The last step: rounds states into the caller's buffers, and redoes the sums that did not settle.

use std::num::NonZeroUsize;
use std::slice;

use super::buffer::Buffer;
use super::plan::Plan;
use crate::backend::cpu::memory::{Grid, copy, read};
use crate::backend::cpu::scalar;
use crate::backend::cpu::vector::{Batch, Divisors, Evidence, Kernels, Line};
use crate::error::Result;
use crate::problem::{Axis, Problem};

#[derive(Default)]
pub struct Space {
    values: Buffer,
    upper_values: Buffer,
    indices: Buffer,
}

/// What may be spent on results that do not settle.
pub struct Allowance {
    /// In elements added exactly.
    pub elements: usize,
    pub threads: Option<NonZeroUsize>,
}

/// Returns false, with some results wrong, where the allowance ran out.
///
/// # Safety
/// The piece's buffers are host memory, and `states` holds its results' states, packed.
pub unsafe fn write(
    plan: &Plan,
    kernels: &Kernels,
    piece: &Problem,
    (states, evidence): (Line, Evidence),
    allowance: &mut Allowance,
    space: &mut Space,
) -> Result<bool> {
    let [lanes, x, y, _] = &piece.axes;
    let (counts, size) = ([lanes.results, x.results, y.results], piece.output_dtype.size());
    let len = counts.iter().product();
    let grid = |address, stride: fn(&Axis) -> isize| Grid { address, strides: [lanes, x, y].map(stride) };
    let values =
        Target::new(piece.values.map(|at| grid(at, |axis| axis.values_stride)), size, counts, &mut space.values)?;
    let indices = Target::new(
        piece.indices.map(|at| grid(at, |axis| axis.indices_stride)),
        size_of::<i64>(),
        counts,
        &mut space.indices,
    )?;
    let may_not_settle = piece.dtype.is_float() && !piece.op.is_extreme();
    let batch = Batch {
        problem: piece,
        order: plan.rules.order,
        states,
        len,
        evidence,
        divisors: &Divisors::of(piece),
        values: values.packed,
        upper_values: if may_not_settle { space.upper_values.bytes(len * size)? } else { 0 },
        indices: indices.packed,
    };
    // SAFETY: the targets have room for the results, and `finish` fills them before they are read.
    unsafe {
        let has_two_ends = (kernels.finish)(&batch);
        values.scatter(size, counts);
        indices.scatter(size_of::<i64>(), counts);
        if has_two_ends { redo_unsettled(&batch, allowance) } else { Ok(true) }
    }
}

unsafe fn redo_unsettled(batch: &Batch, allowance: &mut Allowance) -> Result<bool> {
    /// Ends are compared this many at a time, since nearly all agree.
    const RUN: usize = 128;
    let [lanes, x, y, _] = &batch.problem.axes;
    let size = batch.problem.output_dtype.size();
    let ends = |i: usize| [batch.values, batch.upper_values].map(|ends| ends + i * size);
    // SAFETY: both ends of each result are written, and the results are the problem's.
    unsafe {
        let differs = |&i: &usize| read(ends(i)[0], size) != read(ends(i)[1], size);
        for run in (0..batch.len).step_by(RUN).map(|first| first..batch.len.min(first + RUN)) {
            let [lower, upper] = ends(run.start).map(|ends| slice::from_raw_parts(ends as *const u8, run.len() * size));
            if lower == upper {
                continue;
            }
            let cost =
                run.clone().filter(differs).count().saturating_mul(x.most_taps() * y.most_taps() + scalar::RESULT_COST);
            let Some(left) = allowance.elements.checked_sub(cost) else { return Ok(false) };
            allowance.elements = left;
            for i in run.filter(differs) {
                let at = [i % lanes.results, i / lanes.results % x.results, i / lanes.results / x.results, 0];
                scalar::redo_sum(batch.problem, &at, allowance.threads)?;
            }
        }
    }
    Ok(true)
}

/// Where results are written packed: in the caller's buffer if that is packed itself.
struct Target {
    packed: usize,
    scattered: Option<Grid>,
}

impl Target {
    fn new(grid: Option<Grid>, size: usize, counts: [usize; 3], buffer: &mut Buffer) -> Result<Self> {
        Ok(match grid {
            None => Self { packed: 0, scattered: None },
            Some(grid) if grid.packed_axes(size, counts) == 3 => Self { packed: grid.address, scattered: None },
            Some(_) => Self { packed: buffer.bytes(size * counts.iter().product::<usize>())?, scattered: grid },
        })
    }

    unsafe fn scatter(&self, size: usize, counts: [usize; 3]) {
        if let Some(grid) = self.scattered {
            // SAFETY: the caller has written the packed results.
            unsafe { copy(Grid::packed(self.packed, size, counts), grid, size, counts) };
        }
    }
}
