//! Describes a problem in the kernels' terms.

use crate::backend::cuda::params::{self, CHUNK_BYTES, Divisor, Format, Job, Keys};
use crate::problem::{Axis, BATCH, Dtype, Encoding, INNER, LANES, OUTER, Op, Problem};

pub fn job(problem: &Problem) -> Job {
    let extent = problem.input_extent().unwrap_or(0..0);
    let [lanes, inner, mut outer, batch] = problem.axes.map(|axis| self::axis(&axis));
    if !problem.has_elements() {
        // A sum of nothing must not walk through any number of empty rows.
        outer.size = 0;
    }
    let is_mean = problem.op == Op::Mean;
    let usual_divisor =
        if is_mean { problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size).min(1 << 63) } else { 1 };
    Job {
        data: problem.data as u64,
        data_start: extent.start as u64,
        data_end: extent.end as u64,
        values: problem.values.unwrap_or(0) as u64,
        indices: problem.indices.unwrap_or(0) as u64,
        first_index: problem.first_index,
        results: problem.results() as u64,
        lanes: params::Axis { result_weight: problem.axes[LANES].index_weight, ..lanes },
        inner,
        outer,
        batch: params::Axis { result_weight: problem.axes[BATCH].index_weight, ..batch },
        input: input_format(problem),
        output: format(problem.output_dtype),
        keys: keys(problem.op, problem.dtype, problem.skip_nan),
        usual_divisor: divisor(usual_divisor),
        usual_count: (usual_divisor as u32).into(),
        usual_reciprocal: reciprocal(usual_divisor),
        usual_inverse: u64::from(u32::MAX) / usual_divisor as u64,
        is_mean: is_mean.into(),
        skips_nan: problem.skip_nan.into(),
        converts: converts(problem).into(),
        has_ragged_ends: (!extent.start.is_multiple_of(CHUNK_BYTES) || !extent.end.is_multiple_of(CHUNK_BYTES)).into(),
    }
}

/// Whether results have another format than the elements.
pub fn converts(problem: &Problem) -> bool {
    input_format(problem) != format(problem.output_dtype)
}

fn input_format(problem: &Problem) -> Format {
    let input = format(problem.dtype);
    let negates = problem.op == Op::MaxAbs && problem.dtype.encoding() == Encoding::Signed;
    if negates { Format { highest: 2 * input.highest + 1, lowest: 0, ..input } } else { input }
}

pub fn divisor(value: usize) -> Divisor {
    let shift = ceil_log2(value);
    let below = if value.is_power_of_two() { 1 << 63 } else { ((1u128 << (63 + shift)) / value as u128) as u64 };
    Divisor { value: value as u64, magic: below + 1, magic32: ((below >> 32) as u32).wrapping_add(1), shift }
}

/// For the kernels' `whole_pixels`.
pub fn lanes_reciprocal(lanes: &Axis) -> u32 {
    (1u32 << 31).div_ceil(lanes.len as u32)
}

fn ceil_log2(n: usize) -> u32 {
    usize::BITS - (n - 1).leading_zeros()
}

/// 1 / n rounded to nearest, in integers, so that the caller's floating-point mode neither matters nor changes.
fn reciprocal(n: usize) -> f64 {
    let log = ceil_log2(n);
    let significand = ((1u128 << (53 + log)) / n as u128).div_ceil(2) as u64;
    f64::from_bits((u64::from(1022 - log) << 52) + significand)
}

fn axis(axis: &Axis) -> params::Axis {
    // These products wrap only where no window has two real taps.
    let dilation = axis.dilation as i64;
    params::Axis {
        len: axis.len as i64,
        results: divisor(axis.results),
        size: axis.size as i64,
        step: axis.step as i64,
        dilation,
        start: axis.start as i64,
        unclipped_starts: (axis.len + 1).saturating_sub(axis.span()) as u64,
        counted_start: -(axis.counted_before as i64),
        counted_end: (axis.len + axis.counted_after) as i64,
        stride: axis.stride as i64,
        tap_stride: dilation.wrapping_mul(axis.stride as i64),
        index_weight: axis.index_weight,
        tap_weight: dilation.wrapping_mul(axis.index_weight),
        result_weight: 0,
        values_stride: axis.values_stride as i64,
        indices_stride: axis.indices_stride as i64,
    }
}

fn format(dtype: Dtype) -> Format {
    let all = u64::MAX >> (64 - dtype.bits());
    let (fraction_bits, highest, lowest) = match dtype.encoding() {
        Encoding::Unsigned => (0, all, 0),
        Encoding::Signed => (0, all / 2, !(all / 2) as i64),
        Encoding::Float { fraction_bits } => (fraction_bits, (all / 2) >> fraction_bits << fraction_bits, 0),
    };
    let nan = if dtype.is_float() { highest | 1 << (fraction_bits - 1) } else { 0 };
    Format { bytes: dtype.size() as u32, fraction_bits, highest, lowest, nan }
}

fn keys(op: Op, dtype: Dtype, skip_nan: bool) -> Keys {
    let all = u64::MAX >> (64 - dtype.bits());
    let (sign, magnitude) = (all / 2 + 1, all / 2);
    let highest = format(dtype).highest;
    let (negative_flip, negative_add, offset, neutral) = match (dtype.encoding(), op) {
        (Encoding::Unsigned, Op::Min) => (0, 0, 0, all),
        (Encoding::Unsigned, _) | (Encoding::Float { .. }, Op::Sum | Op::Mean) => (0, 0, 0, 0),
        (Encoding::Signed, Op::Max | Op::Sum | Op::Mean) => (0, 0, sign, sign),
        (Encoding::Signed, Op::Min) => (0, 0, sign, highest),
        (Encoding::Signed, Op::MaxAbs) => (all, 1, 0, 0),
        (Encoding::Float { .. }, Op::Max) => (magnitude, 0, sign, sign | highest),
        (Encoding::Float { .. }, Op::Min) => (magnitude, 0, sign, highest),
        (Encoding::Float { .. }, Op::MaxAbs) => (sign, 0, sign, 0),
    };
    // So far, the NaNs of one sign have the lowest keys and those of the other the highest.
    let nans = magnitude.saturating_sub(highest);
    let (offset, ceiling, neutral) = match (dtype.is_float() && op.is_extreme(), skip_nan) {
        (false, _) => (offset, all, neutral),
        (true, false) => (offset - nans, all - 2 * nans + 1, neutral),
        (true, true) => (offset + nans, all, magnitude),
    };
    let word_bits = dtype.bits().max(32);
    let spare_bits = word_bits - dtype.bits();
    // -x - 1 flips all of x's bits, the spare ones too.
    let (scale, borrow) = if op == Op::Min { (u64::MAX, 1) } else { (1, 0) };
    let offset = (offset << spare_bits).wrapping_sub(borrow);
    Keys {
        negative_flip,
        negative_add,
        result_flip: if dtype.is_float() { negative_flip } else { 0 },
        scale,
        offset,
        result_offset: offset.wrapping_mul(scale).wrapping_neg(),
        twice_highest: ((highest << 1 | 1) << spare_bits) | ((1 << spare_bits) - 1),
        ceiling: ceiling << spare_bits,
        neutral: neutral * ((u64::MAX >> (64 - word_bits)) / all),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_divisor_divides_every_number_in_its_range() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let value = (random.u64(..) >> random.u32(1..64)).max(1);
            let Divisor { magic, magic32, shift, .. } = divisor(value as usize);
            let near_a_multiple = |limit: u64| (limit / value * value).saturating_sub(random.clone().u64(0..2));
            let n = near_a_multiple(u64::MAX / 2);
            assert_eq!((u128::from(2 * n) * u128::from(magic)) >> 64 >> shift, (n / value).into());
            if value < 1 << 31 {
                let n = near_a_multiple((1 << 31) - 1);
                assert_eq!((2 * n * u64::from(magic32)) >> 32 >> shift, n / value);
            }
        }
    }

    #[test]
    fn reciprocals_are_rounded_to_nearest() {
        for n in (1..5000).chain((1 << 28) - 5000..1 << 28) {
            assert_eq!(reciprocal(n), 1.0 / n as f64, "{n}");
        }
    }
}
