//! The `filter` kernel: the extreme of a window for each element of a single channel of 32-bit elements.

use std::array;
use std::ops::RangeInclusive;

use super::bands::band_for;
use super::launch::{DeviceTraits, Launch, MAX_BLOCKS, SECTOR_BYTES, WARP, are_aligned};
use super::{job, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Traversal};
use crate::backend::cuda::params::{FILTER_RECORD_BYTES, FILTER_WORDS_BYTES, FilterGrid, FilterParams};
use crate::backend::cuda::tuning::{self, Bounds, FILTER_COLUMNS, FILTER_LEVELS, FILTER_RADIX, FILTER_RUN};
use crate::problem::{Axis, Problem};

/// The kernel counts positions and strides in 32 bits.
const LIMIT: usize = 1 << 29;
/// So many rows of a strip can be numbered in 32 bits, element by element.
const MAX_BAND_ROWS: usize = 1 << 20;
const ELEMENT_BYTES: usize = size_of::<u32>();
/// What the driver and the kernel take of the shared memory, for each block.
const FIXED_SHARED_BYTES: usize = 1024 + 128;
/// Strips this many results wide share no sector of the memory.
const SECTOR_RESULTS: usize = SECTOR_BYTES / ELEMENT_BYTES;
const MOST_THREADS: usize = Bounds::FILTER.most_threads;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Launch> {
    let kernel = kernel(problem)?;
    let [_, columns, rows, _] = &problem.axes;
    let checkpoints = rows.size / tuning::FILTER_STEP - 1;
    let bytes = |delayed_rows: usize| FILTER_RECORD_BYTES + (checkpoints + delayed_rows) * FILTER_WORDS_BYTES;
    // Delaying rows pays only where it costs no threads.
    let (delayed_rows, strip) = match Strip::new(columns, bytes(rows.size - 1), MOST_THREADS..=MOST_THREADS, device) {
        Some(strip) => (rows.size - 1, strip),
        // The rows that are read again would crowd half-written sectors out of the L2 cache.
        None if !stores_vectors(problem) => return None,
        None => (0, Strip::new(columns, bytes(0), 0..=tuning::FILTER_REREAD_THREADS, device)?),
    };
    launch(problem, kernel, &strip, delayed_rows, device)
}

/// `None` where it does not take the problem.
fn kernel(problem: &Problem) -> Option<Kernel> {
    let [channels, columns, rows, _] = &problem.axes;
    let kernel = reducer::kernel(Traversal::Filter, problem)?;
    let suits = |axis: &Axis, least: usize| {
        let numbers = [axis.len, axis.counted_before, axis.counted_after];
        let strides = [axis.stride, axis.values_stride].map(isize::unsigned_abs);
        (axis.step, axis.dilation) == (1, 1)
            && (least..=tuning::FILTER_LARGEST).contains(&axis.size)
            && numbers.iter().chain(&strides).all(|&n| n < LIMIT)
    };
    let is_packed = channels.len == 1 && [columns.stride, columns.values_stride] == [ELEMENT_BYTES as isize; 2];
    let fits = is_packed && suits(columns, FILTER_RUN) && suits(rows, tuning::FILTER_STEP);
    (fits && reducer::rounds_to_element(kernel, problem)).then_some(kernel)
}

fn stores_vectors(problem: &Problem) -> bool {
    let [_, _, rows, batch] = &problem.axes;
    problem
        .values
        .is_some_and(|values| are_aligned([values as isize, rows.values_stride, batch.values_stride], CHUNK_BYTES))
}

fn launch(
    problem: &Problem,
    kernel: Kernel,
    strip: &Strip,
    delayed_rows: usize,
    device: &DeviceTraits,
) -> Option<Launch> {
    let [_, columns, rows, batch] = problem.axes;
    let side_by_side = strip.count.checked_mul(batch.len)?;
    let band = band_for(&rows, side_by_side, device.multiprocessors * strip.resident).min(MAX_BAND_ROWS);
    let bands = rows.results.div_ceil(band);
    let blocks = side_by_side.checked_mul(bands).filter(|&blocks| blocks <= MAX_BLOCKS)?;

    let grid = FilterGrid {
        strips: job::divisor(strip.count),
        bands: job::divisor(bands),
        windows: job::divisor(strip.windows),
        rows: job::divisor(band),
    };
    let (totals, levels) = totals(columns.size / FILTER_RUN - 1);
    let params = FilterParams {
        job: job::job(problem),
        grid,
        head: column_offset(columns.size / FILTER_RUN * FILTER_RUN),
        following: array::from_fn(|i| column_offset(columns.size + i)),
        totals,
        levels: levels as u32,
        delayed_rows: delayed_rows as u32,
        stores_vectors: stores_vectors(problem).into(),
    };
    let branch = if delayed_rows > 0 { Branch::Delayed } else { Branch::Reread };
    let launch = Launch::new(kernel, branch, blocks, strip.threads, &params);
    Some(launch.with_shared_bytes(strip.shared_bytes))
}

fn column_offset(column: usize) -> u32 {
    (column / FILTER_RUN * FILTER_RECORD_BYTES + column % FILTER_RUN * CHUNK_BYTES) as u32
}

/// How many totals of each level make up so many runs, and how many levels that takes.
fn totals(mut runs: usize) -> ([u32; FILTER_LEVELS], usize) {
    let (mut totals, mut level) = ([0; FILTER_LEVELS], 0);
    while runs > tuning::FILTER_MOST_TOTALS << level && level + 1 < FILTER_LEVELS {
        totals[level] = (runs % FILTER_RADIX) as u32;
        (runs, level) = (runs / FILTER_RADIX, level + 1);
    }
    totals[level] = runs as u32;
    (totals, level + 1)
}

/// A block's columns.
struct Strip {
    threads: usize,
    windows: usize,
    count: usize,
    shared_bytes: usize,
    /// How many such blocks a multiprocessor holds.
    resident: usize,
}

impl Strip {
    /// The one that takes the least time, of those that give a multiprocessor so many threads. Small blocks take turns
    /// at waiting, so a larger one must save enough halo.
    fn new(
        columns: &Axis,
        thread_bytes: usize,
        resident: RangeInclusive<usize>,
        device: &DeviceTraits,
    ) -> Option<Self> {
        let cost = |strip: &Self| strip.count * (tuning::FILTER_BLOCK_PENALTY + strip.threads) / strip.resident;
        let sizes = (WARP..=MOST_THREADS).step_by(WARP);
        let strips = sizes.filter_map(|threads| Self::with(columns, threads, thread_bytes, device));
        strips.filter(|strip| resident.contains(&(strip.resident * strip.threads))).min_by_key(cost)
    }

    /// `None` where it does not fit, or most of its columns would have no result.
    fn with(columns: &Axis, threads: usize, thread_bytes: usize, device: &DeviceTraits) -> Option<Self> {
        let windows = (FILTER_COLUMNS * threads).checked_sub(columns.size - 1)? / SECTOR_RESULTS * SECTOR_RESULTS;
        let (count, shared_bytes) = (columns.results.div_ceil(windows.max(1)), threads * thread_bytes);
        let resident =
            (MOST_THREADS / threads).min(device.shared_bytes_per_block / (shared_bytes + FIXED_SHARED_BYTES));
        let is_useful =
            windows > 0 && 100 * columns.results >= tuning::FILTER_LEAST_USE * count * FILTER_COLUMNS * threads;
        (resident > 0 && is_useful).then_some(Self { threads, windows, count, shared_bytes, resident })
    }
}
