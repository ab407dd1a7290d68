//! Describes a problem in the kernels' terms.

use super::format::format;
use super::keys::{keys_and_filler, min_filler};
use crate::backend::cuda::catalog::CHUNK_BYTES;
use crate::backend::cuda::params::{self, Divisor, Format, Job};
use crate::problem::{Axis, BATCH, CHANNELS, Dtype, Encoding, Extreme, INNER, OUTER, Problem, Reduction};

pub fn job(problem: &Problem) -> Job {
    let extent = problem.input_extent().unwrap_or(0..0);
    let [channels, inner, mut outer, batch] = problem.axes.map(|axis| self::axis(&axis));
    if !problem.has_elements() {
        // A sum of nothing must not walk through any number of empty rows.
        outer.size = 0;
    }
    let full_elements = problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size).min(1 << 63);
    let full_divisor = if problem.op.divides() { full_elements.max(1) } else { 1 };
    let headroom = headroom(problem);
    let (keys, filler) = keys_and_filler(problem);
    Job {
        data: problem.data as u64,
        data_start: extent.start as u64,
        data_end: extent.end as u64,
        values: problem.values.unwrap_or(0) as u64,
        indices: problem.indices.unwrap_or(0) as u64,
        first_index: problem.first_index,
        results: problem.results() as u64,
        channels: params::Axis { result_weight: problem.axes[CHANNELS].index_weight, ..channels },
        inner,
        outer,
        batch: params::Axis { result_weight: problem.axes[BATCH].index_weight, ..batch },
        input: input_format(problem),
        output: format(problem.output_dtype),
        keys,
        filler,
        min_filler: min_filler(problem),
        full_elements: full_elements as u64,
        full_divisor: divisor(full_divisor),
        term_scale: power_of_two(-headroom),
        result_scale: power_of_two(headroom),
        divides: problem.op.divides().into(),
        skips_nan: problem.skip_nan.into(),
        converts: converts(problem).into(),
        has_ragged_ends: (!extent.start.is_multiple_of(CHUNK_BYTES) || !extent.end.is_multiple_of(CHUNK_BYTES)).into(),
    }
}

/// Whether results have another format than the elements.
pub fn converts(problem: &Problem) -> bool {
    input_format(problem) != format(problem.output_dtype)
}

/// Whether the kernels take the magnitudes of signed integers, which they then treat as unsigned.
pub fn negates(problem: &Problem) -> bool {
    let takes_magnitudes = match problem.op.reduction() {
        Reduction::Extreme(Extreme::MaxAbs) => true,
        Reduction::Extreme(Extreme::Max | Extreme::Min) | Reduction::Sum | Reduction::Moments => false,
    };
    takes_magnitudes && problem.dtype.encoding() == Encoding::Signed
}

fn input_format(problem: &Problem) -> Format {
    let input = format(problem.dtype);
    if negates(problem) { Format { highest: 2 * input.highest + 1, lowest: 0, ..input } } else { input }
}

pub fn divisor(value: usize) -> Divisor {
    let shift = ceil_log2(value);
    let below = if value.is_power_of_two() { 1 << 63 } else { ((1u128 << (63 + shift)) / value as u128) as u64 };
    Divisor { value: value as u64, magic: below + 1, magic32: ((below >> 32) as u32).wrapping_add(1), shift }
}

/// For the kernels' `whole_pixels`.
pub fn reciprocal(count: usize) -> u32 {
    (1u32 << 31).div_ceil(count as u32)
}

fn ceil_log2(n: usize) -> u32 {
    usize::BITS - (n - 1).leading_zeros()
}

/// The bits by which a sum could outgrow its elements' format. Each rounding at most doubles a step, and TwoSum's
/// differences take another bit.
fn headroom(problem: &Problem) -> i32 {
    if problem.dtype == Dtype::F16 { 0 } else { ceil_log2(problem.most_taps().max(1)) as i32 + 2 }
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((f32::MAX_EXP - 1 + exponent) as u32) << (f32::MANTISSA_DIGITS - 1))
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
}
