//! The `sliding_sums` kernel: sums of undilated windows that overlap. [`SlidingSumsParams`] explains the terms.

use super::bands::band_for;
use super::launch::{DeviceTraits, Launch, MAX_BLOCKS, SECTOR_BYTES, WARP, are_aligned};
use super::{job, reducer, sieve};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Traversal};
use crate::backend::cuda::params::SlidingSumsParams;
use crate::backend::cuda::tuning::{self, SLIDING_SUM_PADDING, SLIDING_SUM_ROWS, SLIDING_SUM_RUN as RUN};
use crate::problem::{Axis, Dtype, Problem};

/// The kernel counts a band's positions, the strides and the offsets within a row in 32 bits.
const LIMIT: usize = 1 << 30;
/// Below this size, the positions around a step's rows fit 63 bits with room to spare.
const MAX_SIZE: usize = 1 << 58;
/// What the driver and the kernel take of the shared memory, for each block.
const FIXED_SHARED_BYTES: usize = 1024 + 512;
/// The kernel finds a channel's totals with 11 bits.
const MOST_TOTALS_BYTES: usize = 1 << 11;

/// The launch that should take the least time, with that time.
pub struct Candidate {
    /// In reads of one element by one thread: for all of its blocks, and for as many as would fill the GPU.
    pub work: f64,
    cost: f64,
    problem: Problem,
    kernel: Kernel,
    strip: Strip,
    band: usize,
    blocks: usize,
}

impl Candidate {
    pub fn new(normalised: &Problem, device: &DeviceTraits) -> Option<Self> {
        let kernel = Kernel::find(Traversal::SlidingSums, reducer::reversible(normalised)?)?;
        let suits = |axis: &Axis| axis.dilation == 1 && axis.size.max(axis.step) < MAX_SIZE;
        if !normalised.has_elements()
            || !normalised.axes.iter().any(Axis::overlaps)
            || !normalised.axes.iter().all(suits)
            || kernel.reducer().sifts && normalised.most_taps() > u32::MAX as usize
        {
            return None;
        }
        let [channels, inner, outer, batch] = normalised.axes;
        // With windows along one axis, that can be the outer one. The others are then all kept.
        let line = |across, along| (true, [channels, across, along, batch]);
        let arrangements = [
            Some((false, normalised.axes)),
            outer.is_kept().then(|| line(outer, inner)),
            inner.is_kept().then(|| line(inner, outer)),
            (outer.is_kept() && batch.len == 1).then_some((false, [Axis::UNIT, channels, inner, outer])),
        ];
        let candidates = arrangements.into_iter().flatten().flat_map(|(is_line, axes)| {
            let problem = Problem { axes, ..*normalised };
            let warps =
                tuning::SLIDING_SUM_WARPS.into_iter().filter(|warps| warps * WARP <= kernel.bounds().most_threads);
            let shapes =
                warps.flat_map(move |warps| channel_groups(axes[0].len).map(move |channels| (warps, channels)));
            shapes.filter_map(move |(warps, channels)| {
                Self::with(&problem, kernel, Strip::new(&problem, kernel, is_line, warps, channels)?, device)
            })
        });
        candidates.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    fn with(problem: &Problem, kernel: Kernel, strip: Strip, device: &DeviceTraits) -> Option<Self> {
        let [channels, inner, outer, batch] = problem.axes;
        let size = outer.live_taps().len();
        let taps = size.min(outer.step);
        let across = if strip.is_line { &outer } else { &inner };
        let extents = [(strip.channels, &channels), (strip.windows, across), (strip.maps, &batch)];
        let row_extent =
            extents.iter().map(|(count, axis)| (count - 1).saturating_mul(axis.values_stride.unsigned_abs()));
        let fits = row_extent.fold(0, usize::saturating_add) < LIMIT
            && strip.channels * strip.cell_bytes <= MOST_TOTALS_BYTES
            && taps < LIMIT.min(2 * outer.len)
            && inner.most_counted() < LIMIT
            && size.max(outer.stride.unsigned_abs()).max(outer.values_stride.unsigned_abs()) < LIMIT
            && outer.step < LIMIT / 2 / (SLIDING_SUM_ROWS * 2 * strip.row_results());
        let resident = (kernel.bounds().most_threads / strip.threads()).min(
            device.shared_bytes_per_block / (strip.shared_bytes() + FIXED_SHARED_BYTES + sieve::shared_bytes(kernel)),
        ) * device.multiprocessors;
        if !fits || resident == 0 {
            return None;
        }

        let row_results = strip.row_results();
        let rows = Axis {
            results: outer.results.div_ceil(row_results),
            size: outer.most_taps().div_ceil(row_results),
            step: taps,
            ..outer
        };
        let side_by_side = [channels.len.div_ceil(strip.channels), strip.count, batch.len.div_ceil(strip.maps)]
            .into_iter()
            .fold(1, usize::saturating_mul);
        let band = band_for(&rows, side_by_side, resident).min(rows.results).min(LIMIT / 2 / outer.step / row_results);
        let blocks = side_by_side.checked_mul(rows.results.div_ceil(band)).filter(|&blocks| blocks <= MAX_BLOCKS)?;

        // A row's prefix sums and results cost as much as some reads, and more in a large block.
        let reads = (band * taps + rows.size + tuning::SLIDING_SUM_START_ROWS) as f64 * strip.folds as f64;
        let slowdown = 1.0 + strip.threads() as f64 / tuning::SLIDING_SUM_BLOCK_PENALTY as f64;
        let waste = (SECTOR_BYTES as f64 / (strip.channels * problem.dtype.size()) as f64).max(1.0);
        let is_gathered =
            strip.channels < channels.len || across.stride.unsigned_abs() * strip.spacing(&outer).max(1) > SECTOR_BYTES;
        let reads = reads * if is_gathered { waste } else { 1.0 };
        let reads = reads * if strip.loads_vectors(problem) { 1.0 } else { tuning::SLIDING_SUM_SCALAR_COST };
        let per_thread = reads + (band * tuning::SLIDING_SUM_ROW_READS) as f64 * slowdown;
        let [work, cost] =
            [blocks, blocks.max(resident)].map(|blocks| per_thread * (RUN * strip.threads()) as f64 * blocks as f64);
        Some(Self { work, cost, problem: *problem, kernel, strip, band: band * row_results, blocks })
    }

    pub fn launch(&self) -> Launch {
        let Self { problem, strip, band, .. } = self;
        let [channels, inner, outer, batch] = problem.axes;
        let value_size = problem.output_dtype.size() as isize;
        let (row_results, spacing) = (strip.row_results(), strip.spacing(&outer));
        let (live, row_values_bytes) = (outer.live_taps(), outer.values_stride.wrapping_mul(row_results as isize));
        let (pixel_bytes, across) =
            if strip.is_line { (outer.stride.wrapping_mul(spacing as isize), &outer) } else { (inner.stride, &inner) };

        let values_are_packed = strip.channels == channels.len
            && (channels.len == 1 || channels.values_stride == value_size)
            && across.values_stride == channels.len as isize * value_size;
        let between_strips = if strip.is_line { inner.values_stride } else { 0 };
        // A run of several vectors would fill only part of a sector with each store. That also rules out the doubles
        // that stand for a bundle's narrower lead.
        const { assert!(RUN * size_of::<f64>() > CHUNK_BYTES) };
        let stores_vectors = values_are_packed
            && RUN * problem.output_dtype.size() <= CHUNK_BYTES
            && ((strip.windows * strip.channels).is_multiple_of(RUN) || strip.count * strip.maps == 1)
            && are_aligned(
                [problem.values.unwrap_or(0) as isize, row_values_bytes, between_strips, batch.values_stride],
                vector_bytes(problem.output_dtype),
            );

        let params = SlidingSumsParams {
            job: job::job(problem),
            channel_groups: job::divisor(channels.len.div_ceil(strip.channels)),
            strips: job::divisor(strip.count),
            bands: job::divisor(outer.results.div_ceil(*band)),
            channels: job::divisor(strip.channels),
            warp_runs: job::divisor(WARP / strip.channels),
            map_runs: job::divisor(strip.map_runs),
            windows: job::divisor(strip.windows),
            start: (outer.start + live.start as isize) as i64,
            size: live.len() as i64,
            pitch: (outer.step * row_results) as i32,
            lanes: (WARP / strip.channels * strip.channels) as u32,
            plane_bytes: strip.plane_bytes() as u32,
            windows_offset: (strip.prefix_planes() * strip.plane_bytes()) as u32,
            totals_offset: ((strip.prefix_planes() + RUN) * strip.plane_bytes()) as u32,
            first_stint: ((live.len().div_ceil(outer.step * row_results) + SLIDING_SUM_ROWS) * row_results).min(*band)
                as u32,
            divisor_factor: if problem.op.divides() { outer.size as u32 } else { 1 },
            fold_bytes: pixel_bytes.wrapping_mul((RUN * strip.gap_runs) as isize) as i64,
            pixel_bytes: pixel_bytes as i64,
            reach: live.len().max(outer.step) as i32,
            taps: live.len().min(outer.step) as u32,
            band: *band as u32,
            row_results: row_results as u32,
            spacing: spacing as u32,
            maps: strip.maps as u32,
            left_runs: strip.left_runs as u32,
            gap_runs: strip.gap_runs as u32,
            folds: strip.folds as u32,
            capacity_log2: problem.most_taps().next_power_of_two().ilog2(),
            loads_vectors: strip.loads_vectors(problem).into(),
            stores_vectors: stores_vectors.into(),
        };
        let launch = Launch::new(self.kernel, strip.branch(), self.blocks, strip.threads(), &params);
        launch.with_shared_bytes(strip.shared_bytes())
    }
}

/// What one load or store of a run moves.
fn vector_bytes(dtype: Dtype) -> usize {
    (RUN * dtype.size()).min(CHUNK_BYTES)
}

/// The sizes of a group that are worth trying. Smaller ones leave room for more pixels.
fn channel_groups(channels: usize) -> impl Iterator<Item = usize> {
    let even = move |most: usize| channels.div_ceil(channels.div_ceil(most));
    tuning::SLIDING_SUM_CHANNELS.into_iter().filter(move |&most| most / 2 < channels).map(even)
}

/// How a block's threads lie across the rows.
#[derive(Clone, Copy)]
struct Strip {
    cell_bytes: usize,
    is_line: bool,
    warps: usize,
    channels: usize,
    /// How many strips lie side by side.
    count: usize,
    windows: usize,
    maps: usize,
    map_runs: usize,
    left_runs: usize,
    gap_runs: usize,
    folds: usize,
}

impl Strip {
    /// `None` where it has no room for a window.
    fn new(problem: &Problem, kernel: Kernel, is_line: bool, warps: usize, channels: usize) -> Option<Self> {
        let [_, inner, _, batch] = problem.axes;
        let runs = warps * (WARP / channels);
        let pixels = RUN * runs;
        let line = Self {
            cell_bytes: kernel.cell_bytes(),
            is_line,
            warps,
            channels,
            count: inner.results,
            windows: pixels,
            maps: 1,
            map_runs: runs,
            left_runs: runs,
            gap_runs: 0,
            folds: 1,
        };
        if is_line {
            return Some(line);
        }
        if inner.len.max(inner.results) <= pixels {
            let map_runs = inner.len.div_ceil(RUN);
            let maps = (runs / map_runs).min(pixels / inner.results).min(batch.len);
            return Some(Self { count: 1, windows: inner.results, maps, map_runs, left_runs: map_runs, ..line });
        }

        // The first run may begin up to RUN - 1 pixels before the first window.
        let fitting = |pixels: usize, width: usize| Some(pixels.checked_sub(width + RUN - 1)? / inner.step + 1);
        let side_by_side = if inner.len <= pixels { Some(pixels) } else { fitting(pixels, inner.size) };
        let side_runs = runs / tuning::SLIDING_SUM_SIDE_SHARE;
        let around_gap = fitting(RUN * side_runs, 1);
        let (windows, strip) = if side_by_side >= around_gap.map(|windows| windows / 2) {
            (side_by_side?, line)
        } else {
            let gap_runs = runs - 2 * side_runs;
            let folds = inner.most_taps().div_ceil(RUN).saturating_sub(side_runs - 1).div_ceil(gap_runs).max(1);
            (around_gap?, Self { left_runs: side_runs, gap_runs, folds, ..line })
        };
        // Then strips share no sector of the results.
        let round = Some(SECTOR_BYTES / problem.output_dtype.size()).filter(|round| windows >= 4 * round).unwrap_or(1);
        let count = inner.results.div_ceil(windows / round * round);
        let windows = inner.results.div_ceil(count).next_multiple_of(round);
        (strip.folds < LIMIT / runs).then_some(Self { count: inner.results.div_ceil(windows), windows, ..strip })
    }

    fn loads_vectors(&self, problem: &Problem) -> bool {
        let [channels, inner, outer, batch] = &problem.axes;
        let is_packed = !self.is_line && channels.len == 1 && inner.stride == problem.dtype.size() as isize;
        is_packed
            && self.gap_runs == 0
            && are_aligned([problem.data as isize, outer.stride, batch.stride], vector_bytes(problem.dtype))
    }

    fn threads(&self) -> usize {
        self.warps * WARP
    }

    fn row_results(&self) -> usize {
        if self.is_line { self.windows } else { 1 }
    }

    fn spacing(&self, outer: &Axis) -> usize {
        if self.is_line { outer.step } else { 0 }
    }

    /// A plane of the shared memory has a vector for each thread. Those of the prefix sums come first, and then a run's
    /// windows.
    fn prefix_planes(&self) -> usize {
        RUN * self.cell_bytes / CHUNK_BYTES
    }

    fn plane_bytes(&self) -> usize {
        (self.threads() + SLIDING_SUM_PADDING) * CHUNK_BYTES
    }

    /// With each warp's totals.
    fn shared_bytes(&self) -> usize {
        (self.prefix_planes() + RUN) * self.plane_bytes() + self.warps * self.channels * self.cell_bytes
    }

    fn branch(&self) -> Branch {
        match self {
            Self { is_line: true, .. } => Branch::Line,
            Self { gap_runs: 1.., .. } => Branch::Gap,
            Self { maps: 2.., .. } => Branch::Maps,
            Self { .. } => Branch::Strips,
        }
    }
}
