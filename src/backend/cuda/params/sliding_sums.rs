//! The parameters of `sliding_sums`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// A block takes a *tile*: a group of channels, a *strip* of windows along the inner axis and a *band* of results along
/// the outer. Blocks are numbered in that order, and then by matrix.
///
/// Each thread reads one channel of a *run* of neighbouring pixels, in each *row*. There are three ways to lay them out:
///
/// - A strip's runs lie side by side. Where that leaves room, the tile takes several matrices, or *maps*.
/// - Windows are too wide for that. Then they start in the *left* runs and end in the *right* ones, and each run of the
///   *gap* between those adds up many *folds*.
/// - The inner axis is kept, and the outer one is a *line*. A row is then a stretch of it, with a pixel for each result.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct SlidingSumsParams {
    pub job: Job,
    pub channel_groups: Divisor,
    pub strips: Divisor,
    pub bands: Divisor,
    /// In a group.
    pub channels: Divisor,
    /// The runs of a warp, and those of a map.
    pub warp_runs: Divisor,
    pub map_runs: Divisor,
    /// In a row of a map.
    pub windows: Divisor,
    /// From one pixel of a run to the next, and from one of a thread's folds to the next.
    pub pixel_bytes: i64,
    pub fold_bytes: i64,
    /// The outer axis's start and size, without the taps that are real in no window.
    pub start: i64,
    pub size: i64,
    /// Positions from one row to the next.
    pub pitch: i32,
    /// From one result to the next, `taps` neighbouring positions leave the window, and those `reach` further enter it.
    pub reach: i32,
    pub taps: u32,
    /// The lanes of a warp that have a run.
    pub lanes: u32,
    /// The shared memory holds planes of prefix sums, planes of windows, and then the warps' totals.
    pub plane_bytes: u32,
    pub windows_offset: u32,
    pub totals_offset: u32,
    /// Results whose windows may hold an element that a step has met.
    pub first_stint: u32,
    /// The outer axis's factor in a divisor, where it is whole; 1 for a sum.
    pub divisor_factor: u32,
    /// Results along the outer axis in a band, and in a row.
    pub band: u32,
    pub row_results: u32,
    /// In a line, the positions from one pixel to the next; otherwise 0.
    pub spacing: u32,
    pub maps: u32,
    /// Without a gap, all runs are left ones, and there is one fold.
    pub left_runs: u32,
    pub gap_runs: u32,
    pub folds: u32,
    /// A window has at most two to this power elements.
    pub capacity_log2: u32,
    /// Whether each whole run is an aligned vector. Never in a line, or with a gap.
    pub loads_vectors: u32,
    /// Whether each run's worth of a row's values is an aligned vector.
    pub stores_vectors: u64,
}
