//! Rounds running sums with integers alone, where their scale or their divisors are beyond the reach of doubles.

use super::terms::Nans;
use crate::backend::cpu::arithmetic::Scale;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::writer::Writer;
use crate::exact::{Finite, KulischSum, Number};

/// Serves any scale and any divisor, at a cost that follows the number of limbs.
#[inline(never)]
pub fn write(scale: &Scale, sums: Line, nans: Nans, writer: &mut Writer) {
    let (dtype, stride) = (writer.output_dtype(), sums.plane_stride() / size_of::<i64>());
    let fields: &[i64] = sums.fields(0);
    writer.one_by_one(|i, positions| {
        let field = |plane: usize| fields[plane * stride + i];
        let count = |plane: Option<usize>| plane.map_or(0, field).cast_unsigned();
        let (is_nan, divisor) = match nans {
            Nans::Decide => (count(scale.nans) > 0, positions),
            Nans::ShrinkDivisor => (false, positions - count(scale.nans)),
            Nans::ChangeNothing => (false, positions),
        };
        let round = |sum: Number| sum.divided_by(divisor).to_bits(dtype);
        let limbs = scale.limbs.iter().enumerate().rev().map(|(plane, limb)| (field(plane), limb.unit));
        match (is_nan, count(scale.infinities) > 0, count(scale.infinities.map(|first| first + 1)) > 0) {
            (false, false, false) => round_limbs(limbs, round),
            (false, plus, negative) if plus != negative => round(Number::Infinite { negative }),
            _ => round(Number::Nan),
        }
    });
}

/// Takes the sum of each limb with its unit, the highest first. Those that fit 126 bits nearly always decide.
fn round_limbs(limbs: impl Iterator<Item = (i64, i32)> + Clone, round: impl Fn(Number) -> u64) -> u64 {
    let (mut leading, mut exponent) = (0_i128, 0);
    let number = |units: i128, exponent| {
        Number::Finite(Finite { negative: units < 0, magnitude: units.unsigned_abs(), exponent, inexact: false })
    };
    for (sum, unit) in limbs.clone().filter(|&(sum, _)| sum != 0) {
        let (gap, room) =
            (if leading == 0 { 0 } else { exponent - unit }, leading.unsigned_abs().leading_zeros() as i32 - 2);
        if gap <= room {
            (leading, exponent) = ((leading << gap) + i128::from(sum), unit);
            continue;
        }
        // Each limb's sum is at most 2^62 units, and the units at least halve, so the rest is below 2^63 of this one.
        let shift = room.max(0);
        let margin = 1 << (63 - (gap - shift)).max(0);
        let [low, high] = [-margin, margin].map(|margin| round(number((leading << shift) + margin, exponent - shift)));
        if low == high {
            return low;
        }
        let mut exact = KulischSum::ZERO;
        // The greatest unit is 2^1024, and its limb has a single bit.
        limbs.for_each(|(sum, unit)| exact.add_scaled(sum, unit));
        return round(exact.total());
    }
    round(number(leading, exponent))
}
