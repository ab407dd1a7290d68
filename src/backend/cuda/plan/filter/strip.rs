//! How the rows of `filter` are laid out in words, and cut into strips.

use std::ops::Range;

use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel};
use crate::backend::cuda::plan::launch::{DeviceTraits, SECTOR_BYTES, WARP, are_aligned};
use crate::backend::cuda::plan::{reducer, sieve};
use crate::backend::cuda::tuning::{self, FILTER_EVEN_THREADS, FILTER_STEP};
use crate::problem::{Axis, OUTER, Problem};

/// The kernel counts positions, columns and strides in 32 bits.
pub const LIMIT: usize = 1 << 29;
/// What the driver takes of the shared memory, for each block.
const FIXED_SHARED_BYTES: usize = 1024;

/// The rows of all maps, end to end. Distances are in columns.
pub struct Row {
    pub slots: usize,
    /// From one tap to the next.
    pub spacing: usize,
    /// Whether the words of some rows are off alignment. If not, they start `lead` columns before their windows.
    pub is_shifted: bool,
    pub lead: usize,
    /// Of each map.
    pub first: isize,
    pub real: Range<isize>,
    pub results: usize,
    pub map_words: usize,
    /// Up to the last map's last result.
    words: usize,
}

impl Row {
    /// `None` where it is too long.
    pub fn of(problem: &Problem) -> Option<Self> {
        let [channels, columns, rows, batch] = problem.axes;
        let size = problem.dtype.size();
        let slots = reducer::unsigned(problem.dtype).per_word();
        let (start, results) = (columns.start * channels.len as isize, columns.results * channels.len);
        let is_shifted = !are_aligned([rows.stride, batch.stride], slots * size);
        let lead = if is_shifted { 0 } else { (problem.data / size).wrapping_add_signed(start) % slots };
        let (first, end) = (start - lead as isize, start + (results + (columns.span() - 1) * channels.len) as isize);
        let real = start.max(0)..end.min((columns.len * channels.len) as isize);
        // The padding before a map also serves as that after the map before.
        let pitch = (real.end - first).max(end - real.start);
        let map_words = (pitch as usize).max(results).div_ceil(slots);
        let words = (batch.len - 1) * map_words + results.div_ceil(slots);
        let spacing = columns.dilation * channels.len;
        (words < LIMIT).then_some(Self { slots, spacing, is_shifted, lead, first, real, results, map_words, words })
    }
}

/// Where the rows that leave a window come from.
#[derive(Clone, Copy)]
pub enum History {
    /// Shared memory keeps so many.
    Delayed(usize),
    Reread,
}

/// A block's words.
pub struct Strip {
    pub threads: usize,
    pub words: usize,
    pub count: usize,
    pub history: History,
    pub shared_bytes: usize,
    /// How many such blocks a multiprocessor holds.
    pub resident: usize,
}

pub fn record_bytes(kernel: Kernel) -> usize {
    2 * FILTER_STEP * kernel.packed_bytes() + CHUNK_BYTES
}

impl Strip {
    /// The one that takes the least time. Small blocks take turns at waiting, so a larger one must save enough halo.
    pub fn new(problem: &Problem, row: &Row, halo: usize, kernel: Kernel, device: &DeviceTraits) -> Option<Self> {
        let (rows, selects) = (&problem.axes[OUTER], kernel.reducer().method.selects());
        let is_low = selects && (2..FILTER_STEP).contains(&rows.size);
        let delayed = History::Delayed(if is_low { FILTER_STEP } else { rows.size - 1 });
        let reread =
            (rows.size > FILTER_STEP && !row.is_shifted && kernel.has(Branch::Reread)).then_some(History::Reread);
        let sizes = (WARP..=kernel.bounds().most_threads)
            .step_by(WARP)
            .filter(|&threads| threads < FILTER_EVEN_THREADS || threads.is_multiple_of(FILTER_EVEN_THREADS));
        let strips = [Some(delayed), reread].into_iter().flatten().flat_map(|history| {
            sizes.clone().filter_map(move |threads| Self::with(row, halo, rows, threads, history, kernel, device))
        });
        let fewest =
            tuning::filter_fewest_threads(kernel.reducer().sifts && row.slots > 1, selects, problem.most_taps());
        strips.filter(|strip| strip.resident * strip.threads >= fewest).min_by_key(Self::cost)
    }

    fn with(
        row: &Row,
        halo: usize,
        rows: &Axis,
        threads: usize,
        history: History,
        kernel: Kernel,
        device: &DeviceTraits,
    ) -> Option<Self> {
        let word_bytes = kernel.reducer().element.word_bytes();
        let room = threads.checked_sub(halo)?;
        // Then strips share no sector of the results.
        let round = if room < row.words { SECTOR_BYTES / word_bytes } else { 1 };
        let words = Some(room / round * round).filter(|&words| words > 0)?;
        let periods = if kernel.reducer().method.selects() { (rows.size / FILTER_STEP).saturating_sub(1) } else { 0 };
        let history_bytes = match history {
            History::Delayed(rows) => rows * kernel.prepared_bytes(),
            History::Reread => 0,
        };
        let shared_bytes = threads * (record_bytes(kernel) + history_bytes + periods * kernel.packed_bytes());
        let resident = (kernel.bounds().most_threads / threads)
            .min(device.shared_bytes_per_block / (shared_bytes + FIXED_SHARED_BYTES + sieve::shared_bytes(kernel)));
        let count = row.words.div_ceil(words);
        Some(Self { threads, words, count, history, shared_bytes, resident })
    }

    fn cost(&self) -> usize {
        let percent = match self.history {
            History::Delayed(_) => 100,
            History::Reread => tuning::FILTER_REREAD_PERCENT,
        };
        let resident = self.resident * self.threads;
        let slowdown =
            (tuning::FILTER_BLOCK_PENALTY + self.threads) * percent * (tuning::FILTER_HALF_SPEED_THREADS + resident)
                / resident;
        self.count * self.threads * slowdown
    }
}
