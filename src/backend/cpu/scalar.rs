//! The plain way: one result at a time, one element at a time, in exact arithmetic.
//!
//! It needs no work space, so it serves the smallest calls. It also redoes the sums that the vector loops cannot settle.

use std::array;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::memory::{Steps, read, write};
use super::pool::{lock, parallel_for};
use crate::error::Result;
use crate::exact::{ExactSum, Order, Word};
use crate::problem::{Axis, Dtype, INNER, OUTER, Op, Problem};

/// What it costs to start and to round a result, in elements.
pub const RESULT_COST: usize = 16;
/// Takes longer to add than a sleeping thread takes to wake.
const TAPS_PER_TASK: usize = 1 << 16;

/// A result's position along each axis.
pub type Position = [usize; 4];

/// # Safety
/// The problem's buffers are host memory.
pub unsafe fn run(problem: &Problem) {
    let [lanes, inner, outer, batch] = &problem.axes;
    for b in 0..batch.results {
        for y in 0..outer.results {
            for x in 0..inner.results {
                for lane in 0..lanes.results {
                    // SAFETY: the position is one of the problem's results.
                    unsafe { reduce(problem, [lane, x, y, b]) };
                }
            }
        }
    }
}

/// Works out and writes one result.
///
/// # Safety
/// The problem's buffers are host memory, and hold a result at this position.
unsafe fn reduce(problem: &Problem, at: Position) {
    if !problem.op.is_extreme() {
        // SAFETY: as for this function.
        return unsafe { write_sum(problem, at, &sum(problem, at)) };
    }
    let order = Order::new(problem.op, problem.dtype, problem.skip_nan);
    // SAFETY: as for this function.
    unsafe {
        let best = match problem.dtype.size() {
            1 => extreme::<u8>(problem, at, &order),
            2 => extreme::<u16>(problem, at, &order),
            4 => extreme::<u32>(problem, at, &order),
            _ => extreme::<u64>(problem, at, &order),
        };
        let key = (best >> 64) as u64;
        let index = if order.is_skipped(key) { u64::MAX } else { !best as u64 };
        write_result(problem, at, order.value(key, problem.output_dtype), index);
    }
}

/// Works out and writes one sum or mean, on several threads if it is long.
///
/// # Safety
/// As for [`reduce`].
pub unsafe fn redo_sum(problem: &Problem, at: Position, threads: Option<NonZeroUsize>) -> Result<()> {
    let slot = if problem.axes[OUTER].len > problem.axes[INNER].len { OUTER } else { INNER };
    let axis = &problem.axes[slot];
    let taps = problem.axes[INNER].most_taps() * problem.axes[OUTER].most_taps();
    let parts = if axis.is_whole() { (taps / TAPS_PER_TASK).clamp(1, axis.len) } else { 1 };
    // SAFETY: as for this function; the parts of a whole axis have the same results.
    unsafe {
        if parts == 1 {
            reduce(problem, at);
            return Ok(());
        }
        let total = Mutex::new(ExactSum::ZERO);
        parallel_for(parts, threads, &|part| {
            let sum = sum(&part_of(problem, slot, part, parts), at);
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

/// The winner's key, above the complement of its index.
unsafe fn extreme<W: Word>(problem: &Problem, at: Position, order: &Order) -> u128 {
    let mut best = 0;
    let compete = |bits, index: i64| {
        best = best.max(u128::from(order.tight_key(W::truncated(bits)).as_()) << 64 | u128::from(!index as u64));
    };
    // SAFETY: the caller vouches for the result.
    unsafe { for_each_tap(problem, at, size_of::<W>(), compete) };
    best
}

#[inline(always)]
unsafe fn sum(problem: &Problem, at: Position) -> ExactSum {
    let mut sum = ExactSum::ZERO;
    // SAFETY: the caller vouches for the result.
    unsafe { add_taps(problem, at, &mut sum) };
    sum
}

unsafe fn add_taps(problem: &Problem, at: Position, sum: &mut ExactSum) {
    #[inline(always)]
    unsafe fn add_as(dtype: Dtype, problem: &Problem, at: Position, sum: &mut ExactSum) {
        // SAFETY: the caller vouches for the result.
        unsafe {
            for_each_tap(
                problem,
                at,
                dtype.size(),
                #[inline(always)]
                |bits, _| sum.add(dtype, bits, problem.skip_nan),
            )
        };
    }
    // SAFETY: as above.
    unsafe {
        // The common types have loops of their own, in which their format is constant.
        match problem.dtype {
            Dtype::F32 => add_as(Dtype::F32, problem, at, sum),
            Dtype::F64 => add_as(Dtype::F64, problem, at, sum),
            dtype => add_as(dtype, problem, at, sum),
        }
    }
}

unsafe fn write_sum(problem: &Problem, at: Position, sum: &ExactSum) {
    let bits = if problem.op == Op::Mean {
        let [x, y] = [INNER, OUTER].map(|slot| problem.axes[slot].counted(at[slot]) as u64);
        sum.mean(x * y, problem.output_dtype)
    } else {
        sum.sum(problem.output_dtype)
    };
    // SAFETY: as for this function.
    unsafe { write_result(problem, at, bits, 0) };
}

unsafe fn write_result(problem: &Problem, at: Position, value: u64, index: u64) {
    let offset = |strides: [isize; 4]| (0..4).map(|slot| at[slot] as isize * strides[slot]).sum();
    if let Some(values) = problem.values {
        let address = values.wrapping_add_signed(offset(array::from_fn(|slot| problem.axes[slot].values_stride)));
        // SAFETY: the caller vouches for the result's place.
        unsafe { write(address, problem.output_dtype.size(), value) };
    }
    if let Some(indices) = problem.indices {
        let address = indices.wrapping_add_signed(offset(array::from_fn(|slot| problem.axes[slot].indices_stride)));
        // SAFETY: as above.
        unsafe { write(address, size_of::<i64>(), index) };
    }
}

/// Visits the bits and the index of each real element under a result's window.
#[inline(always)]
unsafe fn for_each_tap(problem: &Problem, mut at: Position, size: usize, mut visit: impl FnMut(u64, i64)) {
    let (inner, outer) = (&problem.axes[INNER], &problem.axes[OUTER]);
    let (across, down) = (inner.taps(at[INNER]), outer.taps(at[OUTER]));
    if across.count == 0 {
        return;
    }
    (at[INNER], at[OUTER]) = (across.first, down.first);
    let (mut address, mut index) = (problem.data, problem.first_index);
    for (position, axis) in at.into_iter().zip(&problem.axes) {
        address = address.wrapping_add_signed(position as isize * axis.stride);
        index += position as i64 * axis.index_weight;
    }
    let (across, down) =
        (Steps::along(inner, across.count, inner.dilation), Steps::along(outer, down.count, outer.dilation));
    for y in 0..down.count {
        let mut tap = down.advance((address, index), y);
        for _ in 0..across.count {
            // SAFETY: a real tap is an element of the input.
            visit(unsafe { read(tap.0, size) }, tap.1);
            tap = across.advance(tap, 1);
        }
    }
}
