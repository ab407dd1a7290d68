//! How the blocks of `sliding` share a problem, and what one of them holds. [`Strips`] explains the terms.
//!
//! [`Strips`]: crate::backend::cuda::params::Strips

use crate::backend::cuda::catalog::{Kernel, Traversal};
use crate::backend::cuda::params::SLIDING_SPARE_STATES;
use crate::backend::cuda::plan::bands::band_for;
use crate::backend::cuda::plan::launch::{DeviceTraits, WARP};
use crate::backend::cuda::plan::reducer;
use crate::backend::cuda::tuning;
use crate::problem::{Axis, INNER, Problem};

/// Room in a block's shared memory for what does not grow with its threads.
const FIXED_SHARED_BYTES: usize = 2048;

/// The kernel as it is compiled for a problem's reducer.
#[derive(Clone, Copy)]
pub struct Build {
    pub kernel: Kernel,
    pub state_bytes: usize,
    /// Rows in a step.
    pub step: usize,
    most_threads: usize,
}

impl Build {
    fn of(problem: &Problem) -> Option<Self> {
        let kernel = reducer::kernel(Traversal::Sliding, problem)?;
        Some(Self {
            kernel,
            state_bytes: kernel.state().bytes,
            step: kernel.rows_per_step(),
            most_threads: kernel.bounds().most_threads,
        })
    }

    /// A thread's shared memory, in states.
    fn states(&self, period: usize) -> usize {
        self.step + SLIDING_SPARE_STATES + period.saturating_sub(1)
    }

    fn states_in_block(&self, device: &DeviceTraits) -> usize {
        device.shared_bytes_per_block.saturating_sub(FIXED_SHARED_BYTES) / self.state_bytes
    }

    /// How many threads a multiprocessor holds.
    fn resident(&self, period: usize, device: &DeviceTraits) -> usize {
        self.most_threads.min(self.states_in_block(device) / self.states(period))
    }

    /// All the steps that fit in a window, if the checkpoints leave room for enough threads, and for a strip
    /// that is twice as wide as a window, and as a run.
    fn period(&self, rows: &Axis, columns: &Axis, channels: usize, device: &DeviceTraits) -> usize {
        let (whole, full) = (rows.size / self.step, self.resident(1, device));
        let longest = |threads: usize| self.states_in_block(device) / threads.max(1) + 1 - self.states(1);
        let strip = columns.size.saturating_mul(2 * channels).max((2 * self.step * channels).next_multiple_of(WARP));
        if whole <= longest((full * tuning::SLIDING_LEAST_OCCUPANCY / 100).max(strip.min(full))) {
            whole
        } else {
            longest(full).max(tuning::SLIDING_LEAST_PERIOD)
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
        let [channels, columns, rows, batch] = problem.axes;
        let build = Build::of(problem)?;
        let period = build
            .period(&rows, &columns, channels.len.min(tuning::SLIDING_CHANNELS), device)
            .min(rows.size / build.step);
        let resident = build.resident(period, device);
        let strip = Strip::new(problem, &build, resident)?;
        let band = if period < rows.size / build.step {
            (period * build.step).div_ceil(rows.step)
        } else {
            let side_by_side = strip.channel_groups.saturating_mul(strip.count).saturating_mul(batch.len);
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

/// A block's columns.
#[derive(Clone, Copy)]
pub struct Strip {
    pub threads: usize,
    pub channels: usize,
    pub channel_groups: usize,
    pub count: usize,
    pub pixels: usize,
    pub windows: usize,
    pub split: usize,
    pub width: usize,
}

impl Strip {
    /// The one that takes the least time, where a multiprocessor holds `resident` threads.
    fn new(problem: &Problem, build: &Build, resident: usize) -> Option<Self> {
        // Small blocks take turns at waiting, so a larger one must save enough halo to be worth it. A gap costs a pass,
        // and a fold for each strip.
        let columns = &problem.axes[INNER];
        let cost = |strip: &Self| {
            let gap = (columns.most_taps().saturating_sub(strip.width) as f64).sqrt();
            let pass = if strip.width < columns.size { columns.len as f64 / 2.0 } else { 0.0 };
            let folds = pass + gap * tuning::SLIDING_GAP_COST * strip.count as f64;
            let threads = strip.threads as f64 * strip.count as f64 + folds * strip.channels as f64;
            threads * (tuning::SLIDING_BLOCK_PENALTY + strip.threads) as f64
        };
        let sizes = tuning::SLIDING_BLOCK_SHARES.into_iter().map(|share| resident / share / WARP * WARP);
        let strips = sizes.filter_map(|threads| Self::within(problem, build.step, threads));
        strips.min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    fn within(problem: &Problem, run: usize, threads: usize) -> Option<Self> {
        let [all_channels, columns, ..] = problem.axes;
        let channel_groups = all_channels.len.div_ceil(tuning::SLIDING_CHANNELS);
        let channels = all_channels.len.div_ceil(channel_groups);
        // Channels of an odd length start in different banks of the shared memory.
        let wants_odd = channels % 2 == 0 && columns.size >= run;
        let capacity = threads / channels;
        if capacity < 2 * run {
            return None;
        }

        // Windows start in the first `room` pixels. If those were too few, it is better to leave out their middles.
        let starts_of = |windows: usize| (windows - 1) * columns.step + 1;
        let gapless_room = (capacity + usize::from(!wants_odd || capacity % 2 == 1)).saturating_sub(columns.size);
        let has_gap = gapless_room < starts_of(columns.results).min(capacity / 3);
        let room = if has_gap { capacity / run * run / 2 } else { gapless_room };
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
        let (threads, count) = ((pixels * channels).next_multiple_of(WARP), columns.results.div_ceil(windows));
        Some(Self { threads, channels, channel_groups, count, pixels, windows, split, width })
    }
}
