//! Kinds of data, each aimed at a way of getting a result wrong.

use super::{magnitude, one_in, pick};
use crate::case::{Case, Op};
use crate::dtype::{Dtype, scaled};
use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub enum Data {
    /// Floats of a few binades around 1; any integer.
    Ordinary,
    Positive,
    Negative,
    /// Three values, so that every extreme is tied.
    Ties,
    Equal,
    /// Rising or falling, so that each extreme stands at an edge.
    Ramp,
    /// Huge values that cancel, among ordinary ones.
    Cancelling,
    /// Close to the largest value, so that sums overflow on the way.
    Huge,
    /// Subnormal floats; integers next to zero.
    Tiny,
    /// Sums that fall on, or a hair from, the middle between two values of the output type.
    RoundingTies,
    /// Every exponent.
    Wide,
    Zeros,
    /// About one NaN, infinity or integer limit for each result.
    RareSpecials,
    /// Little else than those.
    Specials,
    /// So many NaNs that some results have nothing else.
    MostlyNan,
    /// A few units around a level of any size, so that nearly all of a sum of squares cancels.
    Level,
    /// A level, with about one element of any size for each result.
    Outliers,
    /// Magnitudes that rise or fall through any range of exponents, so that no scale lasts.
    Growing,
    /// Magnitudes whose squares or roots are barely subnormal in the output type, or barely overflow it.
    Marginal,
    /// Numbers of so few bits that sums of their squares are often ties, and among them the smallest value.
    FewBits,
}
use Data::*;

pub fn random(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let kinds: &[Data] = if case.op.is_extreme() {
        &[Ordinary, Ordinary, Positive, Negative, Ties, Ties, Equal, Ramp, Tiny, Wide]
    } else if case.op.is_moment() {
        &[Ordinary, Equal, Cancelling, Huge, Tiny, Wide, Level, Level, Outliers, Growing, Growing, Marginal, FewBits]
    } else {
        &[Ordinary, Positive, Equal, Cancelling, Cancelling, Huge, Tiny, RoundingTies, RoundingTies, Wide, Growing]
    };
    let kinds = if one_in(rng, if case.op == Op::Count { 2 } else { 4 }) {
        &[Zeros, RareSpecials, RareSpecials, Specials, MostlyNan]
    } else {
        kinds
    };
    pick(rng, kinds).generate(rng, case)
}

impl Data {
    pub fn generate(self, rng: &mut Rng, case: &Case) -> Vec<u64> {
        let dtype = case.dtype;
        let sign = if dtype.is_signed() { dtype.mask() / 2 + 1 } else { 0 };
        let per_result = case.per_result();
        let few = [(); 3].map(|()| ordinary(rng, dtype));
        let rounding = rounding_ties(dtype, case.output.unwrap_or(dtype));
        let one_sign = rng.bool();
        let (level, spread) = level(rng, dtype);
        let [first, last] = if let Marginal = self { marginal_exponents(rng, case) } else { exponents(rng, dtype) };
        let few_bits = case.output.unwrap_or(dtype).precision().div_ceil(2).saturating_sub(rng.u32(..5));
        let few_bits = few_bits.clamp(1, dtype.precision());
        let element = |i: usize| match self {
            Ordinary | Ramp | Cancelling => ordinary(rng, dtype),
            Positive => ordinary(rng, dtype) & !sign,
            Negative => ordinary(rng, dtype) | sign,
            Ties => pick(rng, &few),
            Equal => few[0],
            Huge if one_sign => huge(rng, dtype),
            Huge => flip(huge(rng, dtype), dtype, rng.bool()),
            Tiny => flip(rng.u64(..dtype.float().map_or(3, |float| 2 << float.fraction)), dtype, rng.bool()),
            RoundingTies if rng.usize(..=per_result) < 4 => pick(rng, &rounding),
            RoundingTies => 0,
            Wide => flip(rng.u64(..dtype.highest()), dtype, rng.bool()),
            Zeros => flip(0, dtype, one_sign != one_in(rng, per_result + 1)),
            RareSpecials if one_in(rng, per_result + 1) => special(rng, dtype),
            Specials if !one_in(rng, 8) => special(rng, dtype),
            MostlyNan if !one_in(rng, per_result + 1) => nan(rng, dtype),
            Outliers if one_in(rng, 2 * per_result + 1) => flip(rng.u64(..dtype.highest()), dtype, rng.bool()),
            Level | Outliers => flip(level + rng.u64(..=spread), dtype, one_sign),
            Growing | Marginal => {
                let exponent = first + ((i as f64 / case.len() as f64) * f64::from(last - first)) as i32;
                flip(below_power(rng, dtype, exponent), dtype, !one_sign && rng.bool())
            }
            FewBits if one_in(rng, 2 * per_result + 1) => 1,
            FewBits => flip(dtype.of(rng.u64(..1 << few_bits) as f64), dtype, rng.bool()),
            RareSpecials | Specials | MostlyNan => ordinary(rng, dtype),
        };
        let mut elements: Vec<u64> = (0..case.len()).map(element).collect();
        match self {
            Ramp if one_sign => elements.sort_unstable(),
            Ramp => elements.sort_unstable_by(|a, b| b.cmp(a)),
            Cancelling => plant_cancelling(rng, case, per_result, &mut elements),
            _ => {}
        }
        elements
    }
}

fn flip(bits: u64, dtype: Dtype, negate: bool) -> u64 {
    match dtype.float() {
        Some(float) if negate => bits ^ float.sign(),
        None if negate && dtype.is_signed() => bits.wrapping_neg() & dtype.mask(),
        _ => bits,
    }
}

pub fn ordinary(rng: &mut Rng, dtype: Dtype) -> u64 {
    let Some(float) = dtype.float() else { return rng.u64(..) & dtype.mask() };
    let least = (float.bias() as u64 - 4) << float.fraction;
    flip(least + rng.u64(..8 << float.fraction), dtype, rng.bool())
}

fn huge(rng: &mut Rng, dtype: Dtype) -> u64 {
    dtype.highest() - dtype.float().map_or(rng.u64(..3), |float| rng.u64(1..2 << float.fraction))
}

/// The bits of a positive value, and how many of its successors go with it. They often straddle a power of two.
fn level(rng: &mut Rng, dtype: Dtype) -> (u64, u64) {
    let spread = magnitude(rng, 1, 1 << (dtype.precision() / 2)) as u64;
    let usual = dtype.float().map_or(dtype.highest() / 2, |_| dtype.of(30_000.0));
    let (anywhere, straddling) = (rng.u64(..dtype.highest()), dtype.of(64.0).saturating_sub(spread / 2));
    (pick(rng, &[usual, usual, anywhere, straddling, u64::MAX]).min(dtype.largest() - spread), spread)
}

/// Two exponents of the type, any distance apart, in either order.
fn exponents(rng: &mut Rng, dtype: Dtype) -> [i32; 2] {
    let [least, most] = dtype.exponents();
    let width = magnitude(rng, 4, (most - least) as usize) as i32;
    let anywhere = rng.i32(least..=most - width);
    let low = pick(rng, &[anywhere, (-width / 2).clamp(least, most - width)]);
    if one_in(rng, 4) { [low + width, low] } else { [low, low + width] }
}

/// The exponents around those that bring the case's results to either end of the output type.
fn marginal_exponents(rng: &mut Rng, case: &Case) -> [i32; 2] {
    let output = case.output.unwrap_or(case.dtype);
    let [least, most] = output.exponents();
    let subnormal = least + rng.i32(0..output.precision() as i32);
    let middle = pick(rng, &[least, subnormal, most]) / if case.op.is_root() { 1 } else { 2 };
    [middle - 2, middle + 3]
}

/// A positive value below 2 to the power, or below the nearest power that the type has, with random bits to the last.
fn below_power(rng: &mut Rng, dtype: Dtype, exponent: i32) -> u64 {
    let [least, most] = dtype.exponents();
    let exponent = exponent.clamp(least + 1, most);
    match dtype.float() {
        Some(_) => dtype.of(scaled(rng.f64(), exponent)).min(dtype.largest()),
        None => rng.u64(..) >> (64 - exponent),
    }
}

/// Of either sign, quiet or signalling, with any payload. An integer has its highest value instead.
pub fn nan(rng: &mut Rng, dtype: Dtype) -> u64 {
    let Some(float) = dtype.float() else { return dtype.highest() };
    let any = rng.u64(float.infinity() + 1..float.sign());
    flip(pick(rng, &[any, float.nan(), float.infinity() + 1, float.sign() - 1]), dtype, rng.bool())
}

pub fn special(rng: &mut Rng, dtype: Dtype) -> u64 {
    let choices = [nan(rng, dtype), dtype.highest(), dtype.lowest(), dtype.highest() - 1, flip(0, dtype, true), 1];
    pick(rng, &choices)
}

/// A power of two, its neighbour in `output`, half the step between them, and values that tip such a tie.
fn rounding_ties(dtype: Dtype, output: Dtype) -> [u64; 8] {
    let fraction = output.float().map_or(0, |float| float.fraction as i32);
    let big = 2f64.powi(if dtype.float().is_some() { 10 } else { fraction + 2 });
    let half = big / 2f64.powi(fraction + 1);
    let [big, next, half] = [big, big + 2.0 * half, half].map(|value| dtype.of(value));
    [big, big, next, half, half, flip(half, dtype, true), 1, flip(1, dtype, true)]
}

/// Plants blocks of [[x, -x], [-x, x]], which cancel along rows, down columns and in most windows.
fn plant_cancelling(rng: &mut Rng, case: &Case, per_result: usize, elements: &mut [u64]) {
    let [batch, rows, cols, channels] = case.shape;
    let (height, width) = (rows.clamp(1, 2), cols.clamp(1, 2));
    let rarity = pick(rng, &[1, 2, per_result / 8 + 1, per_result + 1]);
    let overflowing = rng.bool();
    for top in (0..batch * rows).filter(|top| top % rows % height == 0 && top % rows + height <= rows) {
        for (left, k) in (0..cols / width).flat_map(|i| (0..channels).map(move |k| (i * width, k))) {
            if one_in(rng, rarity) {
                let highest = case.dtype.highest();
                let x = if overflowing { huge(rng, case.dtype) } else { rng.u64(highest / 2..highest) };
                for (r, c) in (0..height).flat_map(|r| (0..width).map(move |c| (r, c))) {
                    elements[((top + r) * cols + left + c) * channels + k] = flip(x, case.dtype, r != c);
                }
            }
        }
    }
}
