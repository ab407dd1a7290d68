//! How the blocks of `slide` share a problem, and what one of them holds. [`Strips`] explains the terms.
//!
//! [`Strips`]: crate::backend::cuda::params::Strips

use super::kernels::Kernel;
use super::reducer::Reducer;
use super::{DeviceTraits, WARP, tuning};
use crate::backend::cuda::params::{
    SLIDE_CELL_BYTES, SLIDE_HEAVY_BLOCK, SLIDE_LIGHT_BLOCK, SLIDE_MEDIUM_BLOCK, SLIDE_SPARE_STATES, SLIDE_STEP,
};
use crate::problem::{Axis, INNER, OUTER, Problem};

/// Room in a block's shared memory for what does not grow with its threads.
const FIXED_SHARED_BYTES: usize = 2048;
/// A band's rows are counted in 32 bits.
const MAX_BAND_ROWS: usize = 1 << 30;

/// The kernel as it is compiled for a problem's reducer.
#[derive(Clone, Copy)]
pub struct Build {
    pub kernel: &'static Kernel,
    pub state_bytes: usize,
    /// Rows in a step.
    pub step: usize,
    most_threads: usize,
}

impl Build {
    pub fn of(problem: &Problem) -> Self {
        let taps = problem.axes[INNER].most_taps() * problem.axes[OUTER].most_taps();
        let reducer = Reducer::new(problem, taps > tuning::SLIDE_CAREFUL_TAPS);
        let area = problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size);
        let is_small = reducer.small_state_bytes < reducer.state_bytes
            && !problem.dtype.is_float()
            && area <= 1 << (31 - problem.dtype.bits());
        let (traversal, state_bytes) =
            if is_small { ("slide_small_", reducer.small_state_bytes) } else { ("slide_", reducer.state_bytes) };
        let cell_bytes = state_bytes + 2 * problem.dtype.size().max(size_of::<u32>());
        let step = if cell_bytes <= SLIDE_CELL_BYTES { SLIDE_STEP } else { SLIDE_STEP / 2 };
        let most_threads = match state_bytes {
            ..=8 => SLIDE_LIGHT_BLOCK,
            16 => SLIDE_MEDIUM_BLOCK,
            _ => SLIDE_HEAVY_BLOCK,
        };
        Self { kernel: reducer.kernel(traversal), state_bytes, step, most_threads }
    }

    /// A thread's shared memory, in states.
    fn states(&self, period: usize) -> usize {
        self.step + SLIDE_SPARE_STATES + period.saturating_sub(1)
    }

    fn states_in_block(&self, device: &DeviceTraits) -> usize {
        device.shared_bytes_per_block.saturating_sub(FIXED_SHARED_BYTES) / self.state_bytes
    }

    /// How many threads a multiprocessor holds.
    fn resident(&self, period: usize, device: &DeviceTraits) -> usize {
        self.most_threads.min(self.states_in_block(device) / self.states(period))
    }

    /// All the steps that fit in a window, if the checkpoints leave room for enough threads, and for a strip
    /// that is twice as wide as a window.
    fn period(&self, rows: &Axis, width: usize, device: &DeviceTraits) -> usize {
        let (whole, full) = (rows.size / self.step, self.resident(1, device));
        let longest = |threads: usize| self.states_in_block(device) / threads.max(1) + 1 - self.states(1);
        if whole <= longest((full * tuning::SLIDE_LEAST_OCCUPANCY / 100).max(width.saturating_mul(2).min(full))) {
            whole
        } else {
            longest(full).max(tuning::SLIDE_LEAST_PERIOD)
        }
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub build: Build,
    pub strip: Strip,
    pub period: usize,
    pub band: usize,
}

impl Shape {
    /// `None` if the shared memory holds no strip.
    pub fn new(problem: &Problem, device: &DeviceTraits) -> Option<Self> {
        let [lanes, columns, rows, batch] = problem.axes;
        let build = Build::of(problem);
        let period = build
            .period(&rows, columns.size.saturating_mul(lanes.len.min(tuning::SLIDE_LANES)), device)
            .min(rows.size / build.step);
        let resident = build.resident(period, device);
        let strip = Strip::new(problem, &build, resident)?;
        let band = if period < rows.size / build.step {
            (period * build.step).div_ceil(rows.step)
        } else {
            let side_by_side = strip.tiles.saturating_mul(strip.count).saturating_mul(batch.len);
            band_for(&rows, side_by_side, device.multiprocessors * (resident / strip.threads))
        };
        // A band that ends early has no use for more checkpoints.
        let band = band.min(rows.results);
        Some(Self { build, strip, period: period.min((band - 1) * rows.step / build.step + 1), band })
    }

    /// A run may read a step's worth of records past the last thread's.
    pub fn shared_bytes(&self) -> usize {
        let build = &self.build;
        (self.strip.threads * build.states(self.period) + build.step * build.states(0)) * build.state_bytes
    }
}

/// The rows of results in a band that finish soonest, where the GPU holds `resident` blocks.
pub fn band_for(rows: &Axis, side_by_side: usize, resident: usize) -> usize {
    let start = rows.size / 2 + tuning::SLIDE_START_ROWS;
    if rows.step > rows.size + start {
        return 1;
    }
    let height = |band: usize| (band - 1) * rows.step + start;
    let band_in = |waves: usize| {
        let bands = (waves * resident / side_by_side).max(1);
        rows.results.div_ceil(bands).next_multiple_of(SLIDE_STEP).min(MAX_BAND_ROWS / rows.step)
    };
    let time = |&band: &usize| {
        side_by_side.saturating_mul(rows.results.div_ceil(band)).div_ceil(resident).saturating_mul(height(band))
    };
    let waves = (height(band_in(1)) / (start * tuning::SLIDE_STARTS_PER_BAND)).clamp(1, tuning::SLIDE_WAVES);
    (waves..waves + tuning::SLIDE_WAVES).map(band_in).min_by_key(time).unwrap_or(1)
}

/// A block's columns.
#[derive(Clone, Copy)]
pub struct Strip {
    pub threads: usize,
    pub lanes: usize,
    pub tiles: usize,
    pub count: usize,
    pub pixels: usize,
    pub windows: usize,
    pub split: usize,
    pub width: usize,
}

impl Strip {
    /// The one that takes the least time, where a multiprocessor holds `resident` threads.
    fn new(problem: &Problem, build: &Build, resident: usize) -> Option<Self> {
        // Small blocks take turns at waiting, so a larger one must save enough halo to be worth it. A gap costs a pass.
        let columns = &problem.axes[INNER];
        let cost = |strip: &Self| {
            let pass = if strip.width < columns.size { columns.len as f64 * strip.lanes as f64 / 2.0 } else { 0.0 };
            let threads = strip.threads as f64 * strip.count as f64 + pass;
            threads * (tuning::SLIDE_BLOCK_PENALTY + strip.threads) as f64
        };
        let sizes = tuning::SLIDE_BLOCK_SHARES.into_iter().map(|share| resident / share / WARP * WARP);
        let strips = sizes.filter_map(|threads| Self::within(problem, build.step, threads));
        strips.min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    fn within(problem: &Problem, run: usize, threads: usize) -> Option<Self> {
        let [all_lanes, columns, ..] = problem.axes;
        let tiles = all_lanes.len.div_ceil(tuning::SLIDE_LANES);
        let lanes = all_lanes.len.div_ceil(tiles);
        // Lanes of an odd length start in different banks of the shared memory.
        let wants_odd = lanes % 2 == 0 && columns.size >= run;
        let capacity = threads / lanes;
        if capacity < 2 * run {
            return None;
        }

        // Windows start in the first `room` pixels. If those were too few, it is better to leave out their middles.
        let starts_of = |windows: usize| (windows - 1) * columns.step + 1;
        let plain_room = (capacity + usize::from(!wants_odd || capacity % 2 == 1)).saturating_sub(columns.size);
        let has_gap = plain_room < starts_of(columns.results).min(capacity / 3);
        let room = if has_gap { capacity / run * run / 2 } else { plain_room };
        let fitting = (room - 1) / columns.step + 1;
        // Then strips share no sector of the results.
        let round = if fitting >= 8 * run && fitting < columns.results { run } else { 1 };
        let count = columns.results.div_ceil(fitting / round * round);
        let windows = columns.results.div_ceil(count).next_multiple_of(round);

        let split = starts_of(windows);
        let (width, pixels) = if has_gap {
            (split.max(run), (split + split.max(run) - 1).next_multiple_of(run))
        } else {
            (columns.size, (split + columns.size - 1) | usize::from(wants_odd))
        };
        let (threads, count) = ((pixels * lanes).next_multiple_of(WARP), columns.results.div_ceil(windows));
        Some(Self { threads, lanes, tiles, count, pixels, windows, split, width })
    }
}
