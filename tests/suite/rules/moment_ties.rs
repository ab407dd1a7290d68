//! Variances, sums of squares and roots, each aimed at a tie of its output type, or at one unit beside it.

use crate::case::{Case, Op};
use crate::dtype::{ALL, Dtype};
use crate::oracle::{Number, Totals};
use crate::random::blocks::Blocks;
use crate::random::{for_each_seed, magnitude, one_in, pick};
use crate::settings::by_size;
use crate::trial::{test, typed};
use dashu_int::ops::{BitTest, SquareRoot};
use dashu_int::{IBig, UBig};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        typed(&ALL, results_of_few_values_round_once),
        typed(&ALL, results_of_many_values_round_once),
        typed(&ALL, sliding_results_round_once),
        vec![test(the_values_do_hit_ties)],
    ];
    topics.into_iter().flatten().collect()
}

/// The output types take turns, so that a run meets each.
fn check(name: &str, dtype: Dtype, blocks: impl Fn(&mut Rng) -> Blocks) {
    let outputs = Op::Variance.outputs(dtype);
    for_each_seed(name, dtype, by_size(12, 96), |seed, rng| {
        let (blocks, op, output) = (blocks(rng), pick(rng, &Op::MOMENTS), outputs[seed as usize % outputs.len()]);
        let case = Case { output: Some(output), skip_nan: one_in(rng, 4), ..blocks.case(op, dtype) };
        // Neighbouring results of one scale stay in a fast tier, and those of several do not.
        let shared = rng.bool().then(|| rng.u64(..));
        case.check(&blocks.fill(rng, &case, |rng, n| {
            let scale = Scale::random(&mut Rng::with_seed(shared.unwrap_or_else(|| rng.u64(..))), &case, n);
            let beside = rng.i8(-1..=1);
            if n < 16 { two_values(rng, &case, scale, n, beside) } else { many_values(rng, &case, scale, n, beside) }
        }));
    });
}

fn results_of_few_values_round_once(dtype: Dtype) {
    check("few_values", dtype, |rng| Blocks::apart(rng, &[2, 2, 3, 3, 4, 5], 2, 600));
}

fn results_of_many_values_round_once(dtype: Dtype) {
    check("many_values", dtype, |rng| Blocks::apart(rng, &[6, 8, 8, 16, 31], 32, by_size(6000, 12_000)));
}

fn sliding_results_round_once(dtype: Dtype) {
    check("sliding_values", dtype, |rng| {
        let line = magnitude(rng, 2, 400);
        Blocks::sliding(pick(
            rng,
            &[[2, 2], [3, 3], [5, 5], [4, 8], [7, 7], [8, 8], [15, 15], [1, line], [line / 4 + 2, 1]],
        ))
    });
}

/// A result is a tie where its f64, which is exact here, has one bit more than an f32 holds.
fn the_values_do_hit_ties() {
    let rng = &mut Rng::with_seed(1);
    for (op, n) in Op::MOMENTS.into_iter().flat_map(|op| [(op, 4), (op, 64)]) {
        let n = n + usize::from(matches!(op, Op::SampleVariance | Op::SampleStddev));
        for dtype in [Dtype::F32, Dtype::F64, Dtype::U64] {
            let case = Case { output: Some(Dtype::F32), ..Blocks::sliding([1, n]).case(op, dtype) };
            let is_tie = |_: &i32| {
                let scale = Scale::random(rng, &case, n);
                let values = if n < 16 { two_values } else { many_values }(rng, &case, scale, n, 0);
                totals(dtype, &values).result(op, 0, Dtype::F64).unwrap().trailing_zeros() == 52 - 24
            };
            let ties = (0..200).filter(is_tie).count();
            assert!(ties >= 50, "{ties} of 200 are ties: {op:?} of {n} {dtype:?}");
        }
    }
}

fn totals(dtype: Dtype, values: &[u64]) -> Totals {
    values.iter().fold(Totals::EMPTY, |all, &bits| all.plus(&Totals::of(Number::decode(dtype, bits), true)))
}

/// Values are `(level ± deviation) * 2^unit`, with deviations below `2^width`.
#[derive(Clone, Copy)]
struct Scale {
    unit: i32,
    width: u32,
    level: u64,
}

impl Scale {
    /// One at which the input holds the values and the output their result, often at an end of either's range.
    fn random(rng: &mut Rng, case: &Case, n: usize) -> Self {
        let (dtype, degree) = (case.dtype, if case.op.is_root() { 1 } else { 2 });
        let ([least, most], [output_least, output_most]) = (dtype.exponents(), case.output.unwrap().exponents());
        let growth = if Op::TOTALS.contains(&case.op) { n.ilog2() as i32 * degree / 2 } else { 0 };
        let highest = ((output_most - growth) / degree).clamp(least + 1, most - 1);
        let lowest = (output_least / degree + 3).clamp(least + 1, highest);
        let anywhere = rng.i32(lowest..=highest);
        let top = pick(rng, &[lowest, highest, anywhere, anywhere, anywhere, 8.clamp(lowest, highest)]);

        let (precision, is_centred) = (dtype.precision(), Op::VARIANCES.contains(&case.op));
        let has_level = is_centred && (dtype.float().is_none() || rng.bool());
        let width = match dtype.float() {
            None => top as u32,
            Some(_) if has_level => rng.u32(precision / 2..precision).min((top - least) as u32),
            Some(_) => (precision + magnitude(rng, 1, 1000) as u32).min((top - least) as u32),
        };
        let unit = top - width as i32;
        if !has_level {
            return Self { unit, width, level: 0 };
        }
        let highest_value = u64::MAX >> (64 - precision.min((most - unit) as u32));
        let levels = (1 << width) - 1..=highest_value - ((1 << width) - 1);
        let anywhere = rng.u64(levels.clone());
        Self { unit, width, level: pick(rng, &[anywhere, *levels.end()]) }
    }

    fn value(self, deviation: impl Into<IBig>, dtype: Dtype) -> u64 {
        Number::Finite(deviation.into() + self.level, self.unit).round(1, dtype)
    }
}

/// Random deviations, and then a few whose squares make up what the next tie lacks, `beside` it by so many units.
/// A variance takes each with both signs, which keeps the mean on the level.
fn many_values(rng: &mut Rng, case: &Case, scale: Scale, n: usize, beside: i8) -> Vec<u64> {
    let (op, dtype, output) = (case.op, case.dtype, case.output.unwrap());
    let signs = if Op::VARIANCES.contains(&op) { 2 } else { 1 };
    let values = |rng: &mut Rng, deviations: &[UBig]| {
        let mut values = Vec::with_capacity(n);
        for deviation in deviations.iter().cloned().map(IBig::from) {
            let first = if dtype.is_signed() && rng.bool() { -deviation } else { deviation };
            values.extend([first.clone(), -first].into_iter().take(signs).map(|it| scale.value(it, dtype)));
        }
        values.resize(n, scale.value(0, dtype));
        values
    };
    let representable = |deviation: UBig| {
        let lost = deviation.bit_len().saturating_sub(dtype.precision() as usize);
        deviation >> lost << lost
    };
    let places = n / signs;
    let random = |_| representable(UBig::from(rng.u64(..)) << scale.width as usize >> 64);
    let mut deviations: Vec<_> = (0..places.saturating_sub(24 + places / 16).max(1)).map(random).collect();

    let result = totals(dtype, &values(rng, &deviations)).result(op, 0, output).unwrap().min(output.largest());
    let Number::Finite(result, exponent) = Number::decode(output, result) else { unreachable!("it is clamped") };
    let tie = Number::Finite(2 * result + 1, exponent - 1);
    let Number::Finite(tie, exponent) = (if op.is_root() { tie.squared() } else { tie }) else { unreachable!() };
    let divisor = match op {
        Op::SumSquares | Op::Norm => 1,
        Op::SampleVariance | Op::SampleStddev => n - 1,
        _ => n,
    };
    let shift = exponent - 2 * scale.unit - (signs as i32 - 1);
    let target = (tie * divisor) << shift.max(0) as usize >> (-shift).max(0) as usize;
    let lacking = target + beside - deviations.iter().map(UBig::sqr).sum::<UBig>();

    let mut lacking = UBig::try_from(lacking).unwrap_or_default();
    while deviations.len() < places && !lacking.is_zero() {
        let deviation = representable(lacking.sqrt().min((UBig::ONE << scale.width as usize) - 1_u8));
        lacking -= deviation.sqr();
        deviations.push(deviation);
    }
    values(rng, &deviations)
}

/// Too few values to make up any sum of squares, so they follow a pattern whose result is known. Then one of them
/// moves to its neighbour: from 0, that is the smallest value of the type.
fn two_values(rng: &mut Rng, case: &Case, scale: Scale, n: usize, beside: i8) -> Vec<u64> {
    let (op, dtype, output) = (case.op, case.dtype, case.output.unwrap());
    // An odd number of so many bits is a tie of a float type, and half of any odd number is one of an integer type.
    let tie_bits = if output.float().is_some() { output.precision() + 1 } else { scale.width };
    let in_binade = |rng: &mut Rng, bits: u32| (rng.u128(..) | 1 << 127) >> (128 - bits);
    let (tie, root_of_tie) = (in_binade(rng, tie_bits) | 1, in_binade(rng, tie_bits).isqrt() | 1);
    let (mut integers, bits) = match op {
        Op::SumSquares => (vec![root_of_tie], tie_bits.div_ceil(2)),
        // The legs of a right triangle whose hypotenuse is odd.
        Op::Norm | Op::Rms => {
            let [u, v] = [tie / 2; 2].map(u128::isqrt);
            let (u, v) = (u | 1, (v - rng.u128(..=v / 8)) & !1);
            (vec![u * u - v * v, 2 * u * v], tie_bits)
        }
        // Both ends equally often, and their midpoint once if n is odd: the deviation is half their distance.
        _ => {
            let (half, bits) = if op.is_root() { (tie, tie_bits) } else { (root_of_tie, tie_bits.div_ceil(2)) };
            let distance = if output.float().is_some() { 2 * half } else { half };
            let mut ends = [0, distance].repeat(n / 2);
            ends.push(distance / 2);
            (ends, bits + 1)
        }
    };
    integers.resize(n, 0);
    let (unit, offset) = match dtype.float() {
        None => (0, IBig::from(rng.u64(..=scale.level / 2))),
        // Around 1, both ends are even, so that they need a bit less than their deviation.
        Some(_) if matches!(op, Op::Stddev | Op::SampleStddev) => {
            (scale.unit + scale.width as i32 - bits as i32, 1 - IBig::from(tie))
        }
        Some(_) => (scale.unit + scale.width as i32 - bits as i32, IBig::ZERO),
    };
    let mut values: Vec<_> =
        integers.into_iter().map(|it| Number::Finite(&offset + it, unit).round(1, dtype)).collect();
    let moved = &mut values[rng.usize(..n)];
    *moved = moved.saturating_add_signed(beside.into()) & dtype.mask();
    values
}
