//! Shares a part's elements out among the blocks of an `accumulate` kernel.

use super::launch::{DeviceTraits, Launch, Plan, WARP, are_aligned};
use super::{keys, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Method, Traversal};
use crate::backend::cuda::params::{AccumulateParams, COUNTER_BYTES, Findings, SUM_DIGITS, Steps};
use crate::backend::cuda::tuning::{self, ACCUMULATE_CHANNELS, WIDE_BLOCK};
use crate::error::Result;
use crate::problem::{Axis, Part};

/// With about this many elements for a channel, a block's digits stay far from overflow.
const MOST_BLOCK_ELEMENTS: usize = 1 << 28;

/// A launch may have this many results and elements, which bounds its grid and its scratch memory.
pub const MOST_RESULTS: usize = 4096;
pub const MOST_ELEMENTS: usize = 1 << 36;
/// It counts the positions along an axis in 32 bits.
pub const MOST_AXIS_ELEMENTS: usize = 1 << 30;

/// Writes each result's `Report` at the address `reports`.
pub fn plan(part: &Part, reports: usize, device: &DeviceTraits) -> Result<Plan> {
    let [channels, inner, outer, batch] = &part.axes;
    let size = part.dtype.size();
    let summary = Method::Summary.of(reducer::element(part.dtype));
    let kernel = Kernel::find(Traversal::Accumulate, summary).expect("it is built for every summary");
    let per_batch = kernel.chunks_per_thread() * kernel.slots();
    // A batch lies in one line, so it goes across lines that are too short to fill it.
    let (along, lines) = if inner.len < outer.len.min(per_batch) { (outer, inner) } else { (inner, outer) };
    let is_contiguous = along.stride == size as isize;
    let is_aligned = are_aligned([part.data as isize, channels.stride, lines.stride, batch.stride], CHUNK_BYTES);
    let lead = if is_contiguous && !is_aligned { CHUNK_BYTES / size - 1 } else { 0 };
    let batches = (along.len + lead).div_ceil(per_batch);

    let are_interleaved = channels.stride.unsigned_abs() < along.stride.unsigned_abs();
    let groups = if are_interleaved { channels.len.div_ceil(ACCUMULATE_CHANNELS) } else { channels.len };
    let group_channels = channels.len.div_ceil(groups);
    let channel_threads = WIDE_BLOCK / group_channels;
    let teams = channel_threads / batches.next_power_of_two().min(WARP).min(channel_threads);
    let team_threads = channel_threads / teams;
    let rounds = batches.div_ceil(team_threads);

    let filling = (device.multiprocessors * kernel.bounds().resident_blocks).div_ceil(groups * batch.len);
    let worthwhile = (rounds * lines.len).div_ceil(teams * tuning::ACCUMULATE_FEWEST_ROUNDS);
    let parts = filling.min(worthwhile).max((along.len * lines.len).div_ceil(MOST_BLOCK_ELEMENTS));

    let results = channels.len * batch.len;
    let counters_offset = results * SUM_DIGITS * size_of::<i64>();
    let findings_offset =
        (counters_offset + results * size_of::<u32>()).next_multiple_of(CHUNK_BYTES).max(COUNTER_BYTES);
    let params = AccumulateParams {
        data: part.data as u64,
        reports: reports as u64,
        counters_offset: counters_offset as u64,
        findings_offset: findings_offset as u64,
        channel_stride: channels.stride as i64,
        matrix_stride: batch.stride as i64,
        along: steps(along),
        lines: steps(lines),
        rounds: rounds as i32,
        round_step: (parts * teams % rounds) as i32,
        line_step: (parts * teams / rounds) as i32,
        signs: keys::signs(part.dtype),
        channels: channels.len as u32,
        group_channels: group_channels as u32,
        groups: groups as u32,
        parts: parts as u32,
        teams: teams as u32,
        team_threads: team_threads as u32,
        is_contiguous: is_contiguous.into(),
    };
    let branch = if is_contiguous { Branch::Vectors } else { Branch::Elements };
    let launch = Launch::new(kernel, branch, groups * parts * batch.len, WIDE_BLOCK, &params);
    let scratch_bytes = findings_offset + results * parts * size_of::<Findings>();
    Plan { scratch_bytes, zeroed_bytes: findings_offset, ..launch.into() }.checked()
}

fn steps(axis: &Axis) -> Steps {
    Steps { len: axis.len as i64, stride: axis.stride as i64, index_weight: axis.index_weight }
}
