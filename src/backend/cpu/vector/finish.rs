//! Turns a line of states into packed results of the output type.
//!
//! # Safety
//! Each function here needs a processor with `I`, and a batch that holds its kind of states.

use std::mem::MaybeUninit;
use std::slice;

use num_traits::{AsPrimitive, PrimInt};

use super::bracket::{Evidence, SMALL_DIVISOR, UNSETTLED};
use super::convert::{SMALL_INTEGER, map, round, small_integer_to_f64, widen};
use super::divisors::Divisors;
use super::isa::Isa;
use super::state::{Compensated, Line, load};
use crate::backend::cpu::memory::write;
use crate::exact::{Number, Order, Word};
use crate::problem::{Dtype, INNER, OUTER, Op, Problem};

/// How many results pass through the stack at a time.
const CHUNK: usize = 512;

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub problem: &'a Problem,
    pub order: Order,
    pub states: Line,
    pub len: usize,
    pub evidence: Evidence,
    pub divisors: &'a Divisors<'a>,
    /// Each of these three has room for `len` packed items, where the problem has a use for it.
    pub values: usize,
    pub upper_values: usize,
    pub indices: usize,
}

impl Batch<'_> {
    unsafe fn states<T>(&self) -> &[T] {
        // SAFETY: the caller names the type that the line holds.
        unsafe { slice::from_raw_parts(self.states.address as *const T, self.len) }
    }

    fn value(&self, i: usize) -> usize {
        self.values + i * self.problem.output_dtype.size()
    }
}

pub unsafe fn keys<I: Isa, W: Word>(batch: &Batch) {
    let (order, dtype, output) = (batch.order, batch.problem.dtype, batch.problem.output_dtype);
    // SAFETY: as for the module; a chunk's elements and doubles are written before they are read.
    unsafe {
        let keys = batch.states::<W>();
        let to_elements = |keys, to| map::<I, W, W>(keys, to, move |key| order.element(key));
        if output == dtype {
            return to_elements(keys, batch.values);
        }
        // The absolute value of an integer may not fit the element's own type.
        if dtype.size() == 8 || (batch.problem.op == Op::MaxAbs && !dtype.is_float()) {
            for (i, key) in keys.iter().enumerate() {
                write(batch.value(i), output.size(), order.value(key.as_(), output));
            }
            return;
        }
        let (mut elements, mut doubles) = (MaybeUninit::<[W; CHUNK]>::uninit(), [0.0; CHUNK]);
        for (i, keys) in keys.chunks(CHUNK).enumerate() {
            to_elements(keys, elements.as_mut_ptr() as usize);
            widen::<I>(elements.as_ptr() as usize, dtype, &mut doubles[..keys.len()]);
            round::<I>(&doubles[..keys.len()], batch.value(i * CHUNK), output);
        }
    }
}

pub unsafe fn indexed_keys<I: Isa, W: Word, K: PrimInt + AsPrimitive<u64>>(batch: &Batch) {
    let (order, half) = (batch.order, 4 * size_of::<K>());
    let index = move |state: K| {
        if order.is_skipped((state >> half).as_()) { u64::MAX } else { !state.as_() & u64::MAX >> (64 - half) }
    };
    let mut chunk = MaybeUninit::<[W; CHUNK]>::uninit();
    let line = Line { address: chunk.as_mut_ptr() as usize, ..batch.states };
    // SAFETY: as for the module; a chunk's keys are written before they are read.
    unsafe {
        map::<I, _, _>(batch.states(), batch.indices, index);
        if batch.problem.values.is_some() {
            for (i, states) in batch.states::<K>().chunks(CHUNK).enumerate() {
                map::<I, _, _>(states, line.address, move |state| W::truncated((state >> half).as_()));
                keys::<I, W>(&Batch { states: line, len: states.len(), values: batch.value(i * CHUNK), ..*batch });
            }
        }
    }
}

pub unsafe fn integers<I: Isa, T: Copy + Into<i128>>(batch: &Batch) {
    let output = batch.problem.output_dtype;
    // SAFETY: as for the module.
    unsafe {
        let sums = batch.states::<T>();
        let is_small = |sum: T| i64::try_from(sum.into()).is_ok_and(|sum| sum.unsigned_abs() < SMALL_INTEGER as u64);
        if batch.divisors.largest < SMALL_DIVISOR && I::run(|| sums.iter().fold(true, |all, &sum| all & is_small(sum)))
        {
            let sum = |i: usize| (*sums.get_unchecked(i)).into();
            let double = move |i| {
                if size_of::<T>() == 4 { f64::from(sum(i) as i32) } else { small_integer_to_f64(sum(i) as i64) }
            };
            return exact_quotients::<I>(batch, double);
        }
        for (i, &sum) in sums.iter().enumerate() {
            let mut divisor = 0.0;
            batch.divisors.list(i, slice::from_mut(&mut divisor));
            write(batch.value(i), output.size(), Number::from(sum.into()).divided_by(divisor as u64).to_bits(output));
        }
    }
}

/// Returns whether it wrote upper ends.
pub unsafe fn doubles<I: Isa>(batch: &Batch) -> bool {
    let Problem { dtype, skip_nan, ref axes, .. } = *batch.problem;
    let margin =
        batch.evidence.margin(dtype, axes[INNER].most_taps() * axes[OUTER].most_taps(), batch.divisors.largest);
    // SAFETY: as for the module.
    unsafe {
        let sums = batch.states::<f64>();
        let sum = move |i: usize| *sums.get_unchecked(i);
        // These sums skip nothing, so a NaN that should have been skipped leaves its result unsettled.
        if margin == 0.0 && !(skip_nan && I::run(|| sums.iter().fold(false, |any, sum| any | sum.is_nan()))) {
            exact_quotients::<I>(batch, sum);
            return false;
        }
        round_ends::<I, true>(batch, move |i, divisor| {
            let ends = ((sum(i) - margin) / divisor, (sum(i) + margin) / divisor);
            if skip_nan & sum(i).is_nan() { UNSETTLED } else { ends }
        });
    }
    true
}

pub unsafe fn compensated<I: Isa>(batch: &Batch) {
    let (states, is_mean) = (batch.states, batch.problem.op == Op::Mean);
    let counted = move |sum: Compensated, divisor: f64| if is_mean { divisor - sum.special } else { divisor };
    // SAFETY: as for the module.
    unsafe {
        let sum = move |i| load::<Compensated>(states, i);
        if batch.problem.output_dtype == Dtype::F64 {
            round_ends::<I, true>(
                batch,
                #[inline(always)]
                move |i, divisor| sum(i).wide_ends(counted(sum(i), divisor)),
            );
        } else {
            round_ends::<I, true>(
                batch,
                #[inline(always)]
                move |i, divisor| sum(i).narrow_ends(counted(sum(i), divisor)),
            );
        }
    }
}

/// Division is slow, and a power of two needs none.
unsafe fn exact_quotients<I: Isa>(batch: &Batch, sum: impl Fn(usize) -> f64) {
    let largest = batch.divisors.largest;
    // SAFETY: as for the module.
    unsafe {
        if batch.divisors.are_even() && (largest as u64).is_power_of_two() {
            let reciprocal = 1.0 / largest;
            round_ends::<I, false>(batch, move |i, _| (sum(i) * reciprocal, 0.0));
        } else {
            round_ends::<I, false>(batch, move |i, divisor| (sum(i) / divisor, 0.0));
        }
    }
}

/// Rounds the lower of each result's `ends` into the values and, if `BOTH`, the upper into the upper values.
unsafe fn round_ends<I: Isa, const BOTH: bool>(batch: &Batch, ends: impl Fn(usize, f64) -> (f64, f64)) {
    let Batch { len, divisors, values, upper_values, .. } = *batch;
    let output = batch.problem.output_dtype;
    // SAFETY: as for the module; a chunk's ends are written before they are read.
    unsafe {
        I::run(
            #[inline(always)]
            move || {
                let ends = ends;
                let (mut lower, mut upper) = ([MaybeUninit::uninit(); CHUNK], [MaybeUninit::uninit(); CHUNK]);
                let mut list = [MaybeUninit::uninit(); CHUNK];
                list[..len.min(CHUNK)].fill(MaybeUninit::new(divisors.largest));
                let list = slice::from_raw_parts_mut(list.as_mut_ptr().cast::<f64>(), len.min(CHUNK));
                for first in (0..len).step_by(CHUNK) {
                    let count = CHUNK.min(len - first);
                    if !divisors.are_even() {
                        divisors.list(first, &mut list[..count]);
                    }
                    for i in 0..count {
                        let (low, high) = ends(first + i, *list.get_unchecked(i));
                        lower[i].write(low);
                        if BOTH {
                            upper[i].write(high);
                        }
                    }
                    let offset = first * output.size();
                    round::<I>(slice::from_raw_parts(lower.as_ptr().cast(), count), values + offset, output);
                    if BOTH {
                        round::<I>(slice::from_raw_parts(upper.as_ptr().cast(), count), upper_values + offset, output);
                    }
                }
            },
        );
    }
}
