//! The plain way: one result at a time, one element at a time, in exact arithmetic.
//!
//! It needs no work space, so it serves the smallest calls. It also redoes the sums that the vector loops cannot
//! settle.

use std::array;
use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::memory::{Steps, read, write};
use crate::backend::threads::{lock, parallel_for};
use crate::error::Result;
use crate::exact::{ExactSum, Number, Order, ShortSum, Word};
use crate::problem::{Axis, BATCH, Dtype, INNER, LANES, OUTER, Op, Problem};

/// What it costs to start and to round a result, in elements.
pub const RESULT_COST: usize = 16;
/// Takes longer to add than a sleeping thread takes to wake.
const TAPS_PER_TASK: usize = 1 << 16;

/// A result's position along each axis.
pub type Position = [usize; 4];

/// # Safety
/// The problem's buffers are host memory.
pub unsafe fn run(problem: &Problem) {
    // SAFETY: as for this function; each position is one of the problem's results.
    unsafe {
        match problem.dtype.size() {
            _ if !problem.op.is_extreme() => for_each_result(problem, |at| reduce_sum(problem, at)),
            1 => extremes::<u8>(problem),
            2 => extremes::<u16>(problem),
            4 => extremes::<u32>(problem),
            _ => extremes::<u64>(problem),
        }
    }
}

#[inline(always)]
fn for_each_result(problem: &Problem, mut visit: impl FnMut(&Position)) {
    let mut at = [0; 4];
    loop {
        visit(&at);
        let Some(slot) = (0..4).find(|&slot| at[slot] + 1 < problem.axes[slot].results) else { return };
        at = array::from_fn(|other| if other < slot { 0 } else { at[other] + usize::from(other == slot) });
    }
}

/// Works out and writes one sum or mean, on several threads if it is long.
///
/// # Safety
/// The problem's buffers are host memory, and hold a result at this position.
pub unsafe fn redo_sum(problem: &Problem, at: &Position, threads: Option<NonZeroUsize>) -> Result<()> {
    let slot = if problem.axes[OUTER].len > problem.axes[INNER].len { OUTER } else { INNER };
    let axis = &problem.axes[slot];
    let taps = problem.axes[INNER].most_taps() * problem.axes[OUTER].most_taps();
    let parts = if axis.is_whole() { (taps / TAPS_PER_TASK).clamp(1, axis.len) } else { 1 };
    // SAFETY: as for this function; the parts of a whole axis have the same results.
    unsafe {
        if parts == 1 {
            reduce_sum(problem, at);
            return Ok(());
        }
        let total = Mutex::new(ExactSum::ZERO);
        parallel_for(parts, threads, &|part| {
            let piece = part_of(problem, slot, part, parts);
            let sum = sum(&piece, &Region::of(&piece, at), ExactSum::ZERO);
            lock(&total).merge(&sum);
        })?;
        write_sum(problem, at, &lock(&total));
    }
    Ok(())
}

/// The problem with one of several even shares of a whole axis in place of all of it.
pub fn part_of(problem: &Problem, slot: usize, part: usize, parts: usize) -> Problem {
    let axis = problem.axes[slot];
    let [first, end] = [part, part + 1].map(|part| (axis.len as u128 * part as u128 / parts as u128) as usize);
    let mut piece = *problem;
    piece.data = problem.data.wrapping_add_signed(first as isize * axis.stride);
    piece.first_index += first as i64 * axis.index_weight;
    piece.axes[slot] = Axis { len: end - first, size: end - first, ..axis };
    piece
}

#[inline(never)]
unsafe fn extremes<W: Word>(problem: &Problem) {
    let order = Order::new(problem.op, problem.dtype, problem.skip_nan);
    for_each_result(problem, |at| {
        let region = Region::of(problem, at);
        let (mut key, mut index) = (W::zero(), u64::MAX);
        // SAFETY: the caller vouches for the results.
        unsafe {
            if problem.indices.is_none() {
                region.for_each(size_of::<W>(), |bits, _| key = key.max(order.loose_key(W::truncated(bits))));
            } else {
                region.for_each(size_of::<W>(), |bits, at| {
                    let rival = (order.tight_key(W::truncated(bits)), Reverse(at as u64));
                    (key, Reverse(index)) = rival.max((key, Reverse(index)));
                });
            }
            let index = if order.is_skipped(key.as_()) { u64::MAX } else { index };
            write_result(problem, at, order.value(key.as_(), problem.output_dtype), index);
        }
    });
}

unsafe fn reduce_sum(problem: &Problem, at: &Position) {
    let region = Region::of(problem, at);
    // SAFETY: the caller vouches for the result.
    unsafe {
        if region.across.count * region.down.count <= ShortSum::MOST_TERMS
            && let Some(total) = sum(problem, &region, ShortSum::ZERO).total()
        {
            return write_total(problem, at, total, 0);
        }
        write_sum(problem, at, &sum(problem, &region, ExactSum::ZERO));
    }
}

trait Sum {
    fn add(&mut self, dtype: Dtype, bits: u64, skip_nan: bool);
}

impl Sum for ExactSum {
    #[inline(always)]
    fn add(&mut self, dtype: Dtype, bits: u64, skip_nan: bool) {
        self.add(dtype, bits, skip_nan);
    }
}

impl Sum for ShortSum {
    #[inline(always)]
    fn add(&mut self, dtype: Dtype, bits: u64, _: bool) {
        self.add(dtype, bits);
    }
}

#[inline(always)]
unsafe fn sum<S: Sum>(problem: &Problem, region: &Region, mut sum: S) -> S {
    #[inline(always)]
    unsafe fn add_as(dtype: Dtype, skip_nan: bool, region: &Region, sum: &mut impl Sum) {
        // SAFETY: the caller vouches for the region.
        unsafe {
            region.for_each(
                dtype.size(),
                #[inline(always)]
                |bits, _| sum.add(dtype, bits, skip_nan),
            )
        };
    }
    // SAFETY: as above.
    unsafe {
        // The common types have loops of their own, in which their format is constant.
        match problem.dtype {
            Dtype::F32 => add_as(Dtype::F32, problem.skip_nan, region, &mut sum),
            Dtype::F64 => add_as(Dtype::F64, problem.skip_nan, region, &mut sum),
            dtype => add_as(dtype, problem.skip_nan, region, &mut sum),
        }
    }
    sum
}

unsafe fn write_sum(problem: &Problem, at: &Position, sum: &ExactSum) {
    // SAFETY: as for this function.
    unsafe { write_total(problem, at, sum.total(), sum.skipped) };
}

#[inline(always)]
unsafe fn write_total(problem: &Problem, at: &Position, total: Number, skipped: u64) {
    let counted = |slot: usize| problem.axes[slot].counted(at[slot]) as u64;
    let result =
        if problem.op == Op::Mean { total.divided_by(counted(INNER) * counted(OUTER) - skipped) } else { total };
    // SAFETY: as for this function.
    unsafe { write_result(problem, at, result.to_bits(problem.output_dtype), 0) };
}

#[inline(always)]
unsafe fn write_result(problem: &Problem, at: &Position, value: u64, index: u64) {
    let offset = |stride: fn(&Axis) -> isize| (0..4).map(|slot| at[slot] as isize * stride(&problem.axes[slot])).sum();
    if let Some(values) = problem.values {
        let address = values.wrapping_add_signed(offset(|axis| axis.values_stride));
        // SAFETY: the caller vouches for the result's place.
        unsafe { write(address, problem.output_dtype.size(), value) };
    }
    if let Some(indices) = problem.indices {
        let address = indices.wrapping_add_signed(offset(|axis| axis.indices_stride));
        // SAFETY: as above.
        unsafe { write(address, size_of::<i64>(), index) };
    }
}

/// The real elements under a result's window.
struct Region {
    /// The first one's address and index.
    first: (usize, i64),
    across: Steps,
    down: Steps,
}

impl Region {
    #[inline(always)]
    fn of(problem: &Problem, at: &Position) -> Self {
        let (inner, outer) = (&problem.axes[INNER], &problem.axes[OUTER]);
        let (across, down) = (inner.taps(at[INNER]), outer.taps(at[OUTER]));
        let positions = [at[LANES], across.first, down.first, at[BATCH]];
        let advance = |first, slot: usize| Steps::along(&problem.axes[slot], 1, 1).advance(first, positions[slot]);
        let first = (0..4).fold((problem.data, problem.first_index), advance);
        let (mut across, mut down) =
            (Steps::along(inner, across.count, inner.dilation), Steps::along(outer, down.count, outer.dilation));
        if across.count == 0 || across.advance(first, across.count) == down.advance(first, 1) {
            (across.count, down.count) = (across.count * down.count, 1);
        }
        Self { first, across, down }
    }

    /// Visits each element's bits and index.
    #[inline(always)]
    unsafe fn for_each(&self, size: usize, mut visit: impl FnMut(u64, i64)) {
        for y in 0..self.down.count {
            let mut tap = self.down.advance(self.first, y);
            for _ in 0..self.across.count {
                // SAFETY: a real tap is an element of the input.
                visit(unsafe { read(tap.0, size) }, tap.1);
                tap = self.across.advance(tap, 1);
            }
        }
    }
}
