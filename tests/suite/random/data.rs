//! Kinds of data, each aimed at a way of getting a result wrong.

use super::{one_in, pick};
use crate::case::{Case, Scope};
use crate::dtype::Dtype;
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
}
use Data::*;

pub fn random(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let kinds: &[Data] = if case.op.is_sum() {
        &[Ordinary, Positive, Equal, Cancelling, Cancelling, Huge, Tiny, RoundingTies, RoundingTies, Wide]
    } else {
        &[Ordinary, Ordinary, Positive, Negative, Ties, Ties, Equal, Ramp, Tiny, Wide]
    };
    let kinds = if one_in(rng, 4) { &[Zeros, RareSpecials, RareSpecials, Specials, MostlyNan] } else { kinds };
    pick(rng, kinds).generate(rng, case)
}

impl Data {
    pub fn generate(self, rng: &mut Rng, case: &Case) -> Vec<u64> {
        let dtype = case.dtype;
        let sign = if dtype.is_signed() { dtype.mask() / 2 + 1 } else { 0 };
        let [_, rows, cols, _] = case.shape;
        let per_result = match case.scope {
            Scope::Global => rows * cols,
            Scope::PerRow => cols,
            Scope::PerCol => rows,
            Scope::PerWindow(window) => window.rows.size.min(rows) * window.cols.size.min(cols),
        };
        let few = [(); 3].map(|()| ordinary(rng, dtype));
        let rounding = rounding_ties(dtype, case.output.unwrap_or(dtype));
        let one_sign = rng.bool();
        let element = || match self {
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
            RareSpecials | Specials | MostlyNan => ordinary(rng, dtype),
        };
        let mut elements: Vec<u64> = std::iter::repeat_with(element).take(case.len()).collect();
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

fn ordinary(rng: &mut Rng, dtype: Dtype) -> u64 {
    let Some(float) = dtype.float() else { return rng.u64(..) & dtype.mask() };
    let least = (float.bias() as u64 - 4) << float.fraction;
    flip(least + rng.u64(..8 << float.fraction), dtype, rng.bool())
}

fn huge(rng: &mut Rng, dtype: Dtype) -> u64 {
    dtype.highest() - dtype.float().map_or(rng.u64(..3), |float| rng.u64(1..2 << float.fraction))
}

/// Of either sign, quiet or signalling, with any payload. An integer has its highest value instead.
fn nan(rng: &mut Rng, dtype: Dtype) -> u64 {
    let Some(float) = dtype.float() else { return dtype.highest() };
    let any = rng.u64(float.infinity() + 1..float.sign());
    flip(pick(rng, &[any, float.nan(), float.infinity() + 1, float.sign() - 1]), dtype, rng.bool())
}

fn special(rng: &mut Rng, dtype: Dtype) -> u64 {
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
