//! Divides and rounds exact sums of integers, in the narrowest arithmetic that gives the right bits.

use bytemuck::Pod;

use super::Writer;
use crate::backend::cpu::arithmetic::{
    ByteDivisor, Divisor, RunDivisors, SMALL_DIVISOR, SMALL_INTEGER, Shifter, nearest_of_single,
};
use crate::backend::cpu::state::{State, States};
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::problem::Dtype;

/// A [`Divisor`] can be an `f32` below this.
const SINGLE_DIVISOR_LIMIT: u64 = 1 << 19;
/// Below this divisor, a sum of 64-bit elements is below 2^94, so that its upper half suits [`long_mean`]. The
/// remainder there is then a small integer too: `2^15 * 2^30 + 2^32 < 2^51`.
const LONG_DIVISOR_LIMIT: u64 = 1 << 30;

impl Writer<'_> {
    /// Takes sums whose magnitudes are below `2^bits`.
    pub fn integers<S: State>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        bits: u32,
        sum: impl Fn(S) -> i128 + Copy,
    ) -> Result<()> {
        // An `f32` holds a sum of 24 bits. A quotient `s / d` that is no tie between two integers lies at least
        // `1 / 2d` from one. Rounding it to an `f32` moves it by at most `2^-24 * s / d`, which is less for 23 bits.
        let single_bits = match self.dtype {
            Dtype::F32 => 24,
            Dtype::U8 | Dtype::I8 | Dtype::U16 | Dtype::I16 => 23,
            Dtype::F64 | Dtype::F16 | Dtype::Bf16 | Dtype::U32 | Dtype::I32 | Dtype::U64 | Dtype::I64 => 0,
        };
        let is_narrow = size_of::<S>() <= size_of::<i32>();
        if is_narrow && bits <= single_bits && self.divisors.largest < SINGLE_DIVISOR_LIMIT {
            return self.in_singles(isa, states, move |state| sum(state) as i32 as f32);
        }
        // A small sum is a double, and so is each tie between two integers near its quotient.
        let is_large = |state| !i64::try_from(sum(state)).is_ok_and(|sum| sum.unsigned_abs() < SMALL_INTEGER as u64);
        if self.largest_divisor() >= SMALL_DIVISOR || (bits > SMALL_INTEGER.ilog2() && states.any(isa, is_large)) {
            self.numbers(states, |state| sum(state).into());
            return Ok(());
        }
        self.sums(isa, states, move |state| {
            if is_narrow { f64::from(sum(state) as i32) } else { Shifter::INTEGERS.value(sum(state) as i64) }
        })
    }

    fn in_singles<S: State>(&mut self, isa: impl Isa, states: &States<S>, sum: impl Fn(S) -> f32 + Copy) -> Result<()> {
        let dtype = self.dtype;
        self.for_each_run(&mut |first, divisors, values, spare| {
            let count = spare.len();
            let quotients: &mut [f32] =
                if dtype.is_float() { bytemuck::cast_slice_mut(values) } else { bytemuck::cast_slice_mut(spare) };
            isa.run(
                #[inline(always)]
                move || {
                    let (states, quotients, sum) = (states.slice(first, count), &mut quotients[..count], sum);
                    divisors.for_each(
                        isa,
                        count,
                        #[inline(always)]
                        |i, divisor| quotients[i] = divisor.divide(sum(states.get(i))),
                    );
                },
            );
            if !dtype.is_float() {
                round_singles(isa, &bytemuck::cast_slice(spare)[..count], values, dtype);
            }
        })
    }

    /// Whether [`Self::byte_means`] serves sums of bytes with or without a sign.
    pub fn takes_byte_means(&self, is_signed: bool) -> bool {
        let dtype = if is_signed { Dtype::I8 } else { Dtype::U8 };
        self.op.divides() && self.dtype == dtype && self.divisors.largest <= ByteDivisor::MOST.into()
    }

    /// Takes the bits of sums of bytes. A mean fits their type, so nothing is clamped.
    #[inline(never)]
    pub fn byte_means(&mut self, isa: impl Isa, sums: &[u16]) -> Result<()> {
        let is_signed = self.dtype == Dtype::I8;
        self.for_each_run(&mut |first, divisors, values, _| {
            let means = values.iter_mut().zip(&sums[first..]);
            isa.run(
                #[inline(always)]
                move || match divisors {
                    RunDivisors::Same(divisor) => {
                        let divisor = ByteDivisor::new(divisor as u16);
                        // With a constant for each, the loop of the usual case has fewer steps.
                        match (is_signed, divisor.has_ties()) {
                            (false, false) => means.for_each(|(mean, &sum)| *mean = divisor.mean(sum, false, false)),
                            _ => means.for_each(|(mean, &sum)| *mean = divisor.mean(sum, is_signed, true)),
                        }
                    }
                    RunDivisors::Listed(divisors) => means.zip(divisors).for_each(|((mean, &sum), &divisor)| {
                        let sum = if is_signed { f32::from(sum.cast_signed()) } else { f32::from(sum) };
                        *mean = nearest_of_single(sum / divisor as f32) as u8;
                    }),
                },
            );
        })
    }

    /// Whether [`Self::long_means`] serves elements of this type.
    pub fn takes_long_means(&self, dtype: Dtype) -> bool {
        self.op.divides()
            && dtype == self.dtype
            && dtype.size() == size_of::<i64>()
            && self.divisors.largest < LONG_DIVISOR_LIMIT
    }

    /// Takes each sum of 64-bit integers as `upper * 2^32 + lower`, with both below 2^62 in magnitude. A mean fits its
    /// elements' type, so nothing is clamped.
    pub fn long_means<S: State>(
        &mut self,
        isa: impl Isa,
        states: &States<S>,
        upper_and_lower: impl Fn(S) -> [i64; 2] + Copy,
    ) -> Result<()> {
        self.for_each_run(&mut |first, divisors, values, spare| {
            let (count, means) = (spare.len(), bytemuck::cast_slice_mut::<u8, i64>(values));
            isa.run(
                #[inline(always)]
                move || {
                    let states = states.slice(first, count);
                    let means = &mut means[..count];
                    divisors.for_each(
                        isa,
                        count,
                        #[inline(always)]
                        |i, divisor| means[i] = long_mean(upper_and_lower(states.get(i)), divisor),
                    );
                },
            );
        })
    }
}

/// A mean is below 2^64, so doubles give a multiple of 2^14 within 2^15 of it. The remainder of that is small, so the
/// lowest 64 bits of the sum give it exactly. The multiple is even, so it changes no tie.
#[inline(always)]
fn long_mean([upper, lower]: [i64; 2], divisor: Divisor<f64>) -> i64 {
    let (whole, top) = (Shifter::INTEGERS, upper.wrapping_add(lower >> 32));
    let roughly = whole.larger(64).value(top >> 32) + whole.larger(32).value(top & 0xffff_ffff);
    let estimate = whole.larger(14).units(divisor.estimate(roughly)) << 14;
    let remainder = (upper << 32).wrapping_add(lower).wrapping_sub(estimate.wrapping_mul(whole.units(divisor.value)));
    estimate.wrapping_add(whole.units(divisor.divide(whole.value(remainder))))
}

/// Rounds to an integer type of at most 16 bits.
#[inline(never)]
fn round_singles(isa: impl Isa, from: &[f32], to: &mut [u8], dtype: Dtype) {
    #[inline(always)]
    fn each<W: Pod>(isa: impl Isa, from: &[f32], to: &mut [u8], [least, most]: [i32; 2], narrow: impl Fn(i32) -> W) {
        let to: &mut [W] = bytemuck::cast_slice_mut(to);
        isa.run(
            #[inline(always)]
            move || {
                for (to, &quotient) in to.iter_mut().zip(from) {
                    *to = narrow(nearest_of_single(quotient).max(least).min(most));
                }
            },
        );
    }
    match dtype {
        Dtype::U8 => each(isa, from, to, [0, u8::MAX.into()], |whole| whole as u8),
        Dtype::I8 => each(isa, from, to, [i8::MIN.into(), i8::MAX.into()], |whole| whole as i8),
        Dtype::U16 => each(isa, from, to, [0, u16::MAX.into()], |whole| whole as u16),
        Dtype::I16 => each(isa, from, to, [i16::MIN.into(), i16::MAX.into()], |whole| whole as i16),
        Dtype::F32 | Dtype::F64 | Dtype::F16 | Dtype::Bf16 | Dtype::U32 | Dtype::I32 | Dtype::U64 | Dtype::I64 => {
            unreachable!("wider results are rounded from doubles")
        }
    }
}
