//! Turns the limbs and the counts of running sums into results that are floats.

use super::one_by_one;
use super::terms::Nans;
use crate::backend::cpu::arithmetic::{
    Digit, Expansion, NARROW_DIVISOR_LIMIT, Place, Rescaling, RunDivisors, Scale, Shifter, WIDE_DIVISOR_LIMIT,
};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{States, Totals};
use crate::backend::cpu::tuning::RESULTS_PER_PASS;
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::problem::Dtype;

/// In the order of their planes.
pub const INFINITIES: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

pub fn write(
    isa: impl Isa,
    scale: &Scale,
    sums: Line,
    nans: Nans,
    writer: &mut Writer,
    spare: &mut Buffer,
) -> Result<()> {
    let is_wide = writer.output_dtype() == Dtype::F64;
    let limit = if is_wide { WIDE_DIVISOR_LIMIT } else { NARROW_DIVISOR_LIMIT };
    let Some(rescaling) = Rescaling::new(scale).filter(|_| writer.largest_divisor() < limit) else {
        one_by_one::write(scale, sums, nans, writer);
        return Ok(());
    };
    // Most sums of `f32` are one digit, and most of `f64` two that need no carry. Those take a single loop.
    if rescaling.is_compact && scale.has_short_limbs && scale.sum_planes() == scale.limbs.len() {
        match (writer.output_dtype(), &scale.digits[..]) {
            (Dtype::F32, [only]) => return singles_of_one_digit(isa, rescaling.place(only), sums, writer),
            (Dtype::F64, [low, high]) => {
                return doubles_of_two_digits(isa, [rescaling.place(low), rescaling.place(high)], sums, writer);
            }
            _ => {}
        }
    }
    let (lows, spare) = spare.items::<f64>(2 * RESULTS_PER_PASS)?.split_at_mut(RESULTS_PER_PASS);
    writer.quotients(isa, |first, divisors, highs| {
        let (sums, lows) = (sums.skip(first), &mut lows[..highs.len()]);
        let digits = Digits { digits: &scale.digits, has_short_limbs: scale.has_short_limbs, sums, rescaling };
        if is_wide {
            digits.join::<true>(isa, highs, lows, bytemuck::cast_slice_mut(spare));
        } else {
            digits.join::<false>(isa, highs, lows, bytemuck::cast_slice_mut(spare));
        }
        let skipped = scale.nans.filter(|_| nans == Nans::ShrinkDivisor);
        let list = &mut spare[..highs.len()];
        let divisors = skipped.map_or(divisors, |plane| less_skipped(isa, divisors, sums.fields(plane), list));
        if is_wide {
            divide_wide(isa, divisors, rescaling, highs, lows);
        } else {
            divide_narrow(isa, divisors, rescaling, highs);
        }
        let nans = scale.nans.filter(|_| nans == Nans::Decide);
        if nans.or(scale.infinities).is_some() {
            overrule(isa, sums, scale.infinities, nans, highs);
        }
    })
}

#[inline(never)]
fn singles_of_one_digit(isa: impl Isa, place: Place, sums: Line, writer: &mut Writer) -> Result<()> {
    let sums = &States::<Totals<i64, 1>>::new(sums, writer.results());
    writer.rounded(
        isa,
        sums,
        #[inline(always)]
        move |Totals([units]), divisor| divisor.divide(place.whole(units)) as f32,
    )
}

#[inline(never)]
fn doubles_of_two_digits(isa: impl Isa, [lower, upper]: [Place; 2], sums: Line, writer: &mut Writer) -> Result<()> {
    let sums = &States::<Totals<i64, 2>>::new(sums, writer.results());
    writer.rounded(
        isa,
        sums,
        #[inline(always)]
        move |Totals([low, high]), divisor| {
            Expansion::<true>::of_two(lower.whole(low), upper.whole(high)).compact_quotient(divisor)
        },
    )
}

/// The digits of a run of sums.
#[derive(Clone, Copy)]
struct Digits<'a> {
    digits: &'a [Digit],
    has_short_limbs: bool,
    sums: Line<'a>,
    rescaling: Rescaling,
}

impl<'a> Digits<'a> {
    /// The sums of a digit's limb, and a mask that clears them where it has none.
    #[inline(always)]
    fn units(self, digit: &Digit, len: usize) -> (&'a [i64], i64) {
        (&self.sums.fields(digit.limb.unwrap_or(0))[..len], if digit.limb.is_some() { -1 } else { 0 })
    }

    /// Makes each sum an [`Expansion`]. One pass takes the two lowest digits, and one more each further digit.
    #[inline(never)]
    fn join<const WIDE: bool>(self, isa: impl Isa, highs: &mut [f64], lows: &mut [f64], carries: &mut [i64]) {
        isa.run(
            #[inline(always)]
            move || {
                let (this, len, highs) = (self, highs.len(), highs);
                let (lows, carries) = (&mut lows[..len], &mut carries[..len]);
                let (lowest, lowest_place) =
                    (this.units(&this.digits[0], len).0, this.rescaling.place(&this.digits[0]));
                let Some(second) = this.digits.get(1) else {
                    for i in 0..len {
                        highs[i] = lowest_place.whole(lowest[i]);
                    }
                    return if WIDE {
                        lows.fill(0.0)
                    };
                };
                let mut store = |i: usize, sum: Expansion<WIDE>| {
                    highs[i] = sum.high;
                    if WIDE {
                        lows[i] = sum.low;
                    }
                };
                let ((units, mask), place) = (this.units(second, len), this.rescaling.place(second));
                // Two parts may overlap, so they need no carry if each is a double.
                if this.digits.len() == 2 && this.has_short_limbs {
                    for i in 0..len {
                        store(i, Expansion::of_two(lowest_place.whole(lowest[i]), place.whole(units[i])));
                    }
                    return;
                }
                if this.digits.len() == 2 && second.limb.is_none() {
                    for (i, &units) in lowest.iter().enumerate() {
                        let [low, high] = lowest_place.halves(units);
                        store(i, Expansion::of_two(low, high));
                    }
                    return;
                }
                for i in 0..len {
                    let (low, carry) = lowest_place.split(lowest[i]);
                    let high;
                    (high, carries[i]) = place.split((units[i] & mask).wrapping_add(carry));
                    store(i, Expansion::of_two(low, high));
                }
                for digit in &this.digits[2..] {
                    let ((units, mask), place) = (this.units(digit, len), this.rescaling.place(digit));
                    for i in 0..len {
                        let value;
                        (value, carries[i]) = place.split((units[i] & mask).wrapping_add(carries[i]));
                        let sum = Expansion::<WIDE> { high: highs[i], low: lows[i] }.plus(value);
                        highs[i] = sum.high;
                        if WIDE {
                            lows[i] = sum.low;
                        }
                    }
                }
            },
        );
    }
}

fn less_skipped<'a>(isa: impl Isa, divisors: RunDivisors, skipped: &[i64], list: &'a mut [f64]) -> RunDivisors<'a> {
    let (len, to) = (list.len(), &mut *list);
    isa.run(
        #[inline(always)]
        move || {
            let (to, skipped) = (&mut to[..len], &skipped[..len]);
            divisors.for_each::<_, f64>(isa, len, |i, all| to[i] = all.value - Shifter::INTEGERS.value(skipped[i]));
        },
    );
    RunDivisors::Listed(list)
}

/// A divisor of zero gives NaN, here and in [`divide_narrow`], which is the mean of nothing.
fn divide_wide(isa: impl Isa, divisors: RunDivisors, rescaling: Rescaling, highs: &mut [f64], lows: &[f64]) {
    isa.run(
        #[inline(always)]
        move || {
            let (len, highs, rescaling) = (highs.len(), highs, rescaling);
            let lows = &lows[..len];
            if rescaling.is_compact {
                return divisors.for_each(
                    isa,
                    len,
                    #[inline(always)]
                    |i, divisor| {
                        highs[i] = Expansion::<true> { high: highs[i], low: lows[i] }.compact_quotient(divisor)
                    },
                );
            }
            divisors.for_each(
                isa,
                len,
                #[inline(always)]
                |i, divisor| highs[i] = Expansion::<true> { high: highs[i], low: lows[i] }.quotient(divisor, rescaling),
            );
        },
    );
}

/// Undoing the rescaling is inexact only far outside the range of any narrower type.
fn divide_narrow(isa: impl Isa, divisors: RunDivisors, rescaling: Rescaling, sums: &mut [f64]) {
    isa.run(
        #[inline(always)]
        move || {
            let (sums, back) = (sums, rescaling.back);
            divisors.for_each(isa, sums.len(), |i, divisor| sums[i] = divisor.divide(sums[i]) * back);
        },
    );
}

/// A term that is not finite decides the result by itself.
fn overrule(isa: impl Isa, sums: Line, infinities: Option<usize>, nans: Option<usize>, quotients: &mut [f64]) {
    isa.run(
        #[inline(always)]
        move || {
            let (len, quotients) = (quotients.len(), quotients);
            let counts = |plane: usize| &sums.fields::<i64>(plane)[..len];
            if let Some([plus, minus]) = infinities.map(|first| [counts(first), counts(first + 1)]) {
                for i in 0..len {
                    let part = |count: i64, infinity: f64| if count == 0 { 0.0 } else { infinity };
                    let sum = part(plus[i], INFINITIES[0]) + part(minus[i], INFINITIES[1]);
                    quotients[i] = if sum == 0.0 { quotients[i] } else { sum };
                }
            }
            if let Some(nans) = nans.map(counts) {
                for i in 0..len {
                    quotients[i] = if nans[i] == 0 { quotients[i] } else { f64::NAN };
                }
            }
        },
    );
}
