//! Shares a part's elements out among the blocks of an `accumulate` kernel.

use super::{COUNTER_BYTES, DeviceTraits, Launch, Plan, WARP, kernels, tuning};
use crate::backend::cuda::params::{
    ACCUMULATE_BLOCK, ACCUMULATE_BLOCKS, ACCUMULATE_LANES, AccumulateParams, CHUNK_BYTES, Findings, NARROW_BATCH_BYTES,
    SUM_DIGITS, Steps, WIDE_BATCH_BYTES,
};
use crate::error::Result;
use crate::problem::{Axis, Dtype, Encoding, Part};

/// With about this many elements for a lane, a block's digits stay far from overflow.
const MOST_BLOCK_ELEMENTS: usize = 1 << 28;

/// A launch may have this many results and elements, which bounds its grid and its scratch memory.
pub const MOST_RESULTS: usize = 4096;
pub const MOST_ELEMENTS: usize = 1 << 36;
/// It counts the positions along an axis in 32 bits.
pub const MOST_AXIS_ELEMENTS: usize = 1 << 30;

/// Writes each result's `Report` at the address `reports`.
pub fn plan(problem: &Part, reports: usize, device: &DeviceTraits) -> Result<Plan> {
    let [lanes, inner, outer, batch] = &problem.axes;
    let size = problem.dtype.size();
    let per_batch = if size < 4 { NARROW_BATCH_BYTES } else { WIDE_BATCH_BYTES } / size;
    // A batch lies in one line, so it goes across lines that are too short to fill it.
    let (along, lines) = if inner.len < outer.len.min(per_batch) { (outer, inner) } else { (inner, outer) };
    let is_contiguous = along.stride == size as isize;
    let is_aligned = [problem.data as isize, lanes.stride, lines.stride, batch.stride]
        .iter()
        .all(|bytes| bytes % CHUNK_BYTES as isize == 0);
    let slack = if is_contiguous && !is_aligned { CHUNK_BYTES / size - 1 } else { 0 };
    let batches = (along.len + slack).div_ceil(per_batch);

    let are_interleaved = lanes.stride.unsigned_abs() < along.stride.unsigned_abs();
    let groups = if are_interleaved { lanes.len.div_ceil(ACCUMULATE_LANES) } else { lanes.len };
    let group_lanes = lanes.len.div_ceil(groups);
    let lane_threads = ACCUMULATE_BLOCK / group_lanes;
    let teams = lane_threads / batches.next_power_of_two().min(WARP).min(lane_threads);
    let team_threads = lane_threads / teams;
    let rounds = batches.div_ceil(team_threads);

    let filling = (device.multiprocessors * ACCUMULATE_BLOCKS).div_ceil(groups * batch.len);
    let worthwhile = (rounds * lines.len).div_ceil(teams * tuning::ACCUMULATE_FEWEST_ROUNDS);
    let parts = filling.min(worthwhile).max((along.len * lines.len).div_ceil(MOST_BLOCK_ELEMENTS));

    let results = lanes.len * batch.len;
    let counters_offset = results * SUM_DIGITS * size_of::<i64>();
    let findings_offset =
        (counters_offset + results * size_of::<u32>()).next_multiple_of(CHUNK_BYTES).max(COUNTER_BYTES);
    let params = AccumulateParams {
        data: problem.data as u64,
        reports: reports as u64,
        counters_offset: counters_offset as u64,
        findings_offset: findings_offset as u64,
        lane_stride: lanes.stride as i64,
        matrix_stride: batch.stride as i64,
        along: steps(along),
        lines: steps(lines),
        rounds: rounds as i32,
        round_step: (parts * teams % rounds) as i32,
        line_step: (parts * teams / rounds) as i32,
        signs: signs(problem.dtype),
        lanes: lanes.len as u32,
        group_lanes: group_lanes as u32,
        groups: groups as u32,
        parts: parts as u32,
        teams: teams as u32,
        team_threads: team_threads as u32,
        is_contiguous: is_contiguous.into(),
    };
    let branch = if is_contiguous { "vectors" } else { "elements" };
    let kernel = kernels::named(kernel_name(problem.dtype), "");
    let launch = Launch::new(kernel, branch, groups * parts * batch.len, ACCUMULATE_BLOCK, &params);
    let scratch_bytes = findings_offset + results * parts * size_of::<Findings>();
    Plan { scratch_bytes, zeroed_bytes: findings_offset, ..launch.into() }.checked()
}

fn steps(axis: &Axis) -> Steps {
    Steps { len: axis.len as i64, stride: axis.stride as i64, index_weight: axis.index_weight }
}

fn signs(dtype: Dtype) -> u64 {
    let ones = u64::MAX / (u64::MAX >> (64 - dtype.bits()));
    if dtype.encoding() == Encoding::Signed { ones << (dtype.bits() - 1) } else { 0 }
}

fn kernel_name(dtype: Dtype) -> &'static str {
    match dtype {
        Dtype::F16 => "accumulate_f16",
        Dtype::Bf16 => "accumulate_bf16",
        Dtype::F32 => "accumulate_f32",
        Dtype::F64 => "accumulate_f64",
        _ => ["accumulate_8", "accumulate_16", "accumulate_32", "accumulate_64"][dtype.size().ilog2() as usize],
    }
}
